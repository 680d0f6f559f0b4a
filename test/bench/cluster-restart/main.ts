// Deletes all six pods of a Redis Cluster, and times its return under Reknit and under a bare script.
import { setTimeout as sleep } from "node:timers/promises";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { runInLab } from "../../chaos/in-lab.ts";
import { withSession } from "../../chaos/session.ts";
import { untilAdopted } from "../../chaos/subject.ts";
import { redisImage } from "../../lab/images/catalog.ts";
import { type ClusterLab, startClusterWriter, tags, withServer } from "../../lab/redis-cluster/client.ts";
import { clusterResource, clusterWorkloads, podNames } from "../../lab/redis-cluster/manifests.ts";
import { missingWrites, untilWhole } from "../../lab/redis-cluster/whole.ts";
import type { PodSummary } from "../../lab/sandbox/pods.ts";
import { rotated } from "../contenders.ts";
import { percentile, report } from "../report.ts";

const rounds = 6;
const pollMs = 50;
const config = ["appendonly yes", "repl-diskless-sync-delay 0"];

async function poll<Result>(attempt: () => Promise<Result | false>) {
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(pollMs)) {
    const result = await attempt().catch(() => false as const);
    if (result) return result;
  }
  throw new Error("The cluster did not come back.");
}

const askAll = <Result>(lab: ClusterLab, pods: PodSummary[], ask: Parameters<typeof withServer<Result>>[2]) =>
  Promise.all(pods.map((pod) => withServer(lab, pod, ask)));

/** A restarted master takes writes for a while even with no peer, so each must also know where the others are. */
async function takesWrites(lab: ClusterLab, pods: PodSummary[]) {
  const lists = await askAll(lab, pods, async (redis) =>
    String(await redis.cluster("NODES")).replace(/.*handshake.*/g, ""),
  );
  if (!lists.every((list, own) => pods.every(({ ip }, at) => at === own || list.includes(` ${ip}:`))))
    return false;
  const replies = await askAll(lab, pods, (redis) =>
    Promise.allSettled(tags.map(({ tag }) => redis.set(`probe{${tag}}`, 1))),
  );
  return replies.flat().filter(({ status }) => status === "fulfilled").length === tags.length;
}

async function restart(lab: ClusterLab, isScripted: boolean) {
  const old = new Set((await lab.pods()).map(({ uid }) => uid));
  const deletedAt = Date.now();
  await lab.core.deleteCollectionNamespacedPod({ namespace: lab.namespace });
  const pods = await poll(async () => {
    const fresh = (await lab.pods()).filter(({ uid, ip }) => ip && !old.has(uid));
    return fresh.length === podNames.length && (await askAll(lab, fresh, (redis) => redis.ping())) && fresh;
  });
  const listeningAt = Date.now();
  if (isScripted)
    await askAll(lab, pods, (redis) => Promise.all(pods.map(({ ip }) => redis.cluster("MEET", ip!, 6379))));
  await poll(() => takesWrites(lab, pods));
  return { sinceStart: Date.now() - listeningAt, sinceDeletion: Date.now() - deletedAt };
}

await runInLab([redisImage], async () => {
  const sides = ["reknit", "script"] as const;
  const times = { reknit: [], script: [] } as Record<
    (typeof sides)[number],
    Awaited<ReturnType<typeof restart>>[]
  >;
  let lost = 0;
  const { runErrors } = await withSession(
    "cluster-restart",
    { managed: ["cluster-restart"], unmanaged: [] },
    async (session) => {
      const lab = { ...session.lab("cluster-restart"), direct: true };
      await lab.apply([
        ...clusterWorkloads(await lab.image(redisImage), { config, claims: true }),
        clusterResource(),
      ]);
      await untilWhole(lab);
      const writer = startClusterWriter(lab);
      for (let round = 0; round < rounds; round += 1)
        for (const side of rotated(sides, round)) {
          await untilAdopted(lab, "cache");
          const spec = { paused: side === "script" };
          await lab.kubernetes.patch(statefulClusters, { namespace: lab.namespace, name: "cache" }, { spec });
          await writer.writesAgain();
          times[side].push(await restart(lab, side === "script"));
          await untilWhole(lab);
        }
      await writer.stop();
      lost = (await missingWrites(lab, writer.acknowledged)).length;
      console.log(`The client lost ${lost} of ${writer.acknowledged.length} writes.`);
    },
  );
  if (runErrors.length > 0) return false;
  const figure = (measure: string, key: "sinceStart" | "sinceDeletion") => {
    const [reknit, baseline] = sides.map((side) =>
      percentile(
        times[side].map((each) => each[key]),
        0.5,
      ),
    );
    return { measure, unit: "ms", reknit: reknit!, baseline, atMost: 1.5 };
  };
  report([
    figure("From the last server's start, median", "sinceStart"),
    figure("From the deletion, median", "sinceDeletion"),
  ]);
  return true;
});
