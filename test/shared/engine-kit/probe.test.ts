import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import type { Context } from "../../../shared/engine-kit/concern.ts";
import { probe } from "../../../shared/engine-kit/probe.ts";

const context = { redact: (text: string) => text } as Context;
const stall = (ms: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

test.each([
  ["one long stall", 1, 500],
  ["a stall in every exchange", 8, 70],
])("a server that answers at once is not unreachable after %s of Reknit's", async (_name, exchanges, ms) => {
  const server = createServer((socket) => socket.pipe(socket)).listen(0, "127.0.0.1");
  await once(server, "listening");
  const socket = connect((server.address() as AddressInfo).port, "127.0.0.1");
  onTestFinished(() => void (socket.destroy(), server.close()));
  async function ask() {
    await once(socket, "connect");
    for (let count = 0; count < exchanges; count++) {
      stall(ms);
      socket.write("ping");
      await once(socket, "data");
    }
    return "pong";
  }

  expect(await probe(context, ask, 300)).toEqual({ kind: "answered", value: "pong" });
});

test("a server that never answers times out", async () => {
  expect(await probe(context, () => new Promise(() => {}), 20)).toMatchObject({ cause: "timeout" });
});
