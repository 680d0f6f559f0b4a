import { describe, expect, test } from "vitest";
import { pods } from "../../../../shared/kubernetes/resources.ts";
import { redisNames, type RedisSite, sentinelNames } from "../../../models/redis-site.ts";
import { follow, sync } from "../../../models/redis.ts";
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
  snapshotOf,
  standalone,
  state,
  terminate,
} from "./cluster.ts";

const later = [...keys, "later"];
const dataOn = (site: RedisSite, name: string) => [...site.redis(name).data];

async function writeAndHeal(site: RedisSite, master: string, ...written: string[]) {
  site.write(master, ...written);
  await heal(site, 3);
}

/** Starts a pod as a chart does: the first as the master, the others as its replicas, and tells the sentinels so. */
function startLikeAChart(site: RedisSite, name: string, loaded: object) {
  site.start(name, name === "redis-0" ? loaded : { ...loaded, upstream: site.endpoint("redis-0") });
  if (name !== "redis-0") return;
  blankSentinels(site);
  for (const sentinel of sentinelNames) site.group(sentinel).master = site.endpoint("redis-0");
}

describe("a master that comes back from an older snapshot", () => {
  async function crashed(engine = {}) {
    const site = await formed({ volumes: true, engine });
    const saved = snapshotOf(site, "redis-0");
    await writeAndHeal(site, "redis-0", "later");
    site.restart("redis-0", saved.master);
    return site;
  }

  test("is cut off and replaced, with no approval and no page", async () => {
    const site = await crashed();

    expect((await act(site)).slice(0, 2)).toEqual(["fence redis-0", "promote redis-1"]);
    expect(pages(site)).toEqual([]);
    await heal(site);
    expectWhole(site, "redis-1", later);
    expect(site.findingCodes()).toEqual([]);
  });

  test("is cut off even if the snapshot is older than the last two failovers", async () => {
    const site = await formed({ volumes: true });
    const saved = snapshotOf(site, "redis-2");
    for (const [old, heir] of [
      ["redis-0", "redis-1"],
      ["redis-1", "redis-2"],
    ] as const) {
      site.stop(old);
      site.write(heir, `to-${heir}`);
      await heal(site, 3);
      site.start(old);
      await heal(site, 3);
    }
    site.restart("redis-2", saved.master);

    await act(site);
    await heal(site);

    expectWhole(site, "redis-0", [...keys, "to-redis-1", "to-redis-2"]);
  });

  test("is cut off while actAfter holds the failover back", async () => {
    const site = await crashed();
    site.edit({ actAfter: "1h" });

    await act(site);
    await heal(site);

    expect([site.masters(), dataOn(site, "redis-1")]).toEqual([[], later]);
  });

  test("keeps what it has taken since, out of Sentinel's reach, until a person gives that up", async () => {
    const site = await crashed();
    site.write("redis-0", "stray");

    await act(site);
    await heal(site);
    expect([site.masters(), dataOn(site, "redis-1")]).toEqual([["redis-1"], later]);
    expect(dataOn(site, "redis-0")).toContain("stray");
    expect(sentinelNames.filter((name) => site.group(name).replicas.has(site.endpoint("redis-0")))).toEqual(
      [],
    );

    approve(site);
    await act(site);
    expect(await act(site)).toEqual([]);
    await heal(site);
    expectWhole(site, "redis-1", later);
    expect(finding(site, "WritesLost")?.message).toContain("about 1 writes");
  });

  test("loses what it has taken since without approval if the spec says so, which is reported", async () => {
    const site = await crashed({ rescueRestartedMaster: true });
    site.write("redis-0", "stray");

    await act(site);
    await heal(site);

    expectWhole(site, "redis-1", later);
    expect(site.findingCodes()).toEqual(["WritesLost"]);
  });

  test("and wins the race is reported until a person acknowledges it", async () => {
    const site = await crashed();
    site.settle();

    await heal(site);
    site.advance(3_600_000);
    await heal(site);

    expect(pages(site)).toEqual(["DataLost"]);
    expect(finding(site, "DataLost")?.message).toContain("overwrote redis-1, redis-2");
  });
});

