import { expect, test } from "vitest";
import { claims, pods } from "../../../../shared/kubernetes/resources.ts";
import { storePassword } from "../../../conformance/fixture.ts";
import { type ClusterSite, clusterSite } from "../../../models/redis-cluster-site.ts";
import { approve, expectWhole, formed, live, pendingPlan } from "./cluster.ts";

const verbs = (site: ClusterSite) => [
  ...new Set(site.commands.map((command) => command.split(" ")[2] ?? "FLUSHALL")),
];

function replaceAll(site: ClusterSite, kept: (disk: ReturnType<ClusterSite["stop"]>) => object) {
  const disks = site.names.map((name) => kept(site.stop(name)));
  site.names.forEach((name, index) => site.start(name, disks[index]));
}

test.each([
  ["in pairs", (pod: string) => `node-${Math.floor(Number(pod.at(-1)) / 2)}`],
  ["in turn", (pod: string) => `node-${Number(pod.at(-1)) % 3}`],
])(
  "forms a cluster whose masters are apart, and away from their replicas, from pods placed %s",
  async (_how, nodeOf) => {
    const site = await formed({ nodeOf });

    const masters = [...site.servers.values()].filter(({ follows }) => !follows);
    expect(new Set(masters.map(({ name }) => nodeOf(name))).size).toBe(3);
    expect(
      masters.filter((master) => nodeOf(site.replicasOf(master)[0]!.name) === nodeOf(master.name)),
    ).toEqual([]);
    expectWhole(site);
  },
);

test("forms as many shards as the spec says, and makes every other pod a replica", async () => {
  const site = await formed({ engine: { shards: 2 } });

  expect([...site.servers.values()].map((server) => site.replicasOf(server).length)).toEqual([
    2, 2, 0, 0, 0, 0,
  ]);
});

test("finishes forming after a pass that died with one master's slots handed out", async () => {
  const site = clusterSite();
  site.hooks.beforeSend = (pod, [[, verb] = []]) => {
    if (pod === "cache-1" && verb === "ADDSLOTS") throw new Error("killed");
  };
  await site.pass();
  site.hooks.beforeSend = undefined;

  await live(site, 10);

  expectWhole(site, []);
});

test.each([
  ["a pod is missing", {}, (site: ClusterSite) => site.stop("cache-5")],
  [
    "a volume of an earlier pod exists",
    {},
    (site: ClusterSite) => site.kubernetes.put(claims, { metadata: { name: "data-cache-6" } }),
  ],
  ["the spec has more shards than pods", { engine: { shards: 7 } }, () => {}],
  ["its chart is about to", { labels: { "app.kubernetes.io/name": "redis-cluster" } }, () => {}],
])("forms nothing while %s", async (_why, options, prepare) => {
  const site = clusterSite(options);
  prepare(site);

  await site.pass();

  expect([site.commands, site.findingCodes()[0]]).toEqual([[], "WaitingToForm"]);
});

test("a cluster that had keys and comes back blank pages, and is formed again only with approval", async () => {
  const site = await formed({ volumes: false });
  replaceAll(site, () => ({}));

  await live(site, 2);
  expect([site.commands, site.attention()]).toEqual([[], "DataLost"]);
  approve(site);
  await live(site, 10);

  expectWhole(site, []);
});

test("redis/redis 15136 and OT redis-operator 1069: servers at new addresses are introduced, and nothing is reset", async () => {
  const site = await formed();
  replaceAll(site, (disk) => disk);

  await live(site, 8);

  expect(verbs(site)).toEqual(["MEET"]);
  expectWhole(site);
});

test("an address that has gone to another cluster's pod since the plan is not met", async () => {
  const site = await formed();
  replaceAll(site, (disk) => disk);
  let reads = 0;
  site.hooks.beforeSend = (pod) => {
    if (pod === "cache-0" && ++reads === 2) site.stop("cache-5");
  };

  await site.pass();

  expect(site.commands).toEqual([]);
});

