import { describe, expect, test } from "vitest";
import { TimedOut } from "../../../../shared/base/errors.ts";
import { parseRedis, redisQuestions } from "../../../../shared/engines/redis-sentinel/replies.ts";
import { pods, statefulSets } from "../../../../shared/kubernetes/resources.ts";
import { redisNames, type RedisSite, redisSite, sentinelNames } from "../../../models/redis-site.ts";
import { redisReply } from "../../../models/redis.ts";
import {
  act,
  expectWhole,
  finding,
  formed,
  heal,
  keys,
  pages,
  snapshotOf,
  standalone,
  terminate,
  unschedulable,
} from "./cluster.ts";

/** Consumers take every job from the queue. */
function drain(site: RedisSite) {
  site.write("redis-0", "job");
  site.redis("redis-0").data.clear();
  site.settle();
}

describe("a cluster with no key left", () => {
  test("keeps the master that Sentinel has promoted", async () => {
    const site = await formed({ volumes: true });
    drain(site);
    site.setNode("redis-0", false);
    site.stop("redis-0");
    site.network.failOver(site.group("sentinel-a"));

    await heal(site);

    expect(site.masters()).toEqual(["redis-1"]);
  });

  test("does not go back to a replica's older file, whose keys were deleted since", async () => {
    const site = await formed({ volumes: true });
    const saved = snapshotOf(site, "redis-2");
    site.stop("redis-2");
    drain(site);
    await heal(site);
    site.restart("redis-0");
    site.start("redis-2", saved.replica);

    await heal(site);

    expectWhole(site, "redis-1", []);
    expect(site.findingCodes()).toEqual([]);
  });
});

describe("a master that only Reknit can reach", () => {
  async function offTheNetwork() {
    const site = await formed();
    site.write("redis-0", "last");
    site.network.isUp = (endpoint) => endpoint !== site.endpoint("redis-0");
    for (const name of ["redis-1", "redis-2"])
      Object.assign(site.redis(name), { linked: false, linkLostAt: site.now() });
    return site;
  }

  test("is left to Sentinel's election", async () => {
    const site = await offTheNetwork();
    site.group("sentinel-a").failoverState = "wait_start";

    expect(await act(site)).toEqual([]);
  });

  test("pages if that never comes", async () => {
    const site = await offTheNetwork();

    await act(site);
    site.advance(120_000);
    await act(site);

    expect(pages(site)).toContain("WritesDown");
  });
});

test("a replica whose full sync was cut short is not promoted over the master's volume", async () => {
  const site = await formed({ volumes: true });
  const saved = snapshotOf(site, "redis-1");
  site.stop("redis-2");
  site.write("redis-0", "later");
  await heal(site);
  site.start("redis-1", { ...saved.replica, upstream: site.endpoint("redis-0"), hasReplicated: true });
  site.stop("redis-0");

  expect(await act(site)).not.toContain("promote redis-1");
});

test("a master that restarts from its own file serves on while its replicas' nodes are down", async () => {
  const site = await formed({ volumes: true });
  site.restart("redis-0", snapshotOf(site, "redis-0").master);
  for (const name of ["redis-1", "redis-2"]) site.hosts.get(name)!.fault = new TimedOut("late");

  expect(await act(site)).toEqual([]);
});

test("a pod that has never run holds up no failover", async () => {
  const site = await formed({ volumes: true });
  site.kubernetes.put(statefulSets, { metadata: { name: "redis" }, spec: { replicas: 4 } });
  site.stop("redis-3", unschedulable);
  site.stop("redis-0");

  expect(await act(site)).toContain("promote redis-1");
});

describe("a chart that fails over as the master's pod terminates", () => {
  async function replaced(...late: string[]) {
    const site = await formed();
    terminate(site, "redis-0");
    site.network.failOver(site.group("sentinel-a"));
    site.write("redis-0", ...late);
    site.redis("redis-0").offset += 200;
    return site;
  }

  test("has that master cut off, and what it took reported", async () => {
    const site = await replaced("late");

    expect(await act(site)).toContain("fence redis-0");
    expect(finding(site, "WritesLost")?.message).toContain("1 keys more");
  });

  test("causes no report if the master took nothing", async () => {
    const site = await replaced();

    await act(site);
    site.start("redis-0");
    await heal(site);

    expect(site.findingCodes()).toEqual([]);
  });
});

describe("a loss that no replica can show is still reported", () => {
  test("when every server crashes and loads a snapshot that is newer than Reknit's last note", async () => {
    const site = await formed({ volumes: true });
    const saved = redisNames.map((name) => snapshotOf(site, name));
    site.write("redis-0", "later");
    site.settle();
    for (const [at, name] of redisNames.entries()) site.restart(name, saved[at]!.replica);

    await heal(site);

    expect(finding(site, "WritesLost")?.message).toContain("crashed");
  });

  test("when the master loads a snapshot with no history and fewer keys", async () => {
    const site = await formed();
    for (const name of ["redis-1", "redis-2"]) site.stop(name);
    site.start("redis-0", { ...standalone, data: new Set(keys.slice(1)) });

    await heal(site);

    expect(finding(site, "WritesLost")?.message).toContain("had 4 keys");
  });

  test("when a chart attaches the former master's append-only file", async () => {
    const site = await formed({ volumes: true });
    site.stop("redis-0");
    await heal(site, 3);
    const data = new Set([...keys, "unreplicated"]);
    site.start("redis-0", { data, appendOnly: true, upstream: site.endpoint("redis-1") });

    await act(site);

    expect(finding(site, "WritesLost")?.message).toContain("append-only file");
  });
});

test("a read is not taken for a write", async () => {
  const site = await formed();
  const redis = { ...site.redis("redis-0"), appendOnly: true };
  const replies = redisQuestions.map((words) => redisReply(redis, words, site.network));
  replies[1] = {
    value: "cmdstat_get:calls=7,usec=1\r\ncmdstat_getdel:calls=2,usec=1\r\ncmdstat_client|list:calls=1\r\n",
  };

  expect(parseRedis(replies, 6379).writes).toBe(2);
});

test("in observe mode, a master that would be cut off counts as taking writes", async () => {
  const site = await formed({ volumes: true });
  site.edit({ mode: "observe" });
  const saved = snapshotOf(site, "redis-1");
  for (const name of redisNames) site.stop(name);
  site.start("redis-1", saved.master);
  for (const name of sentinelNames) site.group(name).master = site.endpoint("redis-1");

  await heal(site, 130);

  expect(site.findingCodes()).not.toContain("WritesDown");
});

test("pods that start one after another as blank masters are no loss", async () => {
  const site = redisSite();
  for (const name of [...redisNames, ...sentinelNames]) site.stop(name, unschedulable);

  for (const name of ["redis-1", "redis-2", "redis-0"]) {
    site.start(name, standalone);
    await heal(site, 2);
  }
  for (const name of sentinelNames) site.start(name);
  await heal(site);

  expect([site.masters(), site.findingCodes()]).toEqual([["redis-1"], []]);
});

test("a restarted master is cut off before the kubelet reports that it runs", async () => {
  const site = await formed();
  site.restart("redis-0", standalone);
  const containerStatuses = [{ name: "server", state: { terminated: { exitCode: 137 } } }];
  site.kubernetes.put(pods, { metadata: { name: "redis-0" }, status: { containerStatuses } });

  expect((await act(site))[0]).toBe("fence redis-0");
});