test("a master that comes back with all that its replicas have stays the master", async () => {
  const site = await formed({ volumes: true });
  site.restart("redis-0", snapshotOf(site, "redis-0").master);

  await act(site);
  await heal(site);

  expect([site.commands, site.findingCodes()]).toEqual([[], []]);
});

describe("after a restart of all pods", () => {
  async function stopped() {
    const site = await formed({ volumes: true });
    const saved = redisNames.map((name) => snapshotOf(site, name));
    for (const name of redisNames) site.stop(name);
    return { site, saved };
  }

  test("a first pod that has lost its volume feeds nobody", async () => {
    const { site, saved } = await stopped();

    startLikeAChart(site, "redis-0", standalone);
    expect(await act(site)).toEqual(["fence redis-0"]);
    for (const at of [1, 2]) startLikeAChart(site, redisNames[at]!, saved[at]!.replica);
    await heal(site);

    expectWhole(site, "redis-1");
    expect(pages(site)).toEqual([]);
  });

  test("a first pod that stopped before the others does not win with its older data", async () => {
    const site = await formed({ volumes: true });
    site.network.failOver(site.group("sentinel-a"));
    await heal(site);
    const first = snapshotOf(site, "redis-0");
    site.stop("redis-0");
    site.write("redis-1", "later");
    site.settle();
    const others = ["redis-1", "redis-2"].map((name) => [name, snapshotOf(site, name)] as const);
    for (const [name] of others) site.stop(name);

    startLikeAChart(site, "redis-0", first.master);
    await heal(site);
    for (const [name, saved] of others) startLikeAChart(site, name, saved.replica);
    await heal(site);

    expectWhole(site, "redis-1", later);
  });

  test("a first pod without which no other starts is the master only until better data is back", async () => {
    const { site, saved } = await stopped();
    startLikeAChart(site, "redis-0", standalone);
    const conditions = [{ type: "Ready", status: "False" }];
    site.kubernetes.put(pods, { metadata: { name: "redis-0" }, status: { conditions } });

    await heal(site, 40);
    expect(site.masters()).toEqual([]);
    await heal(site, 10);
    expect(site.masters()).toEqual(["redis-0"]);

    startLikeAChart(site, "redis-1", saved[1]!.replica);
    await act(site);
    await heal(site);
    startLikeAChart(site, "redis-2", saved[2]!.replica);
    await heal(site);
    expectWhole(site, "redis-1");
    expect(pages(site)).toEqual([]);
  });

  test("from append-only files, the last master's is the one to go on with", async () => {
    const site = await formed({ volumes: true });
    site.network.failOver(site.group("sentinel-a"));
    await heal(site);
    for (const name of redisNames) site.start(name, { data: new Set(keys), appendOnly: true });
    blankSentinels(site);

    await heal(site);

    expect(site.masters()).toEqual(["redis-1"]);
    expect([site.redis("redis-2").linked, site.redis("redis-0").linked]).toEqual([true, true]);
    expect(site.findingCodes()).toEqual([]);
  });

  test("a loss that could not be prevented stands, with its size", async () => {
    const { site, saved } = await stopped();
    startLikeAChart(site, "redis-0", standalone);
    for (const at of [1, 2]) startLikeAChart(site, redisNames[at]!, saved[at]!.replica);
    site.settle();

    await heal(site);

    expect([state(site), pages(site)]).toEqual(["Healthy", ["DataLost"]]);
    expect(finding(site, "DataLost")?.message).toContain("had 4 keys");
  });
});

