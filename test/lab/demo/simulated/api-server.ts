import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { type WebSocket, WebSocketServer } from "ws";
import * as z from "zod";
import { KubernetesError, messageOf } from "../../../../shared/base/errors.ts";
import * as resources from "../../../../shared/kubernetes/resources.ts";
import { selfSignedCertificate } from "../../../certificate.ts";
import type { KubernetesModel, RawObject } from "../../../models/kubernetes.ts";

const route = /^\/apis?\/(?:[\w.]+\/)?v\w+\/(?:namespaces\/([^/]+)\/)?(\w+)(?:\/([^/]+))?/;
/** The forwarder gives up a watch that is silent for a minute. */
const bookmarkMs = 20_000;

const versionSchema = z.object({ uid: z.string().optional(), resourceVersion: z.string().optional() });
const bodySchema = z.looseObject({
  metadata: versionSchema.loose().optional(),
  preconditions: versionSchema.optional(),
  status: z.looseObject({}).optional(),
});

/** A kind that the model holds nothing of is served too, as an empty list. */
function resourceOf(plural: string): resources.Resource<RawObject> {
  const known = Object.values(resources).filter((each) => typeof each === "object");
  const { apiVersion = "v1", kind = plural } = known.find((each) => each.plural === plural) ?? {};
  return { apiVersion, kind, plural, schema: z.custom<RawObject>() };
}

function termsOf(selector: string | null): Record<string, string> {
  return Object.fromEntries((selector?.split(",") ?? []).filter(Boolean).map((term) => term.split("=")));
}

/** Serves the model on loopback as an API server would, with watches and port-forward. */
export async function serveKubernetes(
  model: KubernetesModel,
  onTunnel: (tunnel: WebSocket, pod: string) => void,
) {
  const watches = new Map<ServerResponse, string>();
  /** A watch resumes from a place in this list, which is what the server gives as a resourceVersion. */
  const history: { kind: unknown; line: string }[] = [];
  const metadata = () => ({ resourceVersion: String(history.length + 1) });

  model.watch = ({ type, object }) => {
    const placed = {
      ...object,
      metadata: { ...object.metadata, resourceVersion: String(history.length + 2) },
    };
    const line = `${JSON.stringify({ type, object: placed })}\n`;
    history.push({ kind: object.kind, line });
    for (const [response, kind] of watches) if (kind === object.kind) response.write(line);
  };

  function watch(response: ServerResponse, { kind }: resources.Resource, from: string | null) {
    watches.set(response, kind);
    for (const missed of history.slice(Number(from ?? 1) - 1))
      if (missed.kind === kind) response.write(missed.line);
    response.on("close", () => watches.delete(response)).flushHeaders();
  }

  async function read(
    resource: resources.Resource,
    ref: { namespace?: string; name?: string },
    query: URLSearchParams,
  ) {
    const { namespace, name } = ref;
    if (name !== undefined) {
      const object = await model.get(resource, { namespace, name });
      if (!object) throw new KubernetesError(404, `${resource.plural} "${name}" not found`);
      return object;
    }
    const selector = { matchLabels: termsOf(query.get("labelSelector")) };
    const list = { metadata: metadata() };
    return {
      ...list,
      items: await model.list(resource, { namespace, selector, fields: termsOf(query.get("fieldSelector")) }),
    };
  }

  async function write(request: IncomingMessage, resource: resources.Resource, namespace = "", name = "") {
    const body = bodySchema.parse(await json(request));
    const ref = { namespace, name };
    switch (request.method) {
      case "POST":
        return model.create(resource, namespace, body);
      case "PATCH":
        return model.patch(resource, ref, body);
      case "PUT":
        return model.replaceStatus(
          resource,
          { ...ref, resourceVersion: body.metadata?.resourceVersion },
          body.status,
        );
      case "DELETE":
        return model.delete(resource, ref, { ...body.preconditions });
      default:
        throw new KubernetesError(405, `${request.method} is not served`);
    }
  }

  const certificate = await selfSignedCertificate();
  const server = createServer(certificate, (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url!, "https://site");
    const [, namespace, plural = "", name] = route.exec(pathname) ?? [];
    const resource = resourceOf(plural);
    response.setHeader("content-type", "application/json");
    if (query.has("watch")) return watch(response, resource, query.get("resourceVersion"));
    const answering =
      request.method === "GET"
        ? read(resource, { namespace, name }, query)
        : write(request, resource, namespace, name);
    answering.then(
      (answer) => response.end(JSON.stringify(answer ?? {})),
      (error: unknown) =>
        response
          .writeHead(error instanceof KubernetesError ? error.status : 500)
          .end(JSON.stringify({ message: messageOf(error) })),
    );
  });
  // An idle connection that the server closes just as it is reused would fail a call.
  server.keepAliveTimeout = 0;
  const tunnels = new WebSocketServer({ server });
  tunnels.on("connection", (tunnel, { url = "" }) => onTunnel(tunnel, route.exec(url)?.[3] ?? ""));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const bookmarks = setInterval(() => {
    for (const [response, kind] of watches)
      response.write(`${JSON.stringify({ type: "BOOKMARK", object: { kind, metadata: metadata() } })}\n`);
  }, bookmarkMs);

  const cluster = {
    server: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    "certificate-authority-data": btoa(certificate.cert),
  };
  return {
    kubeconfig: JSON.stringify({
      "current-context": "simulated",
      contexts: [{ name: "simulated", context: { cluster: "simulated", user: "simulated" } }],
      clusters: [{ name: "simulated", cluster }],
      users: [{ name: "simulated", user: { token: "simulated" } }],
    }),
    close() {
      clearInterval(bookmarks);
      for (const tunnel of tunnels.clients) tunnel.terminate();
      server.close().closeAllConnections();
    },
  };
}
