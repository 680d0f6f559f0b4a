import { expect, test } from "vitest";
import { type ClusterSite, clusterSite } from "../../../models/redis-cluster-site.ts";
import { expectWhole, formed, keys, live, pendingPlan, restart, snapshotOf } from "./cluster.ts";

// Where a shard's last copy is not simply a running replica of its present master.

test("a promoted replica that restarts empty is saved by the master that it replaced", async () => {
  const site = await formed({ appendOnly: false });
  const disk = { ...snapshotOf(site, "cache-0"), ...site.stop("cache-0") };
  await site.pass();
  restart(site, "cache-3");
  await live(site, 2);
  expect(site.findingCodes()).toEqual(["MasterCameBackEmpty", "MemberNotRunning"]);

  site.start("cache-0", disk);
  await live(site, 12);

  expectWhole(site);
  // Nothing shows whether cache-3 took a write before it restarted.
  expect(site.findingCodes()).toEqual(["WritesLost"]);
});

test("a master that restarts from a snapshot older than its promotion is replaced", async () => {
  const site = await formed({ appendOnly: false });
  const snapshot = snapshotOf(site, "cache-3");
  site.askForSwitchover("cache-3");
  await live(site, 3);
  site.write(site.server("cache-3"), "1-later");

  restart(site, "cache-3", snapshot);
  await live(site, 8);

  expectWhole(site, [...keys, "1-later"]);
});

test("an empty master that has saved a snapshot and restarted again is still replaced", async () => {
  const site = await formed({ appendOnly: false });
  const disk = { ...snapshotOf(site, "cache-3"), ...site.stop("cache-3") };
  restart(site, "cache-0");
  await site.pass();
  site.write(site.server("cache-0"), "1-stray");

  restart(site, "cache-0", snapshotOf(site, "cache-0"));
  await live(site, 2);
  site.start("cache-3", disk);
  await live(site, 8);

  expectWhole(site);
});

test("a master's snapshot from a process that Reknit never saw is reported", async () => {
  const site = await formed({ appendOnly: false });
  restart(site, "cache-0");
  site.write(site.server("cache-0"), "1-stray");
  site.elapse(7);
  restart(site, "cache-0", snapshotOf(site, "cache-0"));
  site.elapse(3);

  await site.pass();

  expect(site.findingCodes()).toEqual(["WritesLost"]);
});

test("the only server left is promoted at once if a blank one has its master's address", async () => {
  const site = await formed({ volumes: false });
  const { ip } = site.server("cache-0");
  for (const name of site.names.filter((each) => each !== "cache-3")) site.stop(name);
  site.start("cache-1", {}, ip);

  await live(site, 8);

  expect([...site.server("cache-3").data]).toEqual(keys.slice(0, 6));
});

test("a replica that waits for a better copy is kept from the server that has its master's address", async () => {
  const site = await formed();
  site.cuts.add("cache-0 cache-3");
  site.write(site.server("cache-0"), "1-later");
  site.elapse(3);
  await site.pass();
  const { ip } = site.server("cache-0");
  const disk = site.stop("cache-0");
  site.cuts.clear();
  site.start("cache-1", site.stop("cache-1"), ip);

  await live(site, 8);
  expect([...site.server("cache-3").data]).toEqual(keys.slice(0, 6));

  site.start("cache-0", disk);
  await live(site, 8);
  expectWhole(site, [...keys, "1-later"]);
});

test("a replica that has copied another shard's master is not even offered for promotion, after that master has gone", async () => {
  const site = await formed({ volumes: false });
  const { ip } = site.server("cache-0");
  site.stop("cache-0");
  site.start("cache-1", site.stop("cache-1"), ip);
  site.elapse(7);
  await site.pass();

  for (const name of ["cache-1", "cache-4"]) site.stop(name);
  await live(site, 3);

  expect(site.commands.filter((command) => command.startsWith("cache-3 CLUSTER FAILOVER"))).toEqual([]);
  expect(pendingPlan(site)).toBeUndefined();
});

