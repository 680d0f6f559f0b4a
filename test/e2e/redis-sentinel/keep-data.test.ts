import { Redis } from "ioredis";
import { expect, onTestFinished, test } from "vitest";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { redisImage } from "../../lab/images/catalog.ts";
import { askRedis, askSentinel, redisInfo, sentinelInfo } from "../../lab/redis/ask.ts";
import {
  type Layout,
  masterName,
  redisPods,
  redisStatefulCluster,
  redisWorkloads,
} from "../../lab/redis/manifests.ts";
import { untilWhole, type WholeCluster } from "../../lab/redis/whole.ts";
import { startReknit } from "../harness/reknit.ts";
import { type Sandbox, sandboxForTest } from "../harness/sandbox.ts";
import {
  approve,
  commandsDone,
  expectEverywhere,
  giveUpSnapshotOnRedis6,
  runIdOf,
  untilGone,
  writeEverywhere,
} from "./witness.ts";

/** Sentinel's timers are too long for it to act within a test, so whatever heals is Reknit's doing. */
const sentinelConfig = [
  `sentinel monitor ${masterName} 127.0.0.1 6379 2`,
  `sentinel down-after-milliseconds ${masterName} 900000`,
];
/** A new process starts as a master, and waits so long before a sync that a loaded machine cannot lose the race. */
const bootsAsMaster = ["repl-diskless-sync yes", "repl-diskless-sync-delay 900"];

async function formed(name: string, layout: Layout) {
  const lab = await sandboxForTest(name);
  await lab.apply(redisWorkloads(await lab.image(redisImage), { sentinelConfig, ...layout }));
  for (const pod of await lab.readyPods(redisPods, 3))
    await askRedis(lab, pod.name, "CONFIG", "SET", "repl-diskless-sync-delay", "0");
  await lab.apply(redisStatefulCluster());
  const reknit = await startReknit(lab, { backend: "embedded" });
  const cluster = await untilWhole(lab);
  await writeEverywhere(lab, cluster, "order");
  await lab.until("Reknit has seen it whole", async () => (await statusOf(lab)).concerns?.[0]?.ready);
  return { lab, reknit, cluster };
}

async function statusOf({ kubernetes, namespace }: Sandbox) {
  return (await kubernetes.get(statefulClusters, { namespace, name: "cache" }))!.status;
}

const codesOf = async (lab: Sandbox) => ((await statusOf(lab)).findings ?? []).map(({ code }) => code);

async function crash(lab: Sandbox, pod: string) {
  const oldProcess = await runIdOf(lab, pod);
  await expect(askRedis(lab, pod, "SHUTDOWN", "NOSAVE")).rejects.toThrow(/closed/);
  await lab.until(`${pod} has restarted`, async () => (await runIdOf(lab, pod)) !== oldProcess);
}

async function listen(lab: Sandbox, { sentinels }: WholeCluster) {
  const heard: string[] = [];
  for (const { name } of sentinels) {
    const client = new Redis({ host: "127.0.0.1", port: await lab.forward(name, 26379), protocol: 2 });
    onTestFinished(() => client.disconnect());
    client.on("error", () => undefined).on("message", (_channel, message) => heard.push(message));
    await client.subscribe("+switch-master");
  }
  return heard;
}

test("a deleted master is replaced with no timer, clients hear of it, and the sentinels keep their scripts", async () => {
  const scripts = ["notification-script", "client-reconfig-script"];
  const { lab, cluster } = await formed("redis-proof", {
    sentinelConfig: [
      ...sentinelConfig,
      ...scripts.map((script) => `sentinel ${script} ${masterName} /bin/sh`),
    ],
  });
  const heard = await listen(lab, cluster);

  await lab.deletePod(cluster.master.name);
  await untilGone(lab, cluster.master);
  const healed = await untilWhole(lab);

  await expectEverywhere(lab, healed, "order");
  const announcement = `${masterName} ${cluster.master.ip} 6379 ${healed.master.ip} 6379`;
  expect(heard).toEqual([announcement, announcement, announcement]);
  for (const { name } of healed.sentinels) {
    expect(await sentinelInfo(lab, name)).toMatchObject({
      ...Object.fromEntries(scripts.map((script) => [script, "/bin/sh"])),
      "num-other-sentinels": "2",
    });
  }
});

test.for([
  ["empty", false],
  ["from an older snapshot", true],
] as const)("a master that restarts %s overwrites no replica, and needs no approval", async ([, saves]) => {
  const { lab, cluster } = await formed("redis-restart", { redisConfig: bootsAsMaster });
  if (saves) await askRedis(lab, cluster.master.name, "SAVE");
  await writeEverywhere(lab, cluster, "later");

  await crash(lab, cluster.master.name);
  if (saves) await giveUpSnapshotOnRedis6(lab, cluster.master.name);
  const healed = await untilWhole(lab);

  expect(healed.master.name).not.toBe(cluster.master.name);
  await expectEverywhere(lab, healed, "later");
  expect(await codesOf(lab)).not.toContain("DataLost");
});

