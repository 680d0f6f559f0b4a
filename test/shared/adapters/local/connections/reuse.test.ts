import { expect, test, vi } from "vitest";
import { localBackend } from "../../../../../shared/adapters/local/backend.ts";
import type { Connection } from "../../../../../shared/adapters/local/connections/connection.ts";
import { startLoan } from "../../../../../shared/adapters/local/connections/loan.ts";
import { socketsForTerm } from "../../../../../shared/adapters/local/fence.ts";
import { silent } from "../../../../../shared/base/log.ts";
import type { RedisClient } from "../../../../../shared/engine-kit/redis/client.ts";
import { pods } from "../../../../../shared/kubernetes/resources.ts";
import { loggedPass } from "../../../../../shared/runtime/logged-pass.ts";
import { poolRig } from "./rig.ts";

test("later passes use the first one's connection", async () => {
  const { start, pass, pool } = poolRig();
  const server = start("db");

  const said = [(await pass()).said, (await pass()).said, (await pass()).said];

  expect([new Set(said).size, server.dials, pool.size()]).toEqual([1, 1, 1]);
});

test.each(["pod", "container"])(
  "a pass asks the new process after the %s is replaced, though the old one still answers",
  async (what) => {
    const { kubernetes, start, pass } = poolRig();
    const old = start("db", "same");
    const before = await pass();
    if (what === "pod") kubernetes.remove(pods, "db");
    start("db", what === "pod" ? "same" : "other");

    expect((await pass()).said).not.toBe(before.said);
    expect(old.sockets.size).toBe(0);
  },
);

test("no connection is kept to a pod that is terminating", async () => {
  const { kubernetes, start, pass } = poolRig();
  const server = start("db");
  await pass();
  kubernetes.put(pods, { metadata: { name: "db", deletionTimestamp: "2026-01-01T00:00:00Z" } });

  await pass();

  expect([server.dials, server.sockets.size]).toEqual([2, 0]);
});

test("a rotation is seen as it is without kept connections, and both passwords stay hidden", async () => {
  const { start, pass, setSecret } = poolRig();
  const server = start("db");
  await pass();
  setSecret("second");

  const { access } = await pass();
  expect(access.logins()).toMatchObject([{ took: "previous" }]);
  expect(access.redact("first second")).toBe("[secret] [secret]");

  server.password = "second";
  expect((await pass()).access.logins()).toBeUndefined();
  expect(server.sockets.size).toBe(1);
});

test("a password that is changed only on the server is denied, though the kept connection is logged in", async () => {
  const { start, pass } = poolRig();
  const server = start("db");
  await pass();
  server.password = "other";

  expect((await pass()).said).toBe("denied");
});

test("a server that gains a password is asked on a new connection", async () => {
  const { start, pass } = poolRig();
  const server = Object.assign(start("db"), { password: undefined as string | undefined });
  await pass({ hasLogin: false });
  await pass({ hasLogin: false });
  expect(server.dials).toBe(1);
  server.password = "new";

  await pass({ hasLogin: false });

  expect(server.dials).toBe(2);
});

test("a server that turns clients away is reported as full, though the kept connection works", async () => {
  const { start, pass } = poolRig();
  const server = start("db");
  await pass();
  server.info["connected_clients"] = 100;

  expect((await pass()).said).toBe("full");
});

test("a server with few connections to spare is left them all, and causes no passes", async () => {
  const { start, pass, wait, alarms } = poolRig();
  const server = start("db");
  server.info["connected_clients"] = 95;

  await pass();
  expect(server.sockets.size).toBe(0);
  await wait(10);
  expect(alarms).toEqual([]);
});

test("a reply that comes after its pass has ended reaches no later pass", async () => {
  const { start, pass } = poolRig();
  const server = start("db");
  await pass();
  const late = await pass({
    ask(client) {
      server.frozen = true;
      return client.send([["ECHO", "late"]]);
    },
  });
  expect([late.said, server.sockets.size]).toEqual(["timeout", 0]);
  server.thaw();

  expect((await pass()).said).toMatch(/^process/);
});

test("work that outlives its pass cannot use the connection", async () => {
  const { start, pass } = poolRig();
  const server = start("db");
  const client = (await pass({ ask: async (lent) => lent })).said as RedisClient;

  await expect(client.send([["FLUSHALL"]])).rejects.toThrow("The pass has ended.");
  expect([server.received.includes("FLUSHALL"), server.sockets.size]).toEqual([false, 1]);
});

test("a connection that has died unseen is replaced within the pass", async () => {
  const { start, pass } = poolRig();
  const server = start("db");
  await pass();
  for (const socket of server.sockets) socket._write = () => {};

  expect([(await pass()).said, server.dials]).toEqual([expect.stringMatching(/^process/), 2]);
});

