import { expect, test } from "vitest";
import { claims, pods } from "../../../../shared/kubernetes/resources.ts";
import type { ClusterSite } from "../../../models/redis-cluster-site.ts";
import {
  approve,
  expectWhole,
  formed,
  keys,
  live,
  pendingPlan,
  restart,
  served,
  snapshotOf,
} from "./cluster.ts";

const failovers = (site: ClusterSite) => site.commands.filter((command) => command.includes("FAILOVER"));

test("a master that restarts empty with its id is replaced before it empties its replica", async () => {
  const site = await formed({ volumes: false });
  restart(site, "cache-0");

  await live(site, 8);

  expect(failovers(site)).toEqual(["cache-3 CLUSTER FAILOVER TAKEOVER"]);
  expectWhole(site);
  expect(site.findingCodes()).toEqual([]);
});

test("the few writes that an empty master took are given up for the shard's data, and reported", async () => {
  const site = await formed({ volumes: false });
  restart(site, "cache-0");
  site.elapse(3);
  site.write(site.server("cache-0"), "1-stray");

  await live(site, 8);

  expectWhole(site);
  expect(site.findingCodes()).toEqual(["WritesLost"]);
});

test("an empty master that has served for long is replaced only with approval", async () => {
  const site = await formed({ volumes: false });
  site.cuts.add("cache-3");
  restart(site, "cache-0");
  site.elapse(70);
  site.write(site.server("cache-0"), "1-new");

  await site.pass();

  expect([failovers(site), pendingPlan(site)?.risks]).toEqual([
    [],
    [expect.stringContaining("has taken writes")],
  ]);
});

test("a master that restarts from an old snapshot is replaced, and one that restarts from its append-only file is not", async () => {
  const stale = await formed({ appendOnly: false });
  const snapshot = snapshotOf(stale, "cache-0");
  stale.write(stale.server("cache-0"), "1-later");
  restart(stale, "cache-0", snapshot);
  await live(stale, 8);
  expectWhole(stale, [...keys, "1-later"]);

  const intact = await formed();
  restart(intact, "cache-0", { data: intact.server("cache-0").data });
  await live(intact, 8);
  expect([failovers(intact), intact.findingCodes()]).toEqual([[], []]);
});

test("a master that was emptied on purpose is not replaced by a replica that returns with the old keys", async () => {
  const site = await formed();
  const disk = site.stop("cache-3");
  site.server("cache-0").data.clear();
  site.start("cache-3", disk);

  await live(site, 8);

  expect([failovers(site), site.findingCodes()]).toEqual([[], []]);
});

test("an empty master whose replica is away is reported, and saved when that returns", async () => {
  const site = await formed();
  const disk = site.stop("cache-3");
  restart(site, "cache-0");
  await site.pass();
  expect(site.findingCodes()).toEqual(["MasterCameBackEmpty", "MemberNotRunning"]);

  site.start("cache-3", disk);
  await live(site, 8);

  expectWhole(site);
});

test("a replica that the empty master has already overwritten is a loss, and pages", async () => {
  const site = await formed({ volumes: false });
  restart(site, "cache-0");
  site.elapse(7);

  await site.pass();

  expect(site.attention()).toBe("DataLost");
});

test("a blank master at the old address is replaced with no vote, since Redis never fails it", async () => {
  const site = await formed();
  restart(site, "cache-0", { config: undefined });
  site.elapse(1);

  await live(site, 9);

  expect(failovers(site)).toEqual(["cache-3 CLUSTER FAILOVER TAKEOVER"]);
  expectWhole(site);
});

test.each(["gone", "ended"] as const)(
  "a master whose container is %s is replaced in the first pass",
  async (shown) => {
    const site = await formed({ appendOnly: false });
    site.stop("cache-1", shown);

    await site.pass();

    expect([site.commands, site.takesWrites(), served(site)]).toEqual([
      ["cache-4 CLUSTER FAILOVER FORCE"],
      true,
      keys,
    ]);
  },
);

test("a replica that the masters do not yet know as one takes over with no vote", async () => {
  const site = await formed();
  site.stop("cache-1");
  site.server("cache-0").peers.get(site.server("cache-4").id)!.follows = undefined;

  await site.pass();

  expect([failovers(site), site.takesWrites()]).toEqual([["cache-4 CLUSTER FAILOVER TAKEOVER"], true]);
});

test("a master that only does not answer is left to Redis's election", async () => {
  const site = await formed();
  site.stop("cache-1", "running");

  await site.pass();
  expect(site.findingCodes()).toEqual(["ShardDown", "MemberUnreachable"]);
  site.elapse(20);
  await site.pass();

  expect([site.commands, site.takesWrites(), site.findingCodes()]).toEqual([[], true, ["MemberUnreachable"]]);
});

test("a master that was force-deleted from a silent node may still run, and is not replaced", async () => {
  const site = await formed();
  site.kubernetes.setNode("cache-1", { ready: false });
  site.stop("cache-1");

  await site.pass();

  expect(site.commands).toEqual([]);
});

test("a dead master's replica that had fallen behind is not promoted while the volume can come back", async () => {
  const site = await formed();
  site.cuts.add("cache-0 cache-3");
  site.write(site.server("cache-0"), "1-only");
  site.elapse(1);
  const disk = site.stop("cache-0");
  site.cuts.clear();

  await site.pass();
  expect([site.commands, pendingPlan(site)?.risks]).toEqual([
    [],
    [expect.stringContaining("not known to have kept up")],
  ]);
  site.start("cache-0", disk);
  await live(site, 8);

  expectWhole(site, [...keys, "1-only"]);
});

