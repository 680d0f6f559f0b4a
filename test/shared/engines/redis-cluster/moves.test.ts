import { expect, test } from "vitest";
import { consents } from "../../../../cli/switchover/run.ts";
import { switchoverCard } from "../../../../functions/api/pages/parts/switchover.ts";
import { redisCluster } from "../../../../shared/engines/redis-cluster/engine.ts";
import { lastReportOf } from "../../../../shared/inspect/diagnose/last-report.ts";
import { pods, statefulClusters } from "../../../../shared/kubernetes/resources.ts";
import type { ClusterSite } from "../../../models/redis-cluster-site.ts";
import { approve, expectWhole, formed, halfMigrate, live } from "./cluster.ts";

async function stall(site: ClusterSite) {
  await site.pass();
  site.elapse(60);
  await live(site, 1);
}

test("redis/redis 1616: a slot's move that has stopped for a minute is finished, with every key", async () => {
  const site = await formed();
  halfMigrate(site);
  await live(site, 2);
  expect([site.commands, site.findingCodes()]).toEqual([[], ["SlotOpen"]]);

  await stall(site);

  expect(site.masterOf(0)!.name).toBe("cache-1");
  expectWhole(site);
});

test("a move from which keys still leave is left to its mover", async () => {
  const site = await formed();
  halfMigrate(site);
  await site.pass();
  site.elapse(50);
  site.reply(site.server("cache-0"), ["MIGRATE", site.server("cache-1").ip, "KEYS", "0-b"]);
  await site.pass();
  site.elapse(50);

  await site.pass();

  expect(site.commands).toEqual([]);
});

test("a move that only the target knows of, and that took no key, is undone", async () => {
  const site = await formed();
  site.server("cache-1").importing = site.server("cache-0").id;

  await stall(site);

  expect(site.commands).toEqual(["cache-1 CLUSTER SETSLOT 0 STABLE"]);
  expectWhole(site);
});

test("a move whose target was replaced is finished on the successor", async () => {
  const site = await formed();
  halfMigrate(site);
  await site.pass();
  site.start("cache-1");
  await live(site, 8);

  await stall(site);

  expect(site.masterOf(0)!.name).toBe("cache-4");
  expectWhole(site);
});

test.each([[["cache-0"]], [["cache-0", "cache-1"]]])(
  "a move that is forgotten as %j fails over is finished once approved",
  async (names) => {
    const site = await formed();
    halfMigrate(site);
    await site.pass();
    for (const name of names) site.start(name);
    await live(site, 8);

    await stall(site);
    expect(site.findingCodes()).toEqual(["MigrationStalled", "ApprovalNeeded"]);
    approve(site);
    await live(site, 2);

    expectWhole(site);
  },
);

async function switchOver(site: ClusterSite, to?: string) {
  site.askForSwitchover(to);
  await live(site, 2);
  return site.status().switchover;
}

test("a switchover moves one shard's master to the replica that is named", async () => {
  const site = await formed();

  expect(await switchOver(site, "cache-4")).toMatchObject({ state: "Done", from: "cache-1", to: "cache-4" });
  expect([site.commands, site.findingCodes()]).toEqual([["cache-4 CLUSTER FAILOVER"], []]);
});

test("a switchover that names no replica is refused with the choices", async () => {
  expect(await switchOver(await formed())).toMatchObject({
    state: "Refused",
    message: expect.stringMatching(/cache-3, cache-4, cache-5/),
  });
});

test("a replica that Redis would not elect again yet is refused, until it would", async () => {
  const site = await formed();
  await switchOver(site, "cache-4");
  await switchOver(site, "cache-1");

  expect((await switchOver(site, "cache-4"))?.message).toContain("would not elect it again yet");
  site.elapse(60);
  expect((await switchOver(site, "cache-4"))?.state).toBe("Done");
});

function forgetRoleOf(site: ClusterSite, replica: string, masters: string[]) {
  for (const name of masters) site.server(name).peers.get(site.server(replica).id)!.follows = undefined;
}

test.each([
  ["its own master", ["cache-1"]],
  ["most masters", ["cache-0", "cache-2"]],
])("a replica is refused until %s would know it as one", async (_who, masters) => {
  const site = await formed();
  forgetRoleOf(site, "cache-4", masters);
  site.askForSwitchover("cache-4");

  await site.pass();

  expect([site.status().switchover?.message, site.commands]).toEqual([
    expect.stringContaining("not yet known as a replica"),
    [],
  ]);
});

test("while most masters have ended, a refusal says that the cluster is not whole", async () => {
  const site = await formed();
  for (const name of ["cache-0", "cache-2", "cache-3", "cache-5"]) site.stop(name);

  expect((await switchOver(site, "cache-4"))?.message).toContain("The cluster is not whole");
});

test("a cordoned master is moved as soon as its replica is known, with no event", async () => {
  const site = await formed();
  forgetRoleOf(site, "cache-4", ["cache-1"]);
  site.kubernetes.setNode("cache-1", { cordoned: true });

  expect([(await site.pass()).lookAgainMs, site.commands]).toEqual([2000, []]);

  site.elapse(2);
  await site.pass();
  expect(site.commands).toEqual(["cache-4 CLUSTER FAILOVER"]);
});

test("a switchover is not begun while the replica has no connection to most masters", async () => {
  const site = await formed();
  for (const name of ["cache-0", "cache-2"])
    site.server("cache-4").peers.get(site.server(name).id)!.disconnected = true;
  site.askForSwitchover("cache-4");

  await site.pass();

  expect([site.status().switchover?.error, site.commands]).toEqual([
    expect.stringContaining("has no connection"),
    [],
  ]);
});

test("a master is not made to hold its writes for a replica that applies nothing", async () => {
  const site = await formed();
  site.server("cache-1").offset += 100;
  site.askForSwitchover("cache-4");

  await site.pass();

  expect([site.status().switchover?.error, site.commands]).toEqual([
    expect.stringContaining("cache-4 lags behind its master"),
    [],
  ]);
});

test("a master with an open slot is not moved", async () => {
  const site = await formed();
  halfMigrate(site);

  expect((await switchOver(site, "cache-3"))?.message).toContain("is being moved");
});

test("masters leave a cordoned node and a terminating pod, one in each pass", async () => {
  const site = await formed();
  site.kubernetes.setNode("cache-0", { cordoned: true });
  site.kubernetes.put(pods, { metadata: { name: "cache-2", deletionTimestamp: "2026-01-01T00:01:00Z" } });

  await live(site, 2);

  expect(site.commands).toEqual(["cache-3 CLUSTER FAILOVER", "cache-5 CLUSTER FAILOVER"]);
});

test("the command and the dashboard ask which replica is to take over", async () => {
  const site = await formed();
  const [cluster] = site.kubernetes.all(statefulClusters);
  const visit = { caller: { role: "operator" }, now: new Date(site.now()).toISOString() };

  const card = String(await switchoverCard({ ...site.key, ...lastReportOf(cluster!) }, redisCluster, visit));

  expect(card).toMatch(/a shard&#39;s master.*value="cache-3"/s);
  expect(card).not.toContain("that Reknit chooses");
  await expect(consents(cluster!, { yes: true }, {})).rejects.toThrow("--to: cache-3, cache-4, cache-5");
});

test("a move that took no key is over once it is undone, although its source has failed over", async () => {
  const site = await formed();
  site.server("cache-1").importing = site.server("cache-0").id;
  await site.pass();
  const disk = site.stop("cache-0");
  await live(site, 2);
  site.start("cache-0", disk);

  await live(site, 70);

  expectWhole(site);
  expect(site.findingCodes()).toEqual([]);
});
