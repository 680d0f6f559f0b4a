import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, expect, test } from "vitest";
import { redisSentinel } from "../../../shared/engines/redis-sentinel/engine.ts";
import type { Kubernetes } from "../../../shared/kubernetes/api.ts";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { runPass } from "../../../shared/reconcile/pass.ts";
import { redisImage } from "../../lab/images/catalog.ts";
import { askRedis, askSentinel, redisInfo, sentinelInfo } from "../../lab/redis/ask.ts";
import { incidentManifests, masterName, redisPods, sentinelPods } from "../../lab/redis/manifests.ts";
import type { PodSummary } from "../../lab/sandbox/pods.ts";
import { openSandbox, type Sandbox } from "../harness/sandbox.ts";

let lab: Sandbox;
let redises: PodSummary[];
let sentinels: PodSummary[];

beforeAll(async () => {
  lab = await openSandbox("redis-killed");
  await lab.apply(incidentManifests(await lab.image(redisImage)));
  [redises, sentinels] = await Promise.all([lab.readyPods(redisPods, 3), lab.readyPods(sentinelPods, 3)]);
});

afterAll(() => lab?.remove());

/** A pass that, after so many actions, reaches neither a server nor Kubernetes again. Gives the verbs that it began. */
async function pass(steps = Infinity) {
  const begun: string[] = [];
  let dead = false;
  const confirm = async ({ verb }) => {
    dead ||= begun.length >= steps;
    if (dead) throw new Error("killed");
    begun.push(verb);
  };
  const kubernetes: Kubernetes = {
    ...lab.kubernetes,
    replaceStatus: (...call) =>
      dead ? Promise.reject(new Error("killed")) : lab.kubernetes.replaceStatus(...call),
  };
  const key = { site: "lab", namespace: lab.namespace, name: "cache" };
  await runPass(
    { id: randomUUID(), key, concerns: ["membership"], triggers: [], deadline: Date.now() + 60_000 },
    {
      kubernetes,
      journal: { append: async () => undefined },
      log: console,
      now: Date.now,
      engines: { redisSentinel: { ...redisSentinel, membership: { ...redisSentinel.membership, confirm } } },
    },
  ).catch((error) => {
    if (!dead) throw error;
  });
  return begun;
}

/** On a loaded machine a probe can time out, and that pass then rightly begins nothing. */
function killedAfter(steps: number) {
  return lab.untilValue(
    "a pass has begun",
    () => pass(steps),
    (begun) => begun.length > 0,
  );
}

async function readCluster() {
  return (await lab.kubernetes.get(statefulClusters, { namespace: lab.namespace, name: "cache" }))!;
}

async function setStatus(keepMemory: boolean) {
  const { metadata, status } = await readCluster();
  const ref = { namespace: lab.namespace, name: "cache", resourceVersion: metadata.resourceVersion };
  await lab.kubernetes.replaceStatus(statefulClusters, ref, keepMemory ? { memory: status.memory } : {});
}

const detach = (pod: string) => askRedis(lab, pod, "REPLICAOF", "127.0.0.1", "6379");

/** Leaves a server as a restart would, which is quicker than a restart. */
async function blankRedis({ name }: PodSummary) {
  await askRedis(lab, name, "REPLICAOF", "NO", "ONE");
  await askRedis(lab, name, "FLUSHALL");
  await detach(name);
}

async function blankSentinel({ name }: PodSummary) {
  await askSentinel(lab, name, "SENTINEL", "REMOVE", masterName);
  await askSentinel(lab, name, "SENTINEL", "MONITOR", masterName, "127.0.0.1", "6379", "2");
  await askSentinel(lab, name, "SENTINEL", "SET", masterName, "down-after-milliseconds", "4321");
}

async function masters() {
  const infos = await Promise.all(redises.map(({ name }) => redisInfo(lab, name)));
  return redises.filter((_pod, at) => infos[at]!["role"] === "master");
}

async function finish() {
  expect((await masters()).length).toBeLessThanOrEqual(1);
  // One pass is enough, unless a loaded machine makes a server answer too late for it.
  const master = await lab.until("a pass has finished the work", async () => {
    await pass();
    const memory = (await readCluster()).status.memory?.["redisSentinel"] as {
      formed?: true;
      intent?: object;
    };
    const [only] = await masters();
    const groups = await Promise.all(sentinels.map(({ name }) => sentinelInfo(lab, name)));
    const replicas = await Promise.all(
      redises.filter((pod) => pod !== only).map(({ name }) => redisInfo(lab, name)),
    );
    const followed = [...groups.map(({ ip }) => ip), ...replicas.map((info) => info["master_host"])];
    return memory.formed && !memory.intent && followed.every((ip) => ip === only?.ip) && only;
  });
  expect(await masters()).toEqual([master]);
  for (const { name } of sentinels) {
    expect(await sentinelInfo(lab, name)).toMatchObject({ quorum: "2", "down-after-milliseconds": "4321" });
  }
  return master;
}

const steps = ["patch", "promote", "replicate", "replicate", "monitor", "monitor", "monitor", "patch"];

test("forming, killed after any one step, is finished by the next pass", async () => {
  for (let done = 1; done < steps.length; done += 1) {
    await Promise.all(sentinels.map(blankSentinel));
    await Promise.all(redises.map(blankRedis));
    await setStatus(false);

    expect(await killedAfter(done)).toEqual(steps.slice(0, done));

    expect((await finish()).name).toBe("cache-redis-0");
  }
});

test("a promotion, killed after any one step, is finished by the next pass with the replica that was ahead", async () => {
  await Promise.all(sentinels.map(blankSentinel));
  let master = await finish();
  for (let done = 1; done < steps.length; done += 1) {
    const [behind, ahead] = redises.filter((pod) => pod !== master) as [PodSummary, PodSummary];
    await Promise.all(sentinels.map(blankSentinel));
    await askRedis(lab, master.name, "SET", `shared-${done}`, "kept");
    await lab.until("both replicas have synced", async () => {
      const copies = await Promise.all(
        [behind, ahead].map(({ name }) => askRedis(lab, name, "GET", `shared-${done}`)),
      );
      return copies.every(Boolean);
    });
    await detach(behind.name);
    await askRedis(lab, master.name, "SET", `last-${done}`, "kept");
    await lab.until("one replica is ahead", () => askRedis(lab, ahead.name, "GET", `last-${done}`));
    await detach(ahead.name);
    await blankRedis(master);
    await setStatus(true);

    expect(await killedAfter(done)).toEqual(steps.slice(0, done));

    master = await finish();
    expect(master).toBe(ahead);
    expect(await askRedis(lab, master.name, "DBSIZE")).toBe(2 * done);
  }
});