test("OT redis-operator 1692: a replica that dials its master's old address is pointed at the new one", async () => {
  const site = await formed();
  Object.assign(site.server("cache-4"), { upstream: "10.9.9.9", source: undefined });

  await live(site, 2);

  expect(site.commands).toEqual([`cache-4 CLUSTER REPLICATE ${site.server("cache-1").id}`]);
  expectWhole(site);
});

test.each([
  ["bitnami/charts 8908: a replica", "cache-3", "cache-0"],
  ["OT redis-operator 1251: a master", "cache-0", "cache-3"],
])(
  "%s that returns blank joins its old shard as a replica, and its old id is forgotten everywhere",
  async (_what, name, master) => {
    const site = await formed({ volumes: false });
    const { id } = site.server(name);
    site.start(name);

    await live(site, 10);

    expect(site.server(name).follows).toBe(site.server(master).id);
    expect([...site.servers.values()].filter(({ peers }) => peers.has(id))).toEqual([]);
    expectWhole(site);
  },
);

test("a pod that is replaced while the cluster is formed still becomes a replica", async () => {
  const site = clusterSite();
  await site.pass();
  site.stop("cache-4");
  await live(site, 2);
  site.start("cache-4");

  await live(site, 8);

  expectWhole(site, []);
});

test("an id is not forgotten while its pod may bring it back", async () => {
  const site = await formed();
  site.stop("cache-3");
  site.elapse(60);

  await site.pass();

  expect(site.commands).toEqual([]);
});

test("a pod that is added to a whole cluster is left for a reshard, and the cluster stays ready", async () => {
  const site = await formed();
  site.scale(7);
  site.start("cache-6");

  await site.pass();

  expect([site.commands, site.findingCodes(), site.status().concerns?.[0]?.ready]).toEqual([
    [],
    ["ServerUnused"],
    true,
  ]);
});

test("OT redis-operator 1797: servers that all return with keys and no peers are reported, and keep every copy", async () => {
  const site = await formed();
  replaceAll(site, ({ data }) => ({ data }));

  await site.pass();
  site.elapse(120);
  await site.pass();

  expect([site.commands, pendingPlan(site), site.status().findings]).toMatchObject([
    [],
    undefined,
    expect.arrayContaining([expect.objectContaining({ code: "KeysOutsideCluster", severity: "critical" })]),
  ]);
});

test("one server that returns with keys and no id is emptied only with approval", async () => {
  const site = await formed();
  site.start("cache-3", { data: site.stop("cache-3").data });

  await site.pass();
  expect(verbs(site)).toEqual(["FORGET"]);
  approve(site);
  await live(site, 10);

  expectWhole(site);
});

test("a selector that matches two clusters changes nothing", async () => {
  const site = await formed();
  const isFirst = (id?: string) => [site.server("cache-0").id, site.server("cache-3").id].includes(id!);
  for (const server of site.servers.values()) {
    for (const id of server.peers.keys()) if (isFirst(id) !== isFirst(server.id)) server.peers.delete(id);
    server.owners = server.owners.map((id) => (isFirst(id) === isFirst(server.id) ? id : undefined));
  }

  await site.pass();

  expect([site.commands, site.findingCodes()]).toEqual([[], ["SeveralClusters"]]);
});

test("a selector that misses a master says so, and replaces nothing", async () => {
  const site = await formed();
  site.kubernetes.put(pods, { metadata: { name: "cache-2", labels: { app: "other" } } });

  await site.pass();

  expect([site.commands, site.findingCodes()]).toEqual([[], expect.arrayContaining(["ShardDown"])]);
});

test("a wrong password is reported, and changes nothing", async () => {
  const site = clusterSite();
  site.edit({ redisCluster: { nodes: { credentials: storePassword(site) } } });
  site.hooks.password = "another";

  await site.pass();

  expect([site.commands, new Set(site.findingCodes())]).toEqual([[], new Set(["AccessDenied"])]);
});
