import { expect, test } from "vitest";
import { statefulClusters } from "../../../../shared/kubernetes/resources.ts";
import { lastPlan, lossesIn, pagesOverTime } from "../paging.ts";
import { blankServers, formedCluster, isReady, type Model, names } from "./clusters.ts";

const pagesEverRaised = ({ entries }: Model) =>
  entries
    .flatMap((entry) => (entry.kind === "plan" ? entry.plan.findings : []))
    .filter(({ severity }) => severity === "critical");

test("a restart of every server stops writes, and pages nobody", async () => {
  const ob = await formedCluster();
  expect(lastPlan(ob).writable).toBe(true);
  for (const name of names) ob.restartContainer(name);
  await ob.pass();
  expect(lastPlan(ob).writable).toBe(false);

  await ob.runPassesFor(60);
  expect([isReady(ob), pagesEverRaised(ob)]).toEqual([true, []]);
});

test.each<[string, (ob: Model) => unknown]>([
  [
    "ZoneNotInCluster",
    (ob) => {
      ob.runPod("ob-4", { agent: false });
      return ob.elapse(30);
    },
  ],
  [
    "QuorumLost",
    (ob) =>
      (ob.wire.rows = (_sql, rows) =>
        rows.map((row, index) => (index > 0 ? { ...row, status: "inactive" } : row))),
  ],
])("%s pages only if it lasts", async (code, harm) => {
  const ob = await formedCluster();
  await harm(ob);

  expect(await pagesOverTime(ob, (ms) => ob.elapse(ms / 1000))).toEqual({
    atOnce: [],
    later: expect.arrayContaining([code]),
  });
});

test("a cluster that someone else forms afresh is one loss", async () => {
  const ob = await formedCluster();
  for (const name of names) ob.runPod(name, { empty: true, agent: false });
  await ob.runPassesFor(60);
  expect(lossesIn(ob)).toEqual([]);

  const places = names.map((name, index) => ({ zone: `zone${index + 1}`, ip: ob.server(name).world.ip }));
  void ob.server("ob-1").observer.bootstrap(places, 600_000);
  await ob.runPassesFor(120);
  expect(lossesIn(ob)).toMatchObject([{ severity: "critical" }]);
});

test("a cluster whose servers are replaced one by one has lost nothing", async () => {
  const ob = await formedCluster();
  for (const name of names) {
    ob.runPod(name, { empty: true });
    await ob.runPassesFor(120);
  }

  expect([isReady(ob), lossesIn(ob)]).toEqual([true, []]);
});

test("a status that is lost during the bootstrap pages nobody, though the second one is refused", async () => {
  const ob = await blankServers();
  await ob.pass();
  await ob.elapse(5);
  ob.kubernetes.put(statefulClusters, { metadata: { name: "cache" }, status: null });
  await ob.runPassesFor(120, 1);

  expect([isReady(ob), pagesEverRaised(ob)]).toEqual([true, []]);
});
