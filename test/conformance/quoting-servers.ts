import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { BSON } from "mongodb";
import { onTestFinished } from "vitest";

/** Each speaks just enough of its protocol to refuse with `text`, as a server does that quotes what it was sent. */
export const refusals = {
  redis(socket: Socket, text: string) {
    socket.on("data", (data) => {
      const commands = data.toString().match(/^\*\d+\r$/gm) ?? [];
      socket.write(`-ERR ${text}\r\n`.repeat(commands.length));
    });
  },

  /** It lets the login pass, and refuses what follows. */
  redisAfterLogin(socket: Socket, text: string) {
    socket.once("data", () => {
      socket.write("+OK\r\n");
      refusals.redis(socket, text);
    });
  },

  mysql(socket: Socket, text: string) {
    const payload = Buffer.concat([Buffer.of(0xff, 0x15, 0x04), Buffer.from(`#28000${text}`)]);
    socket.write(Buffer.concat([Buffer.of(payload.length, 0, 0, 0), payload]));
  },

  cql(socket: Socket, text: string) {
    socket.on("data", (frame) => {
      const body = Buffer.concat([Buffer.of(0, 0, 1, 0, 0, text.length), Buffer.from(text)]);
      const header = Buffer.of(frame[0]! | 0x80, 0, frame[2]!, frame[3]!, 0, 0, 0, 0, body.length);
      socket.write(Buffer.concat([header, body]));
    });
  },

  /** The first request is the handshake, whose answer is an OP_REPLY with one document. */
  mongodb(socket: Socket, text: string) {
    socket.once("data", (request) => {
      const body = BSON.serialize({ ok: 0, code: 8000, errmsg: text });
      const fields = [36 + body.length, 1, request.readInt32LE(4), 1, 0, 0, 0, 0, 1];
      socket.write(Buffer.concat([new Uint8Array(Int32Array.from(fields).buffer), body]));
    });
  },

  http(socket: Socket, text: string) {
    socket.once("data", (request) => {
      const header = /^authorization: (.*)\r$/im.exec(request.toString())?.[1];
      const body = JSON.stringify({ code: "BAD_REQUEST", message: `${text} ${header}` });
      socket.end(`HTTP/1.1 400 Bad Request\r\nContent-Length: ${body.length}\r\n\r\n${body}`);
    });
  },
};

/** Listens on loopback for this test, and gives a way to dial it. */
export async function quotingServer(protocol: keyof typeof refusals, text: string) {
  const server = createServer((socket) =>
    refusals[protocol](
      socket.on("error", () => {}),
      text,
    ),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return () => connect((server.address() as AddressInfo).port, "127.0.0.1");
}
