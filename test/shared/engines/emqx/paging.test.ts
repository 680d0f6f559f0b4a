import { expect, test } from "vitest";
import { emqxSite, nodeOf } from "../../../models/emqx.ts";
import { lastPlan, pagesOverTime } from "../paging.ts";

async function serving() {
  const site = emqxSite();
  site.rollOut("a");
  await site.pass();
  return site;
}

test("clients can publish for as long as one core answers", async () => {
  const site = await serving();
  site.broker.intercept = (pod) => (pod === "a-0" ? { status: 503, body: "" } : undefined);
  await site.pass();
  expect(lastPlan(site).writable).toBe(true);

  site.broker.intercept = () => ({ status: 503, body: "" });
  await site.pass();
  expect(lastPlan(site).writable).toBe(false);
});

test("cores that stay split page though another does not answer", async () => {
  const site = emqxSite();
  site.rollOut("a", { replicas: 3 });
  site.broker.says = (pod, node) => ({ running: node === nodeOf(pod) });
  site.broker.intercept = (pod) => (pod === "a-2" ? { status: 503, body: "" } : undefined);

  expect(await pagesOverTime(site)).toEqual({ atOnce: [], later: ["ClusterSplit"] });
});