test.each([
  ["a resync makes a new TLS handshake", [{ tls: {} }, { tls: {} }], 60_000, 2],
  ["a recheck makes none", [{ tls: {} }, { tls: {} }], 5000, 1],
  ["a new certificate is used at once", [{ tls: { cert: "old" } }, { tls: { cert: "new" } }], 0, 2],
  ["a plain connection outlasts a resync", [{}, {}], 60_000, 1],
  ["a plain connection is replaced within ten minutes", [{}, {}], 600_000, 2],
])("%s", async (_what, endpoints, laterMs, dials) => {
  const { kubernetes, start } = poolRig();
  const server = start("db");
  const poll = async () => "";
  const open = async () => ({ client: {}, isBusy: () => false, poll, pollAsNewClient: poll });
  let kept: Connection[] = [];

  for (const endpoint of endpoints) {
    const loan = startLoan({ kept, connect: () => server.dial(), onEnd: (fit) => (kept = fit) });
    await loan.borrow(kubernetes.all(pods)[0]!, { pod: "db", port: 1, ...endpoint }, open);
    await vi.advanceTimersByTimeAsync(laterMs);
    loan.end();
  }

  expect(server.dials).toBe(dials);
});

test("a server that was silent on a kept connection gets all of its engine's time on a new one", async () => {
  const { kubernetes, start } = poolRig();
  const server = start("db");
  let kept: Connection[] = [];
  async function borrow(openMs: number) {
    const loan = startLoan({ kept, connect: () => server.dial(), onEnd: (fit) => (kept = fit) });
    async function open() {
      await new Promise((resolve) => setTimeout(resolve, openMs));
      return { client: {}, isBusy: () => false, poll: async () => "" };
    }
    const endpoint = { pod: "db", port: 1, timeoutMs: 20_000 };
    const outcome = loan.borrow(kubernetes.all(pods)[0]!, endpoint, open)!.then(() => "open", String);
    for (let ms = 0; ms <= openMs; ms += 50) {
      await vi.advanceTimersByTimeAsync(50);
      await new Promise(setImmediate);
    }
    loan.end();
    return outcome;
  }
  await borrow(0);
  kept[0]!.askedAt = performance.now() - 1200;

  expect(await borrow(15_000)).toBe("open");
});

test("the pass that finds a cluster deleted closes its connections", async () => {
  const { kubernetes, start, pass, pool, wait, alarms } = poolRig();
  const server = start("db");
  await pass();
  const key = { site: "test", namespace: "shop", name: "db" };
  const site = { connect: () => kubernetes };
  const runtime = {
    ...localBackend(silent),
    log: silent,
    sites: { admit: async () => site },
    connections: pool,
  };

  await loggedPass(
    { id: "1", key, concerns: [], triggers: [], deadline: Date.now() + 30_000 },
    site,
    runtime,
  );
  await wait(5);

  expect([server.sockets.size, pool.size(), alarms]).toEqual([0, 0, []]);
});

test("a kept connection is cut off when the Lease's term ends", () => {
  const { kubernetes, start } = poolRig();
  start("db");
  const term = new AbortController();
  const socket = socketsForTerm({ connect: () => kubernetes }, term.signal).connect(
    { namespace: "shop", name: "db" },
    6379,
  );
  socket.on("error", () => {});

  term.abort();

  expect(socket.destroyed).toBe(true);
});

test("nothing is kept without the Lease", async () => {
  const { start, pass, lease } = poolRig();
  const server = start("db");
  await pass();
  lease.held = false;

  await pass();

  expect(server.sockets.size).toBe(0);
});

test("resyncs keep to the bound and displace nobody, and a cluster in trouble displaces the longest quiet", async () => {
  const { start, pass, warnings } = poolRig(2);
  const names = ["a", "b", "c"];
  const servers = names.map((name) => start(name));
  const kept = () => servers.map(({ sockets }) => sockets.size);

  for (const name of [...names, ...names]) await pass({ name });
  expect(kept()).toEqual([1, 1, 0]);

  await pass({ name: "a", reason: "Deleted" });
  await pass({ name: "c", reason: "Deleted" });
  expect(kept()).toEqual([1, 0, 1]);
  expect(warnings).toEqual([expect.stringContaining("--keep-connections")]);
});

test("work that outlives its pass may close its client, which neither rejects nor closes a kept connection", async () => {
  const { kubernetes, start } = poolRig();
  const server = start("db");
  const close = vi.fn();
  const open = async () => ({ client: { close }, isBusy: () => false, poll: async () => "" });
  const loan = startLoan({ kept: [], connect: () => server.dial(), onEnd: () => undefined });
  const client = await loan.borrow(kubernetes.all(pods)[0]!, { pod: "db", port: 1 }, open);
  loan.end();

  expect([await client!.close(), close.mock.calls]).toEqual([undefined, []]);
});