describe("with no proof of history, both copies are kept", () => {
  test.for([
    ["waits to be attached", () => ({})],
    ["is about to sync", (site: RedisSite) => ({ upstream: site.endpoint("redis-0") })],
  ] as const)(
    "of a master that restarted empty and took 2 keys, and a replica with 4 that %s",
    async ([, boot]) => {
      const site = await formed();
      for (const name of ["redis-1", "redis-2"]) site.stop(name);
      site.restart("redis-0", standalone);
      site.write("redis-0", "new-1", "new-2");
      await heal(site);
      site.start("redis-1", { data: new Set(keys), appendOnly: true, ...boot(site) });

      await act(site);
      await heal(site);

      expect([dataOn(site, "redis-0"), dataOn(site, "redis-1")]).toEqual([["new-1", "new-2"], keys]);
      expect(site.findingCodes()).toEqual(expect.arrayContaining(["ReplicaDiverged", "ApprovalNeeded"]));
    },
  );

  test("of an idle master that restarted from an append-only file, however many keys it has", async () => {
    const site = await formed({ volumes: true });
    site.restart("redis-0", {
      ...standalone,
      data: new Set(["a", "b", "c", "x"]),
      appendOnly: true,
      offset: 9999,
    });

    await act(site);
    site.advance(2000);
    await act(site);
    await heal(site);

    expect([site.masters(), dataOn(site, "redis-1")]).toEqual([["redis-1"], keys]);
    expect(dataOn(site, "redis-0")).toContain("x");
  });
});

// A machine that loses power closes no connection, so the replica's link is up until Sentinel moves the replica.
test.for([
  ["when the master died", 3000],
  ["only at the failover", 0],
] as const)(
  "a replica that Sentinel passed over keeps the writes that only it has, if its link went down %s",
  async ([, downMs]) => {
    const site = await formed();
    site.write("redis-0", "last");
    sync(site.redis("redis-2"), site.network);
    site.redis("redis-1").priority = 1;
    site.stop("redis-0");
    site.advance(downMs);
    site.network.failOver(site.group("sentinel-a"));

    await act(site);
    await heal(site);

    expect([site.masters(), dataOn(site, "redis-2")]).toEqual([["redis-1"], [...keys, "last"]]);
    expect(site.findingCodes()).toContain("ApprovalNeeded");
  },
);

describe("a master that Sentinel has replaced, and that a chart starts as a replica from its snapshot", () => {
  test("keeps a write that no replica got before it died, until a person gives that up", async () => {
    const site = await formed({ volumes: true });
    site.write("redis-0", "last");
    const saved = snapshotOf(site, "redis-0");
    site.stop("redis-0");
    site.network.failOver(site.group("sentinel-a"));
    await heal(site, 3);
    site.start("redis-0", { ...saved.replica, upstream: site.endpoint("redis-1") });

    expect(await act(site)).toContain("fence redis-0");
    await heal(site);
    expect(dataOn(site, "redis-0")).toEqual([...keys, "last"]);

    approve(site);
    await heal(site);
    expectWhole(site, "redis-1");
  });

  test.for([
    [[], []],
    [["late"], ["WritesLost"]],
  ])(
    "syncs without approval if it was seen to run on as it terminated, and took %j",
    async ([late, codes]) => {
      const site = await formed({ volumes: true });
      terminate(site, "redis-0");
      site.network.failOver(site.group("sentinel-a"));
      site.write("redis-0", ...late!);
      // The sentinels' own messages.
      site.redis("redis-0").offset += 200;
      const saved = snapshotOf(site, "redis-0");
      await act(site);
      site.stop("redis-0");
      await heal(site, 3);
      site.start("redis-0", { ...saved.replica, upstream: site.endpoint("redis-1") });

      expect(await act(site)).not.toContain("fence redis-0");
      await heal(site);

      expectWhole(site, "redis-1");
      expect(site.findingCodes()).toEqual(codes);
    },
  );
});

