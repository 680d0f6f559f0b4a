import { describe, expect, test } from "vitest";
import { pods } from "../../../../shared/kubernetes/resources.ts";
import type { RedisSite } from "../../../models/redis-site.ts";
import { promote } from "../../../models/redis.ts";
import { act, blankSentinels, expectWhole, finding, formed, heal, keys, standalone } from "./cluster.ts";

/** A new pod that loads what the old one saved as it stopped, and starts as a master. */
function returnAsMaster(site: RedisSite, name: string, { data, replid, offset } = site.redis(name)) {
  site.start(name, {
    ...standalone,
    data: new Set(data),
    offset,
    forkedFrom: { replid, offset: offset + 1 },
  });
}

test("promotes no replica once the old master has come back, with later writes, since the pods were listed", async () => {
  const site = await formed({ volumes: true });
  site.write("redis-0", "unreplicated");
  const { data, replid, offset } = site.redis("redis-0");
  site.stop("redis-0");
  blankSentinels(site);
  site.hooks.beforeSend = () => {
    if (!site.hosts.has("redis-0")) site.start("redis-0", { data, replid, offset });
  };

  expect(await act(site)).not.toContain("promote redis-1");
  await heal(site);
  expectWhole(site, "redis-0", [...keys, "unreplicated"]);
});

test("a pod that was taken out of the selector, and runs on, holds up no promotion", async () => {
  const site = await formed();
  site.stop("redis-0");
  site.start("redis-2");
  site.kubernetes.put(pods, { metadata: { name: "redis-2", labels: { component: "debugged" } } });
  blankSentinels(site);

  expect(await act(site)).toContain("promote redis-1");
});

describe("a pod that comes back from its volume as a second master", () => {
  async function replicaReturned() {
    const site = await formed({ volumes: true });
    returnAsMaster(site, "redis-2");
    site.write("redis-0", "later");
    return site;
  }

  test("is attached without approval if the master has all that it holds", async () => {
    const site = await replicaReturned();

    expect(await act(site)).toEqual(["replicate redis-2"]);
    expect(finding(site, "TwoMasters")).toBeUndefined();
    await heal(site);
    expectWhole(site, "redis-0", [...keys, "later"]);
  });

  test.for([
    [[], ["replicate redis-0"]],
    [["unreplicated"], ["fence redis-0"]],
  ])("having been the master, with %j that its successor lacks, leads to %j", async ([lastWrites, done]) => {
    const site = await formed({ volumes: true });
    site.write("redis-0", ...lastWrites!);
    const saved = site.redis("redis-0");
    site.stop("redis-0");
    site.network.failOver(site.group("sentinel-a"));
    site.write("redis-1", "later", "still");
    returnAsMaster(site, "redis-0", saved);

    expect(await act(site)).toEqual(done);
  });

  test("is cut off, and attached only on approval, if it has taken a write", async () => {
    const site = await replicaReturned();
    site.write("redis-2", "own");

    expect(await act(site)).toEqual(["fence redis-2"]);
    expect(site.findingCodes()).toEqual(expect.arrayContaining(["TwoMasters", "ApprovalNeeded"]));
  });

  test("is not mistaken for a replica that Sentinel has just promoted", async () => {
    const site = await formed({ volumes: true });
    promote(site.redis("redis-2"), site.network);

    expect(await act(site)).toEqual([]);
  });

  test("gives way to a replica that is further ahead, when Sentinel cannot act", async () => {
    const site = await formed({ volumes: true });
    returnAsMaster(site, "redis-0");
    site.write("redis-2", "unsaved");
    blankSentinels(site);

    await heal(site);

    expectWhole(site, "redis-2", [...keys, "unsaved"]);
  });

  test("keeps a write that arrives after the plan was made", async () => {
    const site = await replicaReturned();
    let reads = 0;
    site.hooks.beforeSend = (pod) => pod === "redis-2" && (reads += 1) === 2 && site.write("redis-2", "own");

    await heal(site);

    expect([...site.redis("redis-2").data]).toContain("own");
  });
});
