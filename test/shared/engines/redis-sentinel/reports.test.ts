import { expect, test } from "vitest";
import { pods } from "../../../../shared/kubernetes/resources.ts";
import { type RedisSite, sentinelNames } from "../../../models/redis-site.ts";
import {
  act,
  approve,
  blankSentinels,
  expectWhole,
  finding,
  formed,
  heal,
  keys,
  standalone,
  state,
  unschedulable,
} from "./cluster.ts";

/** Gives a dead pod's IP to a Redis of another cluster, in another namespace. */
function reuseIp(site: RedisSite, name: string) {
  const { ip } = site.hosts.get(name)!;
  site.stop(name);
  site.start("other", { ...standalone, data: new Set(["foreign"]) }, ip);
  site.kubernetes.remove(pods, "other");
  site.kubernetes.put(pods, {
    metadata: { name: "other", namespace: "billing" },
    status: { phase: "Running", podIP: ip },
  });
}

test("spotahome/redis-operator#535: sentinels are configured although a pod is not Running", async () => {
  const site = await formed();
  blankSentinels(site);
  site.stop("redis-1", unschedulable);
  site.stop("redis-2", unschedulable);

  expect(await act(site)).toEqual(sentinelNames.map((name) => `monitor ${name}`));
});

test("spotahome/redis-operator#550: another cluster's pod at a replica's old IP is flagged and never commanded", async () => {
  const site = await formed();
  reuseIp(site, "redis-2");
  site.start("sentinel-a");

  expect(await act(site)).toEqual(["reset sentinel-b", "reset sentinel-c", "monitor sentinel-a"]);
  expect(finding(site, "ForeignMember")?.severity).toBe("critical");
});

test("spotahome/redis-operator#550: nothing is promoted when another cluster's pod has the master's old IP", async () => {
  const site = await formed();
  reuseIp(site, "redis-0");

  expect([await act(site), state(site)]).toEqual([[], "ForeignMaster"]);
});

test("spotahome/redis-operator#550: a dead replica's IP is pruned before it can be reused", async () => {
  const site = await formed();
  const dead = site.endpoint("redis-2");
  site.start("redis-2");

  await heal(site);

  expect(sentinelNames.filter((name) => site.group(name).replicas.has(dead))).toEqual([]);
});

test("OT-CONTAINER-KIT/redis-operator#1429: recreated sentinel pods are configured", async () => {
  const site = await formed();
  blankSentinels(site);
  for (const name of sentinelNames) site.group(name).master = "0.0.0.0:6379";

  expect(await act(site)).toEqual(sentinelNames.map((name) => `monitor ${name}`));
  expectWhole(site, "redis-0");
});

test("OT-CONTAINER-KIT/redis-operator#1779, #1781: replicas and sentinels leave the master's former IP", async () => {
  const site = await formed({ volumes: true });
  const { data, replid, offset } = site.redis("redis-0");
  site.start("redis-0", { ...standalone, data, offset, forkedFrom: { replid, offset: offset + 1 } });

  await act(site);
  site.settle();

  expectWhole(site, "redis-0");
  expect(site.redis("redis-1").linked).toBe(true);
});

test("OT-CONTAINER-KIT/redis-operator#1158: a returning old master does not overwrite later writes", async () => {
  const site = await formed({ volumes: true });
  site.stop("redis-0");
  site.network.failOver(site.group("sentinel-a"));
  site.write("redis-1", "later");
  site.start("redis-0", { ...standalone, data: new Set(keys), offset: 99_999 });

  await heal(site);
  expect(site.masters()).toEqual(["redis-1"]);
  approve(site);
  await heal(site);

  expectWhole(site, "redis-1", [...keys, "later"]);
});

test("apecloud/kubeblocks#10753: a master that returns without its volume empties no replica", async () => {
  const site = await formed();
  site.restart("redis-0", standalone);

  await act(site);
  await heal(site);

  expect(site.commands.slice(0, 2)).toEqual([
    "redis-0 REPLICAOF 127.0.0.1 6379",
    "redis-0 CLIENT KILL TYPE replica",
  ]);
  expectWhole(site, "redis-1");
});

test("bitnami/charts#36304: sentinels in TILT are reported with the DNS cause, and hold up no failover", async () => {
  const site = await formed();
  site.stop("redis-0");
  for (const name of sentinelNames) site.sentinel(name).tilt = true;

  await heal(site);

  expectWhole(site, "redis-1");
  expect(finding(site, "SentinelTilted")?.message).toContain("DNS");
});

test("littlered-operator/littlered#11: dead entries are not reset while the master is dead", async () => {
  const site = await formed();
  for (const name of sentinelNames) site.group(name).peers.add("10.9.9.9:26379");
  site.setNode("redis-0", false);
  site.stop("redis-0");

  await heal(site);

  expect([state(site), site.commands]).toEqual(["FailingOver", []]);
});