describe("a master that Sentinel replaces while it runs", () => {
  async function replaced(written: string[]) {
    const site = await formed();
    site.network.failOver(site.group("sentinel-a"));
    site.write("redis-0", ...written);
    return site;
  }

  test.for([
    [3, "WritesLost"],
    [500, "DataLost"],
  ] as const)(
    "is demoted at once, and the %i writes that it took are reported as %s",
    async ([count, code]) => {
      const site = await replaced(Array.from({ length: count }, (_, at) => `late-${at}`));

      await act(site);
      expect(site.commands).toContain("redis-0 CLIENT KILL TYPE normal");
      await heal(site);

      expectWhole(site, "redis-1");
      expect(site.findingCodes()).toEqual([code]);
      expect(finding(site, code)?.message).toContain(`${count} keys more`);
    },
  );

  test("is cut off while the sentinel that leads still moves the replicas", async () => {
    const site = await replaced(["late"]);
    site.group("sentinel-a").failoverState = "reconf_slaves";

    expect(await act(site)).toEqual(["fence redis-0"]);
  });

  test("leaves no replica held back for having copied those writes", async () => {
    const site = await replaced(["late"]);
    Object.assign(site.redis("redis-2"), { data: new Set(site.redis("redis-0").data), offset: 500 });

    await act(site);
    await heal(site);

    expectWhole(site, "redis-1");
  });

  test("is reported too if Sentinel has demoted it before Reknit looks", async () => {
    const site = await replaced(["late"]);
    follow(site.redis("redis-0"), site.endpoint("redis-1"), site.network);

    await heal(site);

    expect(site.findingCodes()).toEqual(["WritesLost"]);
  });

  test("is not said to have taken writes if only its offset shows that it ran on", async () => {
    const site = await formed();
    site.write("redis-0", "replicated");
    site.settle();
    site.network.failOver(site.group("sentinel-a"));
    site.redis("redis-0").offset += 500;

    await heal(site);

    expect(finding(site, "WritesLost")?.message).toMatch(
      /^redis-0 ran on.*Any writes.*sentinels' own messages/,
    );
  });

  test("is reported as no loss if it took no write", async () => {
    const site = await replaced([]);
    site.redis("redis-0").offset += 500;

    await act(site);
    await heal(site);

    expect(site.findingCodes()).toEqual([]);
  });
});

test("writes that the master was seen to have, and no replica got, are a warning", async () => {
  const site = await formed();
  site.write("redis-0", "unreplicated");
  site.advance(300_000);
  await act(site);
  site.stop("redis-0");

  await heal(site);

  expect(pages(site)).toEqual([]);
  expect(finding(site, "WritesLost")?.message).toContain("100 bytes");
});

test.for([
  [{ "repl-diskless-sync-delay": "0" }, "repl-diskless-sync-delay 5"],
  [{ "repl-diskless-sync": "no" }, "repl-diskless-sync yes"],
  [{ "repl-diskless-sync-max-replicas": "2" }, "repl-diskless-sync-max-replicas 0"],
] as const)(
  "a healthy cluster with %o is told of the line that leaves time to fence",
  async ([config, line]) => {
    const site = await formed();
    site.redis("redis-2").config = config;

    await act(site);

    expect(state(site)).toBe("Healthy");
    expect(finding(site, "NoTimeToFence")?.message).toContain(line);
  },
);

test("a restarted master's own write is kept from Sentinel's sync, although Reknit has no record of it", async () => {
  const site = await formed();
  site.stop("redis-0");
  await heal(site, 3);
  site.start("redis-0", standalone);
  site.write("redis-0", "own");
  site.redis("redis-0").upstream = site.endpoint("redis-1");
  site.redis("redis-0").offset = 0;

  expect(await act(site)).toContain("fence redis-0");
  await heal(site);

  expect([...site.redis("redis-0").data]).toEqual(["own"]);
  expect(site.findingCodes()).toContain("ReplicaDiverged");
});

test("a restarted master's own write is kept although it had loaded a snapshot of the cluster", async () => {
  const site = await formed();
  const { master } = snapshotOf(site, "redis-0");
  site.stop("redis-0");
  await heal(site, 3);
  site.start("redis-0", master);
  site.write("redis-0", "own");
  site.redis("redis-0").upstream = site.endpoint("redis-1");

  expect(await act(site)).toContain("fence redis-0");
  await heal(site);

  expect(site.redis("redis-0").data).toContain("own");
});