test("a master whose keys Reknit saw only on its replica is saved by that replica", async () => {
  const site = clusterSite({ appendOnly: false });
  await live(site, 8);
  site.write(site.server("cache-0"), "1-first");
  const { config } = site.stop("cache-0", "running");
  await site.pass();
  const disk = { ...snapshotOf(site, "cache-3"), ...site.stop("cache-3") };
  site.start("cache-0", { config });
  await live(site, 2);

  site.start("cache-3", disk);
  await live(site, 10);

  expectWhole(site, ["1-first"]);
});

test("a stale master's replica that goes away before it is promoted is waited for", async () => {
  const site = await formed({ appendOnly: false });
  const snapshot = snapshotOf(site, "cache-0");
  site.write(site.server("cache-0"), "1-later");
  site.edit({ paused: true });
  restart(site, "cache-0", snapshot);
  await site.pass();
  const disk = { ...snapshotOf(site, "cache-3"), ...site.stop("cache-3") };
  site.edit({ paused: false });
  await live(site, 2);

  site.start("cache-3", disk);
  await live(site, 10);

  expectWhole(site, [...keys, "1-later"]);
});

test("an empty master whose successor ends before it has heard of it is reported", async () => {
  const site = clusterSite({ volumes: false });
  await live(site, 8);
  site.write(site.server("cache-0"), "1-first");
  site.cuts.add("cache-3");
  restart(site, "cache-0");
  await live(site, 2);

  site.start("cache-3");
  await site.pass();

  expect(site.attention()).toBe("DataLost");
});

test.each([
  ["restarts", (site: ClusterSite) => restart(site, "cache-0", { data: site.server("cache-0").data })],
  [
    "saves a snapshot",
    (site: ClusterSite) =>
      Object.assign(site.server("cache-0"), { changes: 0, forkedFrom: { replid: "empty", offset: 0 } }),
  ],
])(
  "an empty master that has served for long still needs approval to be replaced after it %s",
  async (_what, then) => {
    const site = await formed();
    const disk = site.stop("cache-3");
    restart(site, "cache-0");
    await site.pass();
    site.elapse(70);
    site.write(site.server("cache-0"), "1-new");
    await site.pass();

    then(site);
    site.start("cache-3", disk);
    await site.pass();

    expect(site.commands).not.toContainEqual(expect.stringContaining("FAILOVER"));
    expect(pendingPlan(site)?.risks).toEqual([expect.stringContaining("has taken writes")]);
  },
);

test("a master that a reshard has emptied can restart and get slots again, with no report of a loss", async () => {
  const site = await formed({ appendOnly: false });
  function reshard(from: string, to: string) {
    const [source, target] = [site.server(from), site.server(to)];
    for (const server of site.servers.values()) server.owners.fill(target.id, 5);
    for (const key of source.data) if (key >= "5" && source.data.delete(key)) site.write(target, key);
  }
  site.stop("cache-5");
  reshard("cache-2", "cache-1");
  await live(site, 2);
  restart(site, "cache-2");
  await live(site, 2);

  reshard("cache-1", "cache-2");
  await site.pass();

  expect(site.findingCodes()).toEqual(["MemberNotRunning"]);
});

test("a master that has not heard of its successor is not introduced while that is away", async () => {
  const site = await formed();
  const disks = new Map(["cache-0", "cache-1", "cache-2"].map((name) => [name, site.stop(name)]));
  await live(site, 2);
  const successors = new Map(["cache-3", "cache-4", "cache-5"].map((name) => [name, site.stop(name)]));
  for (const [name, disk] of disks) site.start(name, disk);

  await live(site, 20);
  expect(site.takesWrites()).toBe(false);

  for (const [name, disk] of successors) site.start(name, disk);
  await live(site, 10);
  expectWhole(site);
});

test.each([
  ["no address", ""],
  ["another address", "10.9.9.9"],
])("a waiting replica that lists %s for its master stops dialling a stranger", async (_what, ip) => {
  const site = await formed();
  const [{ id }, replica] = [site.server("cache-1"), site.server("cache-4")];
  const keys = [...replica.data];
  site.stop("cache-1", "running");
  replica.upstream = site.server("cache-2").ip;
  replica.peers.get(id)!.ip = ip;

  await live(site, 8);

  expect([site.commands, [...replica.data]]).toEqual([[`cache-4 CLUSTER REPLICATE ${id}`], keys]);
  expect(keys).not.toEqual([]);
});
