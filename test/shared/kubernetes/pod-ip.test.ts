import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer, type Socket } from "node:net";
import { TLSSocket } from "node:tls";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocketServer } from "ws";
import type { Context } from "../../../shared/engine-kit/concern.ts";
import { httpRequest } from "../../../shared/engine-kit/http.ts";
import { probe } from "../../../shared/engine-kit/probe.ts";
import { dialRedis } from "../../../shared/engine-kit/redis/dial.ts";
import { connect as connectRedis } from "../../../shared/engine-kit/redis/driver.ts";
import { connect as connectSql } from "../../../shared/engine-kit/sql/driver.ts";
import { connect as connectCql } from "../../../shared/engines/cassandra/driver.ts";
import { kubernetesClient } from "../../../shared/kubernetes/client.ts";
import { podGroupSchema } from "../../../shared/model/pod-group.ts";
import { openAccess } from "../../../shared/reconcile/context.ts";
import { selfSignedCertificate } from "../../certificate.ts";
import { listening } from "../base/http/proxy-server.ts";

const refused = "error forwarding port 1 to pod 1f3a: connect: connection refused";

/** A server at a pod's IP, and an API server whose port-forwards to that pod are refused. */
async function boundPod(serve: (socket: Socket) => void, reachesPodIps = true) {
  const server = createServer((socket) => {
    site.connections += 1;
    site.onConnect();
    serve(socket);
  });
  const port = await listening(server);
  const pod = {
    metadata: { name: "db-0", namespace: "shop", uid: "first" },
    spec: {
      subdomain: "db",
      containers: [{ name: "db", readinessProbe: { tcpSocket: { port } } as object | undefined }],
    },
    status: {
      podIP: "127.0.0.1",
      containerStatuses: [{ name: "db", containerID: "1", ready: true, state: { running: {} } }],
    },
  };
  const api = createHttpServer(({ url }, response) => {
    const secret = { metadata: { name: "tls" }, data: { "ca.crt": btoa(site.ca) } };
    response.end(JSON.stringify(url!.includes("/secrets/") ? secret : pod));
  });
  new WebSocketServer({ server: api }).on("connection", (tunnel) => {
    // The kubelet's verdict comes only once the server has seen any connection that was made before.
    setImmediate(() => tunnel.send(Buffer.from(site.forwarded)));
  });
  const url = `http://127.0.0.1:${await listening(api)}`;
  const kubernetes = kubernetesClient({ url, reachesPodIps, authorize: async () => ({}) });
  const access = openAccess(kubernetes, { namespace: "shop", name: "db", uid: "" });
  onTestFinished(() => access.close());
  const context: Context = { ...access, spec: {}, memory: {} };
  const site = {
    server,
    port,
    pod,
    context,
    ca: "",
    connections: 0,
    forwarded: `\u0001..${refused}`,
    onConnect() {},
  };
  return site;
}
type Site = Awaited<ReturnType<typeof boundPod>>;

async function echoing(reachesPodIps?: boolean) {
  const heard: string[] = [];
  const site = await boundPod(
    (socket) => socket.on("data", (data) => heard.push(String(data))).pipe(socket),
    reachesPodIps,
  );
  async function login() {
    const socket = site.context.connect("db-0", site.port);
    socket.write("hunter2");
    return String(await once(socket, "data"));
  }
  return { site, heard, ask: () => probe(site.context, login, 60_000) };
}

test("in the cluster, what a refused port-forward was given goes to the pod's IP", async () => {
  expect(await (await echoing()).ask()).toEqual({ kind: "answered", value: "hunter2" });
});

test.each<[string, (site: Site) => unknown]>([
  ["the pod has been replaced", ({ pod }) => (pod.metadata.uid = "second")],
  ["the pod has another IP", ({ pod }) => (pod.status.podIP = "127.0.0.2")],
  ["its container has been replaced", ({ pod }) => (pod.status.containerStatuses[0]!.containerID = "2")],
  [
    "its network has gone, though its status lags",
    (site) => (site.forwarded = "\u0001..sandbox is not running"),
  ],
])("nothing is sent to the IP if, by the time that it connects, %s", async (_what, change) => {
  const { site, heard, ask } = await echoing();
  site.onConnect = () => void change(site);

  expect(await ask()).toMatchObject({ kind: "unreachable" });
  expect([site.connections, heard]).toEqual([1, []]);
});

test("on the host's network, the node's IP is tried only at a port that the pod declares", async () => {
  const { site, heard, ask } = await echoing();
  Object.assign(site.pod.spec, { hostNetwork: true });

  const undeclared = await ask();

  expect(heard).toEqual([]);
  expect(undeclared).toMatchObject({ detail: expect.stringContaining("declares the port") });
  expect(undeclared).not.toMatchObject({ cause: "refused" });

  Object.assign(site.pod.spec.containers[0]!, { ports: [{ containerPort: site.port }] });
  expect(await ask()).toEqual({ kind: "answered", value: "hunter2" });
});

