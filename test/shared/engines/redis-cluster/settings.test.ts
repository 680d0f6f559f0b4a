import { expect, test } from "vitest";
import type { ClusterSite } from "../../../models/redis-cluster-site.ts";
import { approve, formed, live, pendingPlan } from "./cluster.ts";

/** Changes what every server says in CLUSTER NODES. */
async function rewriteNodes(site: ClusterSite, rewrite: (nodes: string) => string) {
  site.hooks.reply = (pod, words) => {
    if (words[1] !== "NODES") return undefined;
    const { value } = site.reply(site.server(pod), words) as { value: string };
    return { value: rewrite(value) };
  };
  await site.pass();
}

const forbidFailover = (site: ClusterSite, { id }: { id: string }) =>
  rewriteNodes(site, (nodes) => nodes.replace(new RegExp(`^${id} \\S+ \\S+`, "m"), "$&,nofailover"));

test("no master is moved to a replica with cluster-replica-no-failover", async () => {
  const site = await formed();
  await forbidFailover(site, site.server("cache-3"));
  site.kubernetes.setNode("cache-0", { cordoned: true });
  site.askForSwitchover("cache-3");

  await live(site, 2);

  expect([site.status().switchover?.message, site.commands]).toEqual([
    "cache-3 has cluster-replica-no-failover.",
    [],
  ]);
});

test("such a replica replaces a dead master only with approval", async () => {
  const site = await formed();
  await forbidFailover(site, site.server("cache-3"));

  site.stop("cache-0");
  await site.pass();
  expect([pendingPlan(site)?.risks, site.commands]).toEqual([
    [expect.stringContaining("cache-3 has cluster-replica-no-failover")],
    [],
  ]);

  approve(site);
  await site.pass();
  expect(site.masterOf(0)!.name).toBe("cache-3");
});

test.for([
  ["is promoted if it has as much", 0],
  ["waits for a person if it has less", 100],
] as const)("another replica beside it %s", async ([, behind]) => {
  const site = await formed({ count: 9, engine: { shards: 3 } });
  const [first, second] = site.replicasOf(site.server("cache-0"));
  await forbidFailover(site, first!);

  site.stop("cache-0");
  second!.offset -= behind;
  await site.pass();

  expect(site.commands).toEqual(behind === 0 ? [`${second!.name} CLUSTER FAILOVER FORCE`] : []);
});

test("servers that announce node ports are met at their pods' own ports", async () => {
  const site = await formed();
  const ports = new Set<string>();
  site.hooks.beforeSend = (_pod, batch) => {
    for (const words of batch) if (words[1] === "MEET") ports.add(words.slice(3).join());
  };
  await rewriteNodes(site, (nodes) =>
    nodes.replaceAll(/10\.0\.0\.(\d+):6379@16379/g, "192.168.0.$1:30001@31001"),
  );

  site.start("cache-3");
  await site.pass();

  expect([...ports]).toEqual(["6379,16379"]);
});
