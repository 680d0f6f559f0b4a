import { EventEmitter, once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocketServer } from "ws";
import { KubernetesError } from "../../../../shared/base/errors.ts";
import type { Resource } from "../../../../shared/kubernetes/resources.ts";
import { matches } from "../../../../shared/model/selector.ts";
import { selfSignedCertificate } from "../../../certificate.ts";
import { kubernetesModel, type RawObject } from "../../../models/kubernetes.ts";
import { fullSize, nodeText, wholeCluster } from "./cluster.ts";
import { forwardPort } from "./port-forward.ts";
import { ownerOf, sharedText } from "./sharing.ts";

const route = /^\/apis?\/(?:[\w.]+\/)?v\w+\/(?:namespaces\/([^/]+)\/)?(\w+)(?:\/([^/]+))?/;
const kinds = [
  "StatefulCluster",
  "StatefulSet",
  "Deployment",
  "Pod",
  "Service",
  "PersistentVolumeClaim",
  "Node",
  "Lease",
];
const asStored = { parse: (object: RawObject) => object };

function resourceOf(plural: string) {
  const kind = kinds.find((name) => `${name.toLowerCase()}s` === plural);
  return { apiVersion: "reknit.dev/v1alpha1", kind, plural, schema: asStored } as Resource<RawObject>;
}

/**
 * An API server over TLS, with port-forward, and a whole Redis cluster in each of `count` namespaces.
 * With `neighbours`, they share one namespace with that many more, which have no StatefulCluster.
 */