test("a master that starts again between the plan and its command is not replaced", async () => {
  const site = await formed();
  const disk = site.stop("cache-0");
  let reads = 0;
  site.hooks.beforeSend = (pod, [[name] = []]) => {
    if (pod === "cache-3" && name === "INFO" && ++reads === 2) site.start("cache-0", disk);
  };

  await site.pass();

  expect(failovers(site)).toEqual([]);
});

test("two of three masters that are silent are only reported, and are taken over once their nodes are proven dead", async () => {
  const site = await formed();
  const dead = ["cache-0", "cache-1"];
  for (const name of dead) site.stop(name, "running");
  for (const name of dead) site.kubernetes.setNode(name, { ready: false });
  await site.pass();
  site.elapse(125);
  await site.pass();
  expect([site.commands, site.takesWrites(), site.attention()]).toEqual([
    [],
    false,
    expect.stringMatching(/ShardDown|WritesDown/),
  ]);

  for (const name of dead) site.kubernetes.setNode(name, { taints: ["node.kubernetes.io/out-of-service"] });
  await live(site, 1);

  expect(failovers(site)).toEqual(["cache-3 CLUSTER FAILOVER TAKEOVER", "cache-4 CLUSTER FAILOVER TAKEOVER"]);
  expect([site.takesWrites(), served(site)]).toEqual([true, keys]);
});

test("a replica that is cut off from the other servers takes nothing over", async () => {
  const site = await formed();
  site.cuts.add("cache-3");
  for (const name of ["cache-0", "cache-1"]) site.stop(name);

  await site.pass();

  expect(failovers(site)).toEqual(["cache-4 CLUSTER FAILOVER TAKEOVER"]);
});

test("a replica that Redis elects after it has copied from a blank server is a loss, and pages", async () => {
  const site = await formed();
  restart(site, "cache-0", { config: undefined });
  site.elapse(7);
  site.reply(site.server("cache-3"), ["CLUSTER", "FAILOVER", "TAKEOVER"]);

  await site.pass();

  expect(site.attention()).toBe("DataLost");
});

test("a replica that is the only server left takes nothing over", async () => {
  const site = await formed();
  for (const name of site.names.slice(0, -1)) site.stop(name);

  await site.pass();

  expect(site.commands).toEqual([]);
});

test("a replica that Redis has lent to a dead master's shard is not promoted with its old shard's keys", async () => {
  const site = await formed({ count: 7 });
  site.reply(site.server("cache-6"), ["CLUSTER", "REPLICATE", site.server("cache-2").id]);
  for (const name of ["cache-2", "cache-5"]) site.stop(name);

  await site.pass();

  expect([site.commands, pendingPlan(site)]).toEqual([[], undefined]);
  site.elapse(20);
  await site.pass();
  expect(site.attention(), "once Redis has elected it").toBe("DataLost");
});

test("no replica is promoted while its own pod terminates", async () => {
  const site = await formed();
  site.kubernetes.put(pods, { metadata: { name: "cache-3", deletionTimestamp: "2026-01-01T00:01:00Z" } });
  site.stop("cache-0");

  await site.pass();

  expect(site.commands).toEqual([]);
});

test("a master that Redis replaced while it was cut off has its last writes reported", async () => {
  const site = await formed();
  site.cuts.add("cache-0");
  site.write(site.server("cache-0"), "1-stranded");
  site.elapse(20);
  site.cuts.clear();
  site.elapse(8);

  await site.pass();

  expect(site.findingCodes()).toEqual(["WritesLost"]);
});

test("PayU/redis-operator 131: a shard that is gone with its volumes is served again only with approval", async () => {
  const site = await formed();
  for (const name of ["cache-2", "cache-5"]) site.start(name);

  await live(site, 3);
  expect([site.attention(), site.commands.filter((command) => !command.includes("MEET"))]).toEqual([
    "DataLost",
    [],
  ]);
  approve(site);
  await live(site, 10);

  expectWhole(
    site,
    keys.filter((key) => key < "5"),
  );
});

test("a shard that was scaled away is only reported while its claims exist", async () => {
  const site = await formed({ count: 3 });
  site.scale(2);
  site.stop("cache-2");

  await site.pass();
  expect([pendingPlan(site), site.status().findings]).toMatchObject([
    undefined,
    [{ code: "ShardDown", message: expect.stringMatching(/cache-2/) }],
  ]);
  site.kubernetes.remove(claims, "data-cache-2");
  await site.pass();

  expect([site.commands, pendingPlan(site)?.risks]).toEqual([[], [expect.stringContaining("no keys")]]);
});

test("a slot with no owner goes back to its neighbour's master, with its keys, once approved", async () => {
  const site = await formed();
  for (const server of site.servers.values()) server.owners[0] = undefined;

  await site.pass();
  expect([site.commands, site.findingCodes()]).toEqual([[], ["SlotsLost", "ApprovalNeeded"]]);
  approve(site);
  await live(site, 2);

  expectWhole(site);
});

test("a replica that copied from its empty master, and took over before Reknit looked, is a loss", async () => {
  const site = await formed({ volumes: false });
  restart(site, "cache-0");
  site.elapse(7);
  site.reply(site.server("cache-3"), ["CLUSTER", "FAILOVER"]);

  await site.pass();

  expect(site.attention()).toBe("DataLost");
});
