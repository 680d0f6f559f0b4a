import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import { pipeline, Readable } from "node:stream";
import type { Call } from "./api-server.ts";
import type { KubeObject } from "./objects.ts";

/** Answers lists of pods with copies of one, made as they are read. One in a hundred is a Redis member. */
export function crowdOfPods(count: number, model: KubeObject) {
  function podAt(index: number) {
    const name = `storefront-5d8f7c9b6d-${index}`;
    const labels = { app: index % 100 === 0 ? "redis" : "web", pod: name };
    return { ...model, metadata: { ...model.metadata, name, uid: randomUUID(), labels } };
  }

  function* page(from: number, to: number) {
    const metadata = { resourceVersion: "2", continue: to < count ? String(to) : "" };
    yield `{"metadata":${JSON.stringify(metadata)},"items":[`;
    for (let index = from; index < to; index++)
      yield (index > from ? "," : "") + JSON.stringify(podAt(index));
    yield "]}";
  }

  return ({ plural, query }: Call, response: ServerResponse) => {
    if (plural !== "pods" || query.has("watch")) return;
    const from = Number(query.get("continue"));
    const to = Math.min(count, from + Number(query.get("limit") ?? count));
    pipeline(Readable.from(page(from, to), { objectMode: false }), response.writeHead(200), () => {});
  };
}
