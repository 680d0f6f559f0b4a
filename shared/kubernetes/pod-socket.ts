import type { RequestOptions } from "node:https";
import { Duplex } from "node:stream";
import type { ClientOptions, WebSocket } from "ws";
import { ConnectionRefused } from "../base/errors.ts";
import type { ObjectRef } from "./api.ts";
import { pathOf, pods } from "./resources.ts";
import { type ApiServer, refusalOf, urlOf, withRetries } from "./transport.ts";

const dataChannel = 0;
const portHeaderBytes = 2;

/** The API and the sweep reach no pod, so they never load it. */
let loadingWs: Promise<typeof import("ws")> | undefined;

/**
 * `pods/portforward` as a socket for a database driver. Each frame starts with its channel (data or
 * error), and each channel starts with the port. There is no half-close: `end()` may lose a reply.
 */
export function podSocket(server: ApiServer, pod: Required<ObjectRef>, port: number): Duplex {
  const ending = new AbortController();
  let tunnel: WebSocket | undefined;
  let isOpen = false;

  const socket = new Duplex({
    allowHalfOpen: false,
    read: () => tunnel?.resume(),
    write(chunk: Buffer, _encoding, done) {
      void whenOpen.then((opened) => opened.send(Buffer.concat([Buffer.of(dataChannel), chunk]), done));
    },
    final(done) {
      void whenOpen.then((opened) => opened.close());
      done();
    },
    destroy(error, done) {
      if (!isOpen) ending.abort();
      tunnel?.terminate();
      done(error);
    },
  });
  const fail = (error: Error): void => void socket.destroy(error);

  async function open(options: RequestOptions): Promise<WebSocket> {
    const ws = await (loadingWs ??= import("ws"));
    ending.signal.throwIfAborted();
    const url = urlOf(server, `${pathOf(pods, pod.namespace, pod.name)}/portforward`, {
      ports: String(port),
    });
    const opening = new ws.WebSocket(url, "v4.channel.k8s.io", {
      ...(options as ClientOptions),
      perMessageDeflate: false,
    });
    tunnel = opening;
    return new Promise((resolve, reject) => {
      opening.on("error", reject).on("open", () => {
        isOpen = true;
        relay(opening.on("error", fail), socket, port);
        resolve(opening);
      });
      opening.on("unexpected-response", (_request, response) => {
        void refusalOf(response)
          .then(reject)
          .finally(() => opening.terminate());
      });
    });
  }
  const whenOpen = new Promise<WebSocket>(
    (resolve) => void withRetries(server, ending, open).then(resolve, fail),
  );

  return socket;
}

function relay(tunnel: WebSocket, socket: Duplex, port: number): void {
  const started = new Set<number>();
  tunnel.on("message", (frame: Buffer) => {
    const channel = frame[0] ?? dataChannel;
    const payload = frame.subarray(started.has(channel) ? 1 : 1 + portHeaderBytes);
    started.add(channel);
    if (payload.length === 0) return;
    if (channel !== dataChannel) socket.destroy(forwardingError(payload.toString(), port));
    else if (!socket.push(payload)) tunnel.pause();
  });
  tunnel.on("close", () => socket.push(null));
}

/** The kubelet's text names sandbox ids that differ each time, which would make a status flap. */
function forwardingError(text: string, port: number): Error {
  if (/connection refused/i.test(text)) return new ConnectionRefused(`port ${port} refuses connections`);
  return new Error(`port-forward to port ${port} failed: ${text.split(": ").at(-1)?.trim()}`);
}
