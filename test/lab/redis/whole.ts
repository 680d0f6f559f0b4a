import type { PodSummary } from "../sandbox/pods.ts";
import { type RedisLab, redisInfo, sentinelInfo } from "./ask.ts";
import { redisPods, sentinelPods } from "./manifests.ts";

export interface WholeCluster {
  master: PodSummary;
  replicas: PodSummary[];
  sentinels: PodSummary[];
}

export interface Expected {
  redis?: number;
  sentinels?: number;
  /** Where the sentinels run, if they are sidecars. */
  sentinelSelector?: string;
}

/** Waits for one master, replicas in sync with it, and sentinels that name it and have found the others. */
export function untilWhole(lab: RedisLab, expected: Expected = {}): Promise<WholeCluster> {
  return lab.until("the Redis cluster is whole", () => wholeCluster(lab, expected));
}

export async function runningPods(lab: RedisLab, selector: string): Promise<PodSummary[]> {
  return (await lab.pods(selector)).filter(({ phase, deleting }) => phase === "Running" && !deleting);
}

/** Asks the servers themselves, never Reknit. Rejects with the first thing that is amiss. */
export async function wholeCluster(lab: RedisLab, expected: Expected = {}): Promise<WholeCluster> {
  const { redis: redisCount = 3, sentinels: sentinelCount = 3, sentinelSelector = sentinelPods } = expected;
  const [pods, sentinels] = await Promise.all([
    runningPods(lab, redisPods),
    runningPods(lab, sentinelSelector),
  ]);
  insist(pods.length === redisCount, `${pods.length} Redis pods run`);
  insist(sentinels.length === sentinelCount, `${sentinels.length} sentinels run`);

  const servers = await Promise.all(pods.map(async (pod) => ({ pod, info: await redisInfo(lab, pod.name) })));
  const master = servers.find(({ info }) => info["role"] === "master");
  insist(master !== undefined, "there is no master");
  const replicas = servers.filter((server) => server !== master);
  for (const { pod, info } of replicas) {
    const inSync =
      info["master_link_status"] === "up" && info["master_replid"] === master.info["master_replid"];
    insist(inSync, `${pod.name} does not replicate ${master.pod.name}`);
  }

  for (const { name } of sentinels) {
    const group = await sentinelInfo(lab, name);
    const agrees = group["runid"] === master.info["run_id"] && group["flags"] === "master";
    insist(agrees, `${name} monitors ${group["ip"]} (${group["flags"]})`);
    insist(Number(group["num-slaves"]) >= replicas.length, `${name} has not found the replicas`);
    insist(Number(group["num-other-sentinels"]) >= sentinelCount - 1, `${name} has not found its peers`);
  }
  return { master: master.pod, replicas: replicas.map(({ pod }) => pod), sentinels };
}

function insist(condition: boolean, otherwise: string): asserts condition {
  if (!condition) throw new Error(otherwise);
}
