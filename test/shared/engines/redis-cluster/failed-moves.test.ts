import { expect, test } from "vitest";
import type { ClusterSite } from "../../../models/redis-cluster-site.ts";
import { formed, live } from "./cluster.ts";

function drain(site: ClusterSite, masters: string[], refusing: { name: string }[]) {
  for (const node of masters) site.kubernetes.setNode(node, { cordoned: true });
  site.hooks.reply = (pod, [, verb]) =>
    verb === "FAILOVER" && refusing.some(({ name }) => name === pod) ? { error: "ERR no" } : undefined;
}

test("after a failed move ahead of a drain, the shard's other replica is tried", async () => {
  const site = await formed({ count: 9, engine: { shards: 3 } });
  const [first, second] = site.replicasOf(site.server("cache-0"));
  drain(site, ["cache-0"], [first!]);

  await live(site, 2);

  expect(site.commands).toEqual([first, second].map((each) => `${each!.name} CLUSTER FAILOVER`));
});

test.for([6, 9])("of %i pods, a master that cannot be moved keeps no other on its node", async (count) => {
  const site = await formed({ count, engine: { shards: 3 } });
  drain(site, ["cache-0", "cache-2"], site.replicasOf(site.server("cache-0")));

  await live(site, 2);

  expect(site.server("cache-2").follows).toBeDefined();
});

test("moves that keep failing are tried ever less often, although their targets take turns", async () => {
  const site = await formed();
  drain(site, ["cache-0", "cache-2"], [site.server("cache-3"), site.server("cache-5")]);

  await live(site, 60);

  expect(new Set(site.commands).size).toBe(2);
  expect(site.commands.length).toBeLessThan(12);
});

test("a switchover is done although the old master then ends", async () => {
  const site = await formed();
  site.askForSwitchover("cache-4");
  await site.pass();

  site.stop("cache-1");
  await site.pass();

  expect(site.status().switchover).toMatchObject({ state: "Done", to: "cache-4" });
});
