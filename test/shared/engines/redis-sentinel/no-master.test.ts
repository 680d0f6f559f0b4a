import { describe, expect, test } from "vitest";
import { TimedOut } from "../../../../shared/base/errors.ts";
import { type RedisSiteOptions, redisNames, redisSite, sentinelNames } from "../../../models/redis-site.ts";
import { promote } from "../../../models/redis.ts";
import {
  act,
  approve,
  blankSentinels,
  expectWhole,
  finding,
  formed,
  heal,
  keys,
  pages,
  standalone,
  state,
  terminate,
  unschedulable,
} from "./cluster.ts";

/** The master is gone and Sentinel cannot act. redis-2 has one write more than redis-1. */
async function leaderless(options?: RedisSiteOptions) {
  const site = await formed(options);
  site.stop("redis-0");
  site.write("redis-2", "last");
  blankSentinels(site);
  return site;
}

describe("forming", () => {
  test.for([{}, standalone])("makes the lowest ordinal the master of blank pods (%o)", async (redis) => {
    const site = redisSite();
    for (const name of redisNames.toReversed()) site.start(name, redis);

    await heal(site);

    expectWhole(site, "redis-0", []);
    expect(state(site)).toBe("Healthy");
  });

  test("waits for every Redis, without an alert", async () => {
    const site = redisSite();
    site.stop("redis-2", unschedulable);

    expect(await act(site)).toEqual([]);
    expect(finding(site, "WaitingToForm")).toMatchObject({
      severity: "info",
      message: expect.stringContaining("redis-2"),
    });
  });

  test("keeps the data of a pod that has some", async () => {
    const site = redisSite();
    site.start("redis-2", { data: new Set(keys) });

    await heal(site);

    expectWhole(site, "redis-2");
  });

  test.for([{}, standalone])("a cluster again raises an alert (%o)", async (first) => {
    const site = await formed();
    for (const name of redisNames) site.start(name, name === "redis-0" ? first : {});
    blankSentinels(site);

    await act(site);

    expect(site.masters()).toEqual(["redis-0"]);
    expect(pages(site)).toEqual(["DataLost"]);
  });
});

describe("while Sentinel can fail over", () => {
  test("Reknit lets it if nothing proves the master dead, and asks once it is overdue", async () => {
    const site = await formed();
    site.setNode("redis-0", false);
    site.stop("redis-0");

    await heal(site);
    expect([state(site), site.commands]).toEqual(["FailingOver", []]);

    site.advance(60_000);
    await heal(site);
    expect([site.commands, finding(site, "ApprovalNeeded")?.message]).toEqual([
      [],
      expect.stringContaining("two masters"),
    ]);
  });

  test("a failover on any one sentinel stops every command, and raises an alert if it never ends", async () => {
    const site = await formed();
    site.group("sentinel-c").failoverState = "reconf_slaves";
    site.start("sentinel-a");

    await act(site);
    site.advance(60_000);
    await act(site);

    expect([state(site), site.commands]).toEqual(["FailoverStalled", []]);
  });
});

test("an election that dead peers block is not waited for", async () => {
  const site = await formed();
  for (const name of sentinelNames)
    for (const dead of [1, 2, 3]) site.group(name).peers.add(`10.9.9.${dead}:26379`);
  site.group("sentinel-a").failoverState = "wait_start";
  site.stop("redis-0");

  await act(site);

  expectWhole(site, "redis-1");
});

