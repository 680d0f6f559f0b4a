import { once } from "node:events";
import { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { createServer } from "node:tls";
import { expect, onTestFinished, test, vi } from "vitest";
import { AccessDenied, ConnectionRefused } from "../../../../shared/base/errors.ts";
import type { CqlTarget } from "../../../../shared/engines/cassandra/client.ts";
import { dialCql } from "../../../../shared/engines/cassandra/dial.ts";
import { secrets } from "../../../../shared/kubernetes/resources.ts";
import { podGroupSchema } from "../../../../shared/model/pod-group.ts";
import { openAccess } from "../../../../shared/reconcile/context.ts";
import { selfSignedCertificate } from "../../../certificate.ts";
import { serveCql } from "../../../lab/cassandra/stand-in/cql.ts";
import { nodeRecord, socketPair, uuid } from "../../../models/cassandra.ts";
import { kubernetesModel } from "../../../models/kubernetes.ts";

const state = () => ({
  clusterName: "shop",
  bootstrapped: "COMPLETED",
  self: nodeRecord(1),
  peers: [nodeRecord(2), nodeRecord(3)],
});
const node = (socket: Duplex) => serveCql(socket, { state });

function dialInto(
  serve: (socket: Duplex, tunnel: Duplex) => void,
  target: Partial<CqlTarget> = {},
  data = {},
) {
  const kubernetes = kubernetesModel();
  const [tunnel, server] = socketPair();
  kubernetes.put(secrets, { metadata: { name: "keys" }, data });
  kubernetes.dial = () => (serve(server, tunnel), tunnel);
  const access = openAccess(kubernetes, { namespace: "shop", name: "ring", uid: "u" });
  onTestFinished(() => access.close());
  return {
    tunnel,
    client: dialCql({ ...access, spec: {}, memory: {} }, { pod: "a-0", port: 9042, ...target }),
  };
}

test("reads a node's tables over the tunnel alone, with no other socket and no timer", async () => {
  await dialInto(node).client;
  const dialled = vi.spyOn(Socket.prototype, "connect");
  vi.useFakeTimers({ toFake: ["setTimeout", "setInterval"] });
  onTestFinished(() => {
    vi.useRealTimers();
    dialled.mockRestore();
  });

  const { client, tunnel } = dialInto(node);
  const cql = await client;
  expect(await cql.query("SELECT peer, host_id, tokens, preferred_ip FROM system.peers")).toEqual([
    { peer: "10.0.0.2", host_id: uuid(2), tokens: ["2"], preferred_ip: null },
    { peer: "10.0.0.3", host_id: uuid(3), tokens: ["3"], preferred_ip: null },
  ]);
  expect(vi.getTimerCount()).toBe(0);
  const closed = new Promise((resolve) => tunnel.on("close", resolve));
  cql.close();
  await closed;

  expect(vi.getTimerCount()).toBe(0);
  expect(dialled).not.toHaveBeenCalled();
});

test("passes on the server's error", async () => {
  const cql = await dialInto(node).client;

  await expect(cql.query("SELECT * FROM system.peers_v2")).rejects.toMatchObject({ code: 0x2200 });
});

test("is denied when the server wants a login and the spec has none", async () => {
  const login = { username: "cassandra", password: "x" };

  await expect(dialInto((socket) => serveCql(socket, { state, login })).client).rejects.toThrow(AccessDenied);
});

test("logs in with the previous password where the current one is refused", async () => {
  const kubernetes = kubernetesModel();
  const data = { password: btoa("new"), "password.previous": btoa("old") };
  kubernetes.put(secrets, { metadata: { name: "keys" }, data });
  kubernetes.dial = () => {
    const [tunnel, server] = socketPair();
    serveCql(server, { state, login: { username: "cassandra", password: "old" } });
    return tunnel;
  };
  const access = openAccess(kubernetes, { namespace: "shop", name: "ring", uid: "u" });
  onTestFinished(() => access.close());
  const credentials = { secret: "keys", passwordKey: "password" };

  await dialCql({ ...access, spec: {}, memory: {} }, { pod: "a-0", port: 9042, credentials });

  expect(access.logins()).toMatchObject([{ pod: "a-0", took: "previous" }]);
});

test("keeps the tunnel's own error", async () => {
  const { client } = dialInto((_socket, tunnel) => tunnel.destroy(new ConnectionRefused("refused")));

  await expect(client).rejects.toThrow(ConnectionRefused);
});

test.each([
  ["nothing", Buffer.alloc(0)],
  ["HTTP", Buffer.from("HTTP/1.1 400 Bad Request\r\n\r\n")],
  ["a TLS alert", Buffer.from("15030300020250", "hex")],
  ["a cut-off error", Buffer.from("8400000000000000020000", "hex")],
])("fails cleanly when the port answers with %s and closes", async (_what, reply) => {
  const { client, tunnel } = dialInto((socket) => socket.once("data", () => socket.end(reply)));

  await expect(client).rejects.toThrow(/closed|not CQL/);
  expect(tunnel.destroyed).toBe(true);
});

test("a query that is never answered ends with the pass", async () => {
  let server: Duplex | undefined;
  const { client, tunnel } = dialInto((socket) => node((server = socket)));
  const cql = await client;
  server!.removeAllListeners("data");
  const asked = cql.query("SELECT * FROM system.local");
  tunnel.destroy();

  await expect(asked).rejects.toThrow(/closed|abort/);
});

test("speaks TLS, and checks the certificate", async () => {
  const { key, cert } = await selfSignedCertificate();
  const server = createServer({ key, cert }, node);
  const secure = (tls: object) =>
    dialInto(
      (socket) => server.emit("connection", socket),
      { tls: podGroupSchema.shape.tls.parse(tls) },
      { "ca.crt": btoa(cert) },
    ).client;

  const [cql] = await Promise.all([secure({ secret: "keys" }), once(server, "secureConnection")]);
  expect(await cql.query("SELECT cluster_name FROM system.local")).toEqual([{ cluster_name: "shop" }]);
  await expect(secure({})).rejects.toThrow(/self.signed/);
  await expect(secure({ secret: "keys", serverName: "other" })).rejects.toThrow(/does not match/);
});

test("a query that the server refuses leaves the connection open", async () => {
  const { client, tunnel } = dialInto(node);

  await (await client).query("SELECT * FROM system.peers_v2").catch(() => undefined);

  expect(tunnel.destroyed).toBe(false);
});
