import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { KubeObject } from "./objects.ts";

interface Collection {
  plural: string;
  namespace: string | undefined;
}

export interface Call extends Collection {
  query: URLSearchParams;
}

/** The list and watch protocol of a Kubernetes API server, with the faults that a real one cannot be asked for. */
export async function startApiServer(...initial: KubeObject[]) {
  const stored = new Map<string, KubeObject>();
  const history: { type: string; object: KubeObject }[] = [];
  const watches = new Map<ServerResponse, Collection>();
  const snapshots: { items: KubeObject[]; version: number }[] = [];
  let compacted = 0;

  function record(type: string, { metadata, ...rest }: KubeObject) {
    const object = {
      ...rest,
      metadata: { ...metadata, resourceVersion: String(history.length + 2) },
    } as KubeObject;
    history.push({ type, object });
    if (type === "DELETED") stored.delete(keyOf(object));
    else stored.set(keyOf(object), object);
    for (const [response, collection] of watches)
      if (holds(collection, object)) write(response, { type, object });
  }

  function list({ query, ...collection }: Call, response: ServerResponse) {
    const terms = query.get("labelSelector")?.split(",") ?? [];
    const selected = (object: KubeObject) =>
      holds(collection, object) &&
      terms.every((term) =>
        Object.entries(object.metadata.labels ?? {}).some((label) => label.join("=") === term),
      );
    if (!query.has("continue"))
      snapshots.push({ items: [...stored.values()].filter(selected), version: history.length + 1 });
    const [id = snapshots.length - 1, from = 0] = query.get("continue")?.split(":").map(Number) ?? [];
    const { items, version } = snapshots[id]!;
    const to = from + Number(query.get("limit") ?? Infinity);
    const metadata = {
      resourceVersion: String(version),
      continue: to < items.length ? `${id}:${to}` : undefined,
    };
    // As in a real list, the items do not name their kind.
    response.end(
      JSON.stringify({
        metadata,
        items: items.slice(from, to).map((item) => ({ ...item, kind: undefined })),
      }),
    );
  }

  function watch({ query, ...collection }: Call, response: ServerResponse) {
    const from = Number(query.get("resourceVersion"));
    response.flushHeaders();
    if (from < compacted) {
      write(response, {
        type: "ERROR",
        object: { kind: "Status", code: 410, message: "too old resource version" },
      });
      response.end();
      return;
    }
    for (const event of history.slice(from - 1)) if (holds(collection, event.object)) write(response, event);
    watches.set(response, collection);
    response.on("close", () => watches.delete(response));
  }

  const http = createServer((request, response) => {
    const { pathname, searchParams: query } = new URL(request.url!, "http://localhost");
    const [, namespace, plural = ""] = /(?:namespaces\/([^/]+)\/)?(\w+)$/.exec(pathname)!;
    const call = { plural, namespace, query };
    api.calls.push(call);
    response.setHeader("content-type", "application/json");
    api.intercept(call, response);
    if (!response.headersSent) (query.has("watch") ? watch : list)(call, response);
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;

  const api = {
    server: { url, authorize: async () => ({}) },
    kubeconfig: JSON.stringify({
      "current-context": "test",
      contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
      clusters: [{ name: "test", cluster: { server: url, "insecure-skip-tls-verify": true } }],
      users: [{ name: "test", user: {} }],
    }),
    calls: [] as Call[],
    /** Whatever this answers is not answered again. */
    intercept: (_call: Call, _response: ServerResponse): unknown => undefined,
    put: (object: KubeObject) => record(stored.has(keyOf(object)) ? "MODIFIED" : "ADDED", object),
    delete: (object: KubeObject) => record("DELETED", object),
    openWatches: () => watches.size,
    /** Leaves the open watches connected, and never writes to them again. */
    silence() {
      const silenced = new Map(watches);
      watches.clear();
      return (plural: string) => [...silenced].find(([, watched]) => watched.plural === plural)![0];
    },
    compact: () => void (compacted = history.length + 1),
    disconnect: () => http.closeAllConnections(),
    close: () => http.close().closeAllConnections(),
  };
  initial.forEach(api.put);
  return api;
}

export function refuse(response: ServerResponse, code: number) {
  response.writeHead(code).end(JSON.stringify({ kind: "Status", code, message: `refused with ${code}` }));
}

const keyOf = ({ kind, metadata }: KubeObject) => `${kind}/${metadata.namespace}/${metadata.name}`;
const write = (response: ServerResponse, event: object) => response.write(`${JSON.stringify(event)}\n`);

function holds({ plural, namespace }: Collection, { kind, metadata }: KubeObject) {
  return plural === `${kind.toLowerCase()}s` && (namespace ?? metadata.namespace) === metadata.namespace;
}
