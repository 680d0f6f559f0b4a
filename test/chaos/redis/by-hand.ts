import { askRedis, askSentinel, redisInfo } from "../../lab/redis/ask.ts";
import { masterName, sentinelPods } from "../../lab/redis/manifests.ts";
import type { Sandbox } from "../../lab/sandbox/sandbox.ts";
import type { Layout } from "./layouts.ts";

interface Server {
  pod: string;
  ip: string;
}

/** Rebuilds the cluster around one server. */
export async function rebuildAround(lab: Sandbox, layout: Layout, master: Server, replicas: Server[]) {
  const sentinels = await lab.readyPods(sentinelPods, 3);
  const tellSentinels = (...words: string[]) =>
    Promise.allSettled(sentinels.map(({ name }) => askSentinel(lab, name, "SENTINEL", ...words)));
  const address = layout.addressOf(master);
  const { downAfterMs, failoverTimeoutMs } = layout.timings;

  await tellSentinels("REMOVE", masterName);
  await askRedis(lab, master.pod, "REPLICAOF", "NO", "ONE");
  for (const { pod } of replicas) await askRedis(lab, pod, "REPLICAOF", address, "6379");
  // A sentinel that meets the master before its replicas do finds them only ten seconds later.
  await lab.until(
    "the replicas are attached",
    async () => Number((await redisInfo(lab, master.pod))["connected_slaves"]) >= replicas.length,
  );
  await tellSentinels("MONITOR", masterName, address, "6379", "2");
  await tellSentinels("SET", masterName, "down-after-milliseconds", String(downAfterMs));
  await tellSentinels("SET", masterName, "failover-timeout", String(failoverTimeoutMs));
}
