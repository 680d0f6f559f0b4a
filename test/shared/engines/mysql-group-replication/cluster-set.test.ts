import { expect, test } from "vitest";
import { all, healthySite, type Site } from "./site.ts";

async function clusterSet() {
  const site = await healthySite();
  for (const pod of all) Object.assign(site.db.at(pod), { shellManaged: true, inClusterSet: true });
  await site.pass();
  return site;
}

test.each([
  ["a total outage", (site: Site) => site.db.kill(...all)],
  ["a lost majority", (site: Site) => site.db.kill("db-0", "db-1")],
  ["a hang", (site: Site) => [site.db.jam("db-0", true), site.db.kill("db-1")]],
  ["a split", (site: Site) => [site.db.restart("db-0"), site.db.regroup(["db-0"])]],
  ["the loss of every volume", (site: Site) => all.map((pod) => site.db.wipe(pod))],
])("in a ClusterSet, no plan is offered for %s", async (_fault, fault) => {
  const site = await clusterSet();
  site.keepDataOf("db-0");
  fault(site);

  await site.pagesIn(70, 10);

  expect([site.sent(), site.pendingSteps()]).toEqual([[], []]);
  expect(site.message("InClusterSet")).toContain("MySQL Shell");
});

test("a ClusterSet's member is rejoined to a group that has its majority", async () => {
  const site = await clusterSet();
  site.db.restart("db-0");

  await site.run(7);

  expect([site.db.groups(), site.findingCodes()]).toEqual([[all], []]);
});