test("a server that has only just begun to listen is reached by port-forward", async () => {
  const { site, heard, ask } = await echoing();
  site.onConnect = () => void (site.forwarded = "\0..forwarded");

  expect([await ask(), heard]).toEqual([{ kind: "answered", value: "forwarded" }, []]);
});

test("in the cluster, a port that refuses at the IP too is refused, however ready the pod is", async () => {
  const { site, ask } = await echoing();
  site.server.close();

  expect(await ask()).toMatchObject({ cause: "refused" });
});

test("outside the cluster the IP is never tried, and a pod that passes its probe does not count as refusing", async () => {
  const { site, ask } = await echoing(false);

  expect(await ask()).toMatchObject({
    cause: "error",
    detail: expect.stringContaining("only on the pod's IP"),
  });
  for (const readinessProbe of [undefined, { httpGet: { port: 1 } }]) {
    site.pod.spec.containers[0]!.readinessProbe = readinessProbe;
    expect(await ask()).toMatchObject({ cause: "refused" });
  }
  expect(site.connections).toBe(0);
});

test.each([true, false])(
  "a terminating pod that still shows as ready counts as refusing, with reachesPodIps %s",
  async (reachesPodIps) => {
    const { site, ask } = await echoing(reachesPodIps);
    Object.assign(site.pod.metadata, { deletionTimestamp: "2026-01-01T00:00:00Z" });
    site.server.close();

    expect(await ask()).toMatchObject({ cause: "refused" });
  },
);

test("Redis is dialled only once in a terminating pod, where no server will start", async () => {
  const { context, pod, port } = await boundPod(() => {}, false);
  Object.assign(pod.metadata, { deletionTimestamp: "2026-01-01T00:00:00Z" });
  const connect = vi.fn<Context["connect"]>((name, to) => context.connect(name, to));

  await expect(dialRedis({ ...context, connect }, { pod: "db-0", port })).rejects.toThrow("refuses");

  expect(connect).toHaveBeenCalledOnce();
});

/** MySQL's first packet, which offers TLS. The client answers with 36 bytes, and then starts its handshake. */
function greetAsMysql(socket: Socket, secure: () => void) {
  const fields = "\n8.4.0\0\u0001\0\0\0saltsalt\0\u0000\u008A!\u0002\0\b\0\u0015";
  const greeting = Buffer.from(`${fields}${"\0".repeat(10)}saltsaltsalt\0mysql_native_password\0`, "latin1");
  socket.write(Buffer.concat([Buffer.of(greeting.length, 0, 0, 0), greeting]));
  socket.once("readable", () => socket.read(36) && secure());
}

const drivers = { redis: connectRedis, sql: connectSql, cql: connectCql, http: httpRequest };

test.each(
  Object.keys(drivers).flatMap((driver) => [
    { driver, name: "*.db.shop.svc.k8s.test", serverName: undefined, trusted: true },
    { driver, name: "db-1.db.shop.svc.k8s.test", serverName: undefined, trusted: false },
    { driver, name: "db.test", serverName: "db.test", trusted: true },
    { driver, name: "127.0.0.1", serverName: "db.test", trusted: false },
  ]),
)("$driver logs in at a pod's IP to $name, with serverName $serverName: $trusted", async (given) => {
  const { driver, name, serverName, trusted } = given;
  const certificate = await selfSignedCertificate([name]);
  let heard = false;
  const site = await boundPod((socket) => {
    function secure() {
      const inner = new TLSSocket(socket, { isServer: true, ...certificate }).on("error", () => {});
      inner.on("data", () => {
        heard = true;
        inner.destroy();
      });
    }
    if (driver === "sql") greetAsMysql(socket, secure);
    else secure();
  });
  site.ca = certificate.cert;
  const { tls } = podGroupSchema.parse({
    selector: { matchLabels: { a: "b" } },
    tls: { secret: "tls", serverName },
  });
  const target = { pod: "db-0", port: site.port, tls };

  const opening =
    driver === "http"
      ? httpRequest(site.context, "db-0", { ...target, path: "/" })
      : drivers[driver as "redis"](site.context, target);

  // mysql2 checks a serverName itself, and reports only that the connection closed.
  const isExplained = !trusted && !(driver === "sql" && serverName);
  await expect(opening).rejects.toThrow(
    isExplained ? /names neither|does not match/ : /closed|hang up|ECONNRESET/,
  );
  expect(heard).toBe(trusted);
});