describe("a promotion", () => {
  test("takes the replica furthest ahead, and then moves the other replica and the sentinels", async () => {
    const site = await leaderless();

    expect(await act(site)).toEqual([
      "promote redis-2",
      "replicate redis-1",
      ...sentinelNames.map((name) => `monitor ${name}`),
    ]);
  });

  test.for(["redis-0", "redis-1", "sentinel-a"])("does not happen while %s only times out", async (name) => {
    const site = await leaderless();
    site.start("redis-0");
    site.hosts.get(name)!.fault = new TimedOut("late");

    expect(await act(site)).toEqual([]);
    expect(state(site)).toBe("MasterUnknown");
  });

  test("waits for a terminating master, and asks for approval if its node is silent", async () => {
    const site = await formed();
    blankSentinels(site);
    terminate(site, "redis-0");
    for (const name of ["redis-1", "redis-2"])
      Object.assign(site.redis(name), { linked: false, linkLostAt: site.now() });

    expect([await act(site), state(site)]).toEqual([[], "MasterUnknown"]);
    site.setNode("redis-0", false);
    site.hosts.get("redis-0")!.fault = new TimedOut("late");
    expect(await act(site)).toEqual([]);
    approve(site);
    expect(await act(site)).toContain("promote redis-1");
  });

  test("does not happen while a replica still hears from a master whose pod was force-deleted", async () => {
    const site = await leaderless();
    site.write("redis-1", "last");
    site.redis("redis-1").linked = true;

    expect([await act(site), state(site)]).toEqual([[], "MasterUnknown"]);
  });

  test.for([
    ["redis-0", false],
    ["sentinel-a", true],
  ] as const)("with the node of %s not Ready, goes ahead unasked: %s", async ([node, goesAhead]) => {
    const site = await leaderless();
    site.setNode(node, false);

    expect((await act(site)).includes("promote redis-2")).toBe(goesAhead);
    expect(site.findingCodes().includes("ApprovalNeeded")).toBe(!goesAhead);
  });

  test("does not wait for the old master's volume, but needs approval without another replica's", async () => {
    expect(await act(await leaderless({ volumes: true }))).toContain("promote redis-2");

    const site = await leaderless({ volumes: true });
    site.stop("redis-2", unschedulable);
    expect(await act(site)).toEqual([]);
    expect(finding(site, "ApprovalNeeded")?.message).toContain("redis-2 may come back with newer data");
  });

  test.for([{ replid: "unrelated" }, { priority: 0 }])(
    "is left to a person if the one ahead has %o",
    async (redis) => {
      const site = await leaderless();
      Object.assign(site.redis("redis-2"), redis);

      expect([await act(site), state(site)]).toEqual([[], "NoSafeSuccessor"]);
    },
  );

  test("never prefers an empty node, whatever its offset", async () => {
    const site = await leaderless();
    site.start("redis-0", { offset: 99_999, linkLostAt: site.now() });

    await heal(site);

    expectWhole(site, "redis-2", [...keys, "last"]);
  });

  test("takes the head of a chain of replicas, which is the one that can be promoted", async () => {
    const site = await leaderless();
    const { data, offset } = site.redis("redis-2");
    Object.assign(site.redis("redis-1"), { upstream: site.endpoint("redis-2"), linked: true, data, offset });

    expect(await act(site)).toContain("promote redis-2");
  });

  test("that a silent server holds up for minutes raises an alert, and the next wait starts afresh", async () => {
    const site = await leaderless();
    site.hosts.get("sentinel-a")!.fault = new TimedOut("late");
    const severityAfter = async (ms: number) => {
      site.advance(ms);
      await act(site);
      return finding(site, "MasterUnknown")?.severity;
    };

    expect([await severityAfter(0), await severityAfter(180_000)]).toEqual(["warning", "critical"]);

    for (const name of ["sentinel-b", "sentinel-c"]) site.stop(name);
    expect(await severityAfter(1000)).toBeUndefined();
    site.start("sentinel-b");
    expect(await severityAfter(1000)).toBe("warning");
  });

  test("is approved as one plan in approve mode", async () => {
    const site = await leaderless();
    site.edit({ mode: "approve" });
    await act(site);
    site.advance(30_000);
    site.write("redis-2", "moves-the-offset");

    approve(site);

    expect(await act(site)).toContain("promote redis-2");
  });
});

test("a stray master that took a write is not adopted while the replicas cannot be asked", async () => {
  const site = await formed();
  site.start("redis-0", standalone);
  site.write("redis-0", "stray");
  for (const name of ["redis-1", "redis-2"]) site.hosts.get(name)!.fault = new TimedOut("late");

  expect(await act(site)).toEqual(["fence redis-0"]);
  expect(site.masters()).toEqual([]);
});

test("a replaced master is not brought back unasked while its successor may run on a silent node", async () => {
  const site = await formed();
  site.network.failOver(site.group("sentinel-a"));
  site.setNode("redis-1", false);
  site.stop("redis-1");

  expect(await act(site)).toEqual([]);
});

test("data that was given up is no licence to discard what the same server takes later", async () => {
  const site = await formed();
  site.network.failOver(site.group("sentinel-a"));
  site.write("redis-0", "late");
  await act(site);
  promote(site.redis("redis-0"), site.network);
  site.write("redis-0", "newer");

  expect(await act(site)).not.toContain("replicate redis-0");
});
