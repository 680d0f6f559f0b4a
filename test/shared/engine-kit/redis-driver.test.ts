import { once } from "node:events";
import { connect as connectTcp, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import type { Context } from "../../../shared/engine-kit/concern.ts";
import { connect } from "../../../shared/engine-kit/redis/driver.ts";
import { listening } from "../base/http/proxy-server.ts";

test("an error does not carry the part of a long password that Redis quotes", async () => {
  const password = "hunter2".repeat(20);
  const refusal = `-ERR unknown command 'ACL', with args beginning with: 'SETUSER' 'default' '>${password.slice(0, 107)}' \r\n`;
  const server = createServer((peer) =>
    peer.on("error", () => {}).on("data", (data) => peer.write(data.includes("ACL") ? refusal : "+PONG\r\n")),
  );
  const socket = connectTcp(await listening(server), "127.0.0.1");
  onTestFinished(() => void socket.destroy());
  await once(socket, "connect");
  const logIn: Context["logIn"] = (_server, _spec, open) => open();
  const client = await connect({ connect: () => socket, logIn } as unknown as Context, {
    pod: "db-0",
    port: 1,
  });

  const replies = await client.send([["ACL", "SETUSER", "default", `>${password}`]]);

  expect(replies).toEqual([{ error: "ERR unknown command 'ACL'" }]);
});
