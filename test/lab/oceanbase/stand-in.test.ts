import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { createConnection } from "mysql2/promise";
import { expect, onTestFinished, test } from "vitest";
import {
  blankServers,
  bootstrapOf,
  formedCluster,
  freshPods,
  type Model,
} from "../../shared/engines/oceanbase/clusters.ts";
import { logIn } from "./stand-in/statements.ts";
import { serveMysql } from "./stand-in/wire.ts";

/** A real client, over TCP, on one modelled server. */
async function connect(ob: Model, name: string, options: object = {}) {
  const { world, observer } = ob.server(name);
  const server = createServer((socket) => {
    serveMysql(socket, (login) => logIn(world, observer, ob.ledger, login)).catch(() => socket.destroy());
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  const client = await createConnection({ host: "127.0.0.1", port, user: "root", ...options });
  onTestFinished(() => client.destroy());
  return client;
}

test("a starting server turns a login away with 8001", async () => {
  const ob = freshPods();
  await ob.pass();
  await ob.elapse(21);
  await expect(connect(ob, "ob-1")).rejects.toMatchObject({ errno: 8001, sqlState: "08004" });
});

test("a blank server answers SELECT 1, and knows no database", async () => {
  const ob = await blankServers();
  expect((await (await connect(ob, "ob-1")).query("SELECT 1"))[0]).toEqual([{ 1: 1 }]);
  await expect(connect(ob, "ob-1", { database: "oceanbase" })).rejects.toMatchObject({
    errno: 1049,
    sqlState: "42000",
  });
});

test("a bootstrap with the default timeout fails midway, and leaves the servers not empty", async () => {
  const ob = await blankServers();
  const client = await connect(ob, "ob-1");
  const first = client.query(bootstrapOf(1, 2, 3)).catch((error) => error);
  await expect.poll(() => ob.disks.size).toBe(3);
  await ob.elapse(10);
  expect(await first).toMatchObject({ errno: 4012 });
  await expect(client.query(bootstrapOf(1, 2, 3))).rejects.toMatchObject({ errno: 4015, sqlState: "HY000" });
});

test("a bootstrap that lists a member is refused with 4005, and one with old addresses with 4002", async () => {
  const ob = await formedCluster();
  ob.runPod("ob-1", { empty: true, agent: false });
  await ob.elapse(30);
  const client = await connect(ob, "ob-1");
  await expect(client.query(bootstrapOf(4, 2, 3))).rejects.toMatchObject({ errno: 4005 });
  await expect(client.query(bootstrapOf(1, 2, 3))).rejects.toMatchObject({ errno: 4002 });
});

test("a password is checked", async () => {
  const ob = await formedCluster();
  ob.disks.get("ob-1")!.rootPassword = "hunter2";
  await expect(connect(ob, "ob-1")).rejects.toMatchObject({ errno: 1045 });
  const client = await connect(ob, "ob-1", { password: "hunter2" });
  expect((await client.query("SELECT zone, svr_port FROM oceanbase.__all_server"))[0]).toContainEqual({
    zone: "zone2",
    svr_port: 2882,
  });
});

test("the agent says that its server lives before the SQL port opens", async () => {
  const ob = freshPods();
  const { cable, observer } = ob.server("ob-1");
  await ob.pass();
  expect(cable("GET", "/api/ob/status", undefined)).toEqual({
    code: 500,
    message: "got internal error: liveness is false",
    data: null,
  });
  await ob.elapse(15);
  expect(cable("GET", "/api/ob/status", undefined).code).toBe(200);
  expect(observer.listens()).toBe(false);
});
