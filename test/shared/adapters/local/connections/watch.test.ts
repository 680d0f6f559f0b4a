import { expect, test } from "vitest";
import { poolRig } from "./rig.ts";

async function watched() {
  const rig = poolRig();
  const server = rig.start("db");
  await rig.pass();
  return { ...rig, server };
}

test("a busy, healthy server causes no pass", async () => {
  const { server, wait, alarms } = await watched();
  Object.assign(server.info, { connected_clients: 50, used_memory: 5000, master_repl_offset: 7 });

  await wait(10);

  expect([alarms, server.received.filter((command) => command === "PING").length]).toEqual([[], 7]);
});

test.each([
  ["becomes a replica", { role: "slave" }],
  ["loses a replica", { connected_slaves: 1 }],
  ["has too few good replicas", { min_slaves_good_slaves: 0 }],
  ["finds its cluster down", { cluster_state: "fail" }],
])("a server that %s causes one pass", async (_what, change) => {
  const { server, nextAlarm, wait, alarms } = await watched();
  Object.assign(server.info, change);

  expect(await nextAlarm()).toBe("db ServerChanged");
  await wait(5);
  expect(alarms).toEqual([]);
});

test("a disk error causes a pass", async () => {
  const { server, nextAlarm } = await watched();
  server.ping = "-MISCONF unable to persist";

  expect(await nextAlarm()).toBe("db ServerChanged");
});

test.each([
  ["noeviction", "db ServerChanged"],
  ["allkeys-lru", undefined],
])("memory that fills under %s causes %s", async (policy, alarm) => {
  const { server, pass, nextAlarm } = await watched();
  Object.assign(server.info, { maxmemory: 1000, maxmemory_policy: policy, used_memory: 500 });
  await pass();
  server.info["used_memory"] = 995;

  expect(await nextAlarm()).toBe(alarm);
});

test("a change just after a pass has read the server is not missed", async () => {
  const { server, pass, nextAlarm } = await watched();

  await pass({ ask: async (client) => [await client.send([["INFO"]]), (server.info["role"] = "slave")] });

  expect(await nextAlarm()).toBe("db ServerChanged");
});

test("a frozen server causes a pass, which tries a new connection before it reports a timeout", async () => {
  const { server, pass, nextAlarm } = await watched();
  server.frozen = true;

  expect(await nextAlarm()).toBe("db ServerSilent");
  expect([(await pass()).said, server.dials]).toEqual(["timeout", 2]);
});

test("a silence that has ended by the time of the pass costs no connection", async () => {
  const { server, pass, nextAlarm } = await watched();
  server.frozen = true;
  await nextAlarm();
  server.thaw();
  await new Promise(setImmediate);

  expect([(await pass()).said, server.dials]).toEqual([expect.stringMatching(/^process/), 1]);
});

test.each([
  [false, "db ConnectionLost"],
  [true, undefined],
])("a lost connection waits for Kubernetes' own event (it comes: %s)", async (comes, alarm) => {
  const { server, pass, wait, nextAlarm } = await watched();
  for (const socket of server.sockets) socket.destroy();
  await wait(1);

  if (comes) await pass({ reason: "Restarted" });

  expect(await nextAlarm()).toBe(alarm);
});

test("a server that fills up between passes gets its connection back", async () => {
  const { server, nextAlarm } = await watched();
  server.info["connected_clients"] = 95;

  expect([await nextAlarm(), server.sockets.size]).toEqual(["db ConnectionLost", 0]);
});

test("a server that keeps changing causes six passes a minute, and the last change is not lost", async () => {
  const { server, pass, wait, alarms } = await watched();

  for (let change = 1; change <= 7; change += 1) {
    await pass();
    server.info["connected_slaves"] = change;
    await wait(2);
  }
  expect(alarms).toHaveLength(6);

  await wait(50);
  expect(alarms).toHaveLength(7);
});