export async function startSite(count: number, neighbours = 0) {
  const clusters = new Map(
    Array.from({ length: count + neighbours }, (_, index) => [`team-${index}`, wholeCluster()]),
  );
  const inOneNamespace = neighbours > 0;
  for (const { kubernetes, key } of [...clusters.values()].slice(count))
    kubernetes.remove(resourceOf("statefulclusters"), key.name);
  const watches = new Map<ServerResponse, string>();
  const commands = new EventEmitter();
  const seen = { requests: 0, tunnels: 0, passes: 0, bytes: 0 };
  const texts = new WeakMap<RawObject, string>();
  const history: { kind: unknown; line: string }[] = [];
  const version = () => history.length + 1;
  let lastCallAt = 0;

  /** Which cluster's model has the object, and under which name. */
  const locate = (namespace: string, name: string) =>
    inOneNamespace ? ownerOf(name) : { id: namespace, name };

  function textOf(object: RawObject, id: string) {
    if (!texts.has(object))
      texts.set(
        object,
        inOneNamespace ? sharedText(fullSize(object, id), id) : JSON.stringify(fullSize(object, id)),
      );
    return texts.get(object)!;
  }

  for (const [namespace, { kubernetes }] of clusters) {
    kubernetes.watch = ({ type, object }) => {
      if (object.kind === "Node") return;
      // Each model counts its own versions, and a watch resumes from the site's.
      const metadata = { ...object.metadata, resourceVersion: String(version() + 1) };
      const line = `{"type":"${type}","object":${textOf({ ...object, metadata }, namespace)}}\n`;
      history.push({ kind: object.kind, line });
      for (const [response, kind] of watches) if (kind === object.kind) response.write(line);
    };
  }

  function list(plural: string, namespace: string | undefined, query: URLSearchParams) {
    const terms = query.get("labelSelector")?.split(",") ?? [];
    const { team, ...matchLabels } = Object.fromEntries(terms.map((term) => term.split("=")));
    const [, shownName] = /^metadata\.name=(.*)$/.exec(query.get("fieldSelector") ?? "") ?? [];
    const one = shownName === undefined ? undefined : locate(namespace!, shownName);
    const only = team ?? one?.id ?? (inOneNamespace ? undefined : namespace);
    const ids = only ? [only] : [...clusters.keys()];
    // Every model has nodes of the same names.
    const items = (plural === "nodes" ? ["team-0"] : ids).flatMap((id) =>
      clusters
        .get(id)!
        .kubernetes.all<RawObject>(resourceOf(plural))
        .filter(
          ({ metadata }) =>
            matches({ matchLabels }, metadata.labels ?? {}) && (!one || one.name === metadata.name),
        )
        .map((object) => (plural === "nodes" ? nodeText(object.metadata.name!) : textOf(object, id))),
    );
    return `{"metadata":{"resourceVersion":"${version()}"},"items":[${items.join()}]}`;
  }

  async function answer(request: IncomingMessage, { pathname, searchParams }: URL) {
    const [, namespace, plural = "", name] = route.exec(pathname) ?? [];
    if (request.method === "POST" && plural === "events") return "{}";
    if (request.method === "GET" && !name) return list(plural, namespace, searchParams);
    if (request.method === "GET" && plural === "nodes") return nodeText(name!);
    if (plural !== "statefulclusters") throw new Error(`It does not serve ${request.method} ${pathname}.`);
    const { id } = locate(namespace!, name!);
    const { kubernetes, key } = clusters.get(id)!;
    if (request.method === "GET") {
      seen.passes += 1;
      return textOf(kubernetes.all<RawObject>(resourceOf(plural))[0]!, id);
    }
    const { metadata, status } = (await json(request)) as {
      metadata: { resourceVersion: string };
      status: object;
    };
    const ref = { ...key, resourceVersion: metadata.resourceVersion };
    return textOf(await kubernetes.replaceStatus<RawObject>(resourceOf(plural), ref, status), id);
  }

  const leases = kubernetesModel();
  async function answerLease(request: IncomingMessage, namespace: string, name = "") {
    const [resource, ref] = [resourceOf("leases"), { namespace, name }];
    if (request.method === "POST") await leases.create(resource, namespace, (await json(request)) as object);
    const lease = await (request.method === "PATCH"
      ? leases.patch(resource, ref, (await json(request)) as object)
      : name && leases.get(resource, ref));
    if (lease === undefined) throw new KubernetesError(404, "not found");
    return JSON.stringify(lease);
  }

  const certificate = await selfSignedCertificate();
  const server = createServer(certificate, (request, response) => {
    const url = new URL(request.url!, "https://site");
    response.setHeader("content-type", "application/json");
    if (url.searchParams.has("watch")) {
      const { kind } = resourceOf(route.exec(url.pathname)![2]!);
      watches.set(response, kind);
      for (const missed of history.slice(Number(url.searchParams.get("resourceVersion")) - 1))
        if (missed.kind === kind) response.write(missed.line);
      return response.on("close", () => watches.delete(response)).flushHeaders();
    }
    const [, namespace = "", plural, name] = route.exec(url.pathname) ?? [];
    // Leases are renewed whether or not a pass is at work.
    const isOfPass = plural !== "leases";
    if (isOfPass) lastCallAt = performance.now();
    if (isOfPass) seen.requests += 1;
    (isOfPass ? answer(request, url) : answerLease(request, namespace, name)).then(
      (text) => {
        if (isOfPass) seen.bytes += text.length;
        response.end(text);
      },
      ({ status = 500, message }) => response.writeHead(status).end(JSON.stringify({ message })),
    );
  });
  server.keepAliveTimeout = 0;
  new WebSocketServer({ server }).on("connection", (tunnel, { url }) => {
    const [, namespace, , pod] = route.exec(url!)!;
    seen.tunnels += 1;
    tunnel.on("close", () => (lastCallAt = performance.now()));
    const { id, name } = locate(namespace!, pod!);
    lastCallAt = performance.now();
    forwardPort(tunnel, clusters.get(id)!, name, () => commands.emit(id));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const bookmarks = setInterval(() => {
    for (const [response, kind] of watches)
      response.write(
        `{"type":"BOOKMARK","object":{"kind":"${kind}","metadata":{"resourceVersion":"${version()}"}}}\n`,
      );
  }, 20_000);

  return {
    port,
    seen,
    kubeconfig: (through = port) =>
      JSON.stringify({
        "current-context": "bench",
        contexts: [{ name: "bench", context: { cluster: "bench", user: "bench" } }],
        clusters: [
          {
            name: "bench",
            cluster: {
              server: `https://127.0.0.1:${through}`,
              "certificate-authority-data": btoa(certificate.cert),
            },
          },
        ],
        // As long as a service account's.
        users: [{ name: "bench", user: { token: "x".repeat(1000) } }],
      }),
    /** How many clusters Reknit calls Ready. */
    ready: () =>
      [...clusters.values()]
        .slice(0, count)
        .filter(({ status }) =>
          status().conditions?.some((condition) => condition.type === "Ready" && condition.status === "True"),
        ).length,
    /** Resolves once no pass has been at work for this long. */
    async quiet(ms: number) {
      const deadline = performance.now() + 180_000;
      while (performance.now() - lastCallAt < ms) {
        if (performance.now() > deadline)
          throw new Error("Reknit does not catch up with its resyncs on this machine.");
        await sleep(5);
      }
    },
    /** Replaces a sentinel of the first cluster, and gives the time from its start until it follows the master. */
    async replaceSentinel(podStartMs: number) {
      const cluster = clusters.get("team-0")!;
      cluster.deleteSentinel();
      await sleep(podStartMs);
      const startedAt = performance.now();
      const follows = cluster.startSentinel();
      const signal = AbortSignal.timeout(60_000);
      while (!follows()) await once(commands, "team-0", { signal });
      const tookMs = performance.now() - startedAt;
      cluster.settle();
      return tookMs;
    },
    close() {
      clearInterval(bookmarks);
      server.close().closeAllConnections();
    },
  };
}