test("with append-only files, a replica rejoins unasked, and a master's copy is kept until it is given up", async () => {
  const { lab, reknit, cluster } = await formed("redis-aof", {
    redisConfig: [...bootsAsMaster, "appendonly yes", "appendfsync always"],
  });
  const [replica] = cluster.replicas;
  await lab.until("the replica has written its file", async () => {
    const info = await redisInfo(lab, replica!.name);
    return info["aof_rewrite_in_progress"] === "0" && info["aof_rewrite_scheduled"] === "0";
  });
  await crash(lab, replica!.name);
  await untilWhole(lab);
  await askRedis(lab, replica!.name, "CONFIG", "SET", "repl-diskless-sync-delay", "0");

  // The master ends with a write that no replica has.
  await askRedis(lab, cluster.master.name, "ACL", "SETUSER", "default", "-psync", "-sync");
  await askRedis(lab, cluster.master.name, "CLIENT", "KILL", "TYPE", "replica");
  await askRedis(lab, cluster.master.name, "SET", "late", "alone");
  await crash(lab, cluster.master.name);
  // While the master is down, another plan waits: to go on without it.
  const risk = `The data on ${cluster.master.name} will be replaced`;
  await lab.untilValue(
    "Reknit asks",
    async () => (await statusOf(lab)).concerns?.[0]?.pendingPlan?.risks.join() ?? "",
    (risks) => risks.includes(risk),
  );
  expect(await redisInfo(lab, cluster.master.name)).toMatchObject({ master_host: "127.0.0.1" });

  await lab.until("the approved plan has run", async () => {
    await approve(lab, risk);
    return (
      (await commandsDone(reknit)).filter((done) => done === `replicate ${cluster.master.name}`).length > 0
    );
  });
  await expectEverywhere(lab, await untilWhole(lab), "order");
});

test("the writes that a master takes after a failover by hand are reported, and hold no replica back", async () => {
  const { lab, reknit, cluster } = await formed("redis-by-hand", {});
  await reknit.stop();
  // So that the old master is still one when the write arrives, however slow the machine is.
  await askRedis(lab, cluster.master.name, "ACL", "SETUSER", "default", "-slaveof", "-replicaof");
  await lab.until("Sentinel begins", () =>
    askSentinel(lab, cluster.sentinels[0]!.name, "SENTINEL", "FAILOVER", masterName),
  );
  await lab.until("a replica is promoted", async () => {
    const infos = await Promise.all(cluster.replicas.map(({ name }) => redisInfo(lab, name)));
    return infos.some((info) => info["role"] === "master");
  });
  await askRedis(lab, cluster.master.name, "SET", "late", "lost");
  // Sentinel's SLAVEOF stays denied, or it could erase the write before Reknit has looked.
  await askRedis(lab, cluster.master.name, "ACL", "SETUSER", "default", "+replicaof");

  await startReknit(lab, { backend: "embedded" });
  const healed = await untilWhole(lab);

  expect(await askRedis(lab, healed.master.name, "GET", "late")).toBeNull();
  await lab.untilValue(
    "the loss is reported",
    () => codesOf(lab),
    (codes) => codes.includes("WritesLost"),
  );
});

test("a failover does not reach a cluster whose sentinels have become these sentinels' peers", async () => {
  const [a, b] = await Promise.all([formed("redis-neighbour", {}), formed("redis-merged", {})]);
  await a.reknit.stop();
  await writeEverywhere(a.lab, a.cluster, "only-in-a");
  // A reused IP has this effect: A's sentinels take a replica of B for their own, and meet B's sentinels on it.
  const decoy = a.cluster.replicas[0]!.name;
  await askRedis(a.lab, decoy, "CONFIG", "SET", "replica-announce-ip", b.cluster.replicas[0]!.ip!);
  await askRedis(a.lab, decoy, "CLIENT", "KILL", "TYPE", "master");
  await b.lab.until("the sentinels have met", async () => {
    const group = await sentinelInfo(b.lab, b.cluster.sentinels[0]!.name);
    return Number(group["num-other-sentinels"]) === 5;
  });

  await b.lab.deletePod(b.cluster.master.name);
  await untilGone(b.lab, b.cluster.master);
  await b.lab.untilValue(
    "Reknit has refused",
    () => codesOf(b.lab),
    (codes) => codes.includes("SentinelsShared"),
  );

  for (const { name } of a.cluster.sentinels)
    expect(await sentinelInfo(a.lab, name)).toMatchObject({ ip: a.cluster.master.ip });
  await expectEverywhere(a.lab, a.cluster, "only-in-a");
});
