import { expect, test } from "vitest";
import { claims, pods, statefulSets } from "../../../../shared/kubernetes/resources.ts";
import { pageAfterMs } from "../../../../shared/model/plan.ts";
import { healthyRing } from "../../../models/cassandra.ts";
import { lastPlan, lossesIn, pagesOverTime } from "../paging.ts";

const names = ["a-0", "a-1", "b-0"];

test("clients can write for as long as most nodes answer from within the ring", async () => {
  const site = await healthyRing();
  const writable: unknown[] = [];
  for (const name of names) {
    site.cql.delete(name);
    await site.pass();
    writable.push(lastPlan(site).writable);
  }

  expect(writable).toEqual([true, false, false]);
});

test("one node that stays down pages nobody, and most of them do", async () => {
  const site = await healthyRing();
  site.cql.delete("a-1");
  expect(await pagesOverTime(site)).toEqual({ atOnce: [], later: [] });

  site.cql.delete("b-0");
  expect(await pagesOverTime(site)).toEqual({ atOnce: [], later: ["WritesDown"] });
  expect(site.finding("MostNodesDown")?.message).toContain("dc1");
});

test("a large pool that has yet to join is not counted as down", async () => {
  const site = await healthyRing();
  site.pool("c", 6, { state: "unready" });

  expect(await pagesOverTime(site)).toEqual({ atOnce: [], later: [] });
});

test("a split ring pages only once gossip has had two minutes", async () => {
  const site = await healthyRing();
  site.ring("a-0", "a-1");
  site.ring("b-0");
  await site.pass();
  site.advance(pageAfterMs - 1);
  await site.pass();
  expect(site.finding("SplitRing")?.severity).toBe("warning");

  site.advance(1);
  await site.pass();
  expect(site.finding("SplitRing")?.severity).toBe("critical");
});

test("a split ring pages during a rollout that is stuck", async () => {
  const site = await healthyRing();
  const status = { currentRevision: "1", updateRevision: "2" };
  site.kubernetes.put(statefulSets, { metadata: { name: "a" }, status });
  site.pod("a-1", { state: "unready" });
  site.ring("a-0", "a-1");
  site.ring("b-0");

  expect(await pagesOverTime(site)).toEqual({ atOnce: [], later: ["SplitRing"] });
});

test("an empty pod that starts ahead of those with data does not page at once", async () => {
  const site = await healthyRing();
  site.cql.clear();
  for (const name of names) site.kubernetes.remove(pods, name);
  site.kubernetes.remove(claims, "data-a-0");
  site.pod("a-0", { state: "unready" });

  expect(await pagesOverTime(site)).toEqual({ atOnce: [], later: expect.arrayContaining(["NoSeed"]) });
});

test("a ring that starts again with none of its nodes is one loss", async () => {
  const site = await healthyRing();
  site.cql.clear();
  site.ring("a-0");
  await site.pass();
  expect(lossesIn(site)).toEqual([]);

  site.ring(...names);
  await site.settle();
  expect(lossesIn(site)).toMatchObject([{ severity: "critical" }]);
});

test("a ring whose nodes are replaced one by one has lost nothing", async () => {
  const site = await healthyRing();
  for (const name of names) {
    site.cql.delete(name);
    site.ring(...names);
    await site.pass();
  }

  expect(lossesIn(site)).toEqual([]);
});

test("a partition that leaves no majority stops writes and pages, though every node answers", async () => {
  const site = await healthyRing();
  site.gossip(60, ["a-0"], ["a-1"], ["b-0"]);
  const { atOnce, later } = await pagesOverTime(site);
  expect([atOnce, later.toSorted()]).toEqual([[], ["RingPartitioned", "WritesDown"]]);

  site.gossip(1, names);
  await site.pass();
  expect([lastPlan(site).state, lastPlan(site).writable]).toEqual(["Healthy", true]);
});

test.each([
  ["has run all along", {}],
  ["has restarted since", { generation: 2, heartbeat: 0 }],
])("a node that is cut off and %s pages, while the others take writes", async (_, restart) => {
  const site = await healthyRing();
  site.gossip(1000, names);
  Object.assign(site.cql.get("b-0")!.self, restart);
  site.gossip(60, ["a-0", "a-1"], ["b-0"]);

  expect(await pagesOverTime(site)).toEqual({ atOnce: [], later: ["RingPartitioned"] });
  expect(site.finding("RingPartitioned")?.message).toContain("a-0, a-1 no longer hear from b-0");
});

test("gossip that is a few seconds behind is no partition", async () => {
  const site = await healthyRing();
  site.gossip(10, ["a-0"], ["a-1"], ["b-0"]);
  await site.pass();

  expect([lastPlan(site).state, lastPlan(site).writable]).toEqual(["Healthy", true]);
});

test.each(["absent", "refused"] as const)("a gossip table that is %s pages nobody", async (gossipInfo) => {
  const site = await healthyRing();
  for (const state of site.cql.values()) state.gossipInfo = gossipInfo;

  expect(await pagesOverTime(site)).toEqual({ atOnce: [], later: [] });
  expect([lastPlan(site).state, lastPlan(site).writable]).toEqual(["Healthy", true]);
  expect(site.finding("PartitionsUnchecked")?.severity).toBe("info");
});
