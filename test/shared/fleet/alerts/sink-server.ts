import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export interface Received {
  url: string;
  headers: IncomingHttpHeaders;
  raw: string;
  body: ReturnType<typeof JSON.parse>;
}

export const webhookSecret = `whsec_${Buffer.alloc(32, "k").toString("base64")}`;

/** A receiver on loopback. Assign `answer` to make it fail or hang. */
export async function sinkServer() {
  const sink = {
    url: "",
    tried: [] as Received[],
    accepted: [] as Received[],
    headers: {} as Record<string, string>,
    answer: (_request: Received): number | Promise<number> => 200,
    /** For the webhook sink: what it has accepted, in short. */
    heard: () => sink.accepted.map(({ body }) => `${body.type.slice("alert.".length)} ${body.data.title}`),
    as: (name: string, more = {}) => ({
      name,
      type: "webhook",
      url: sink.url,
      secret: webhookSecret,
      ...more,
    }),
  };
  const server = createServer((request, response) => {
    void text(request).then(async (raw) => {
      const received = { url: request.url!, headers: request.headers, raw, body: JSON.parse(raw) };
      sink.tried.push(received);
      const status = await sink.answer(received);
      if (status < 300) sink.accepted.push(received);
      response.writeHead(status, sink.headers).end(`echo ${request.url} ${raw}`);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  sink.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/s3cret-path`;
  return sink;
}
