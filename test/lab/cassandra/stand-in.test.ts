import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { Client } from "cassandra-driver";
import { expect, onTestFinished, test } from "vitest";
import { nodeRecord, uuid } from "../../models/cassandra.ts";
import { serveCql } from "./stand-in/cql.ts";

const login = { username: "app", password: "secret" };

/** The driver as an application uses it, against a node with no peer for it to dial. */
async function clientWith(credentials: typeof login) {
  const state = () => ({ clusterName: "shop", bootstrapped: "COMPLETED", self: nodeRecord(1), peers: [] });
  const server = createServer((socket) => serveCql(socket, { state, login }));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const contactPoints = [`127.0.0.1:${(server.address() as AddressInfo).port}`];
  const client = new Client({
    contactPoints,
    localDataCenter: "dc1",
    credentials,
    isMetadataSyncEnabled: false,
  });
  onTestFinished(async () => {
    await client.shutdown();
    server.close();
  });
  return client;
}

test("the driver's own Client negotiates a version with the stand-in, logs in and queries", async () => {
  const client = await clientWith(login);

  const row = (await client.execute("SELECT host_id FROM system.local")).first();
  expect(String(row["host_id"])).toBe(uuid(1));
  await expect(client.execute("SELECT nope FROM system.local")).rejects.toMatchObject({ code: 0x2200 });
  await expect(client.execute("SELEKT")).rejects.toMatchObject({ code: 0x2000 });
});

test("the stand-in refuses a wrong password in the server's words", async () => {
  const client = await clientWith({ ...login, password: "wrong" });

  await expect(client.connect()).rejects.toThrow("Provided username app and/or password are incorrect");
});
