// The floor: the least that anything could do. It has no queue, lock, journal or check, and talks straight to the pods.
import { type V1Pod, Watch } from "@kubernetes/client-node";
import type { Redis } from "ioredis";
import * as z from "zod";
import { withRedis } from "../../chaos/redis/connection.ts";
import { sentinelInfo } from "../../lab/redis/ask.ts";
import { masterName } from "../../lab/redis/manifests.ts";
import type { WholeCluster } from "../../lab/redis/whole.ts";
import type { Sandbox } from "../../lab/sandbox/sandbox.ts";

const onSentinel = <Result>(host: string, work: (redis: Redis) => Promise<Result>) =>
  withRedis({ host, port: 26379 }, work);

/** Watches the master's pod, and fails over when Kubernetes shows that its process has ended. `done` tells of that. */
export async function armScript(lab: Sandbox, { master, replicas, sentinels }: WholeCluster) {
  const peers = await Promise.all(
    sentinels.map(async ({ ip }) => ({
      ip: ip!,
      id: z.string().parse(await onSentinel(ip!, (redis) => redis.call("SENTINEL", "MYID"))),
    })),
  );
  const epoch = Number((await sentinelInfo(lab, sentinels[0]!.name))["config-epoch"]) + 1;

  async function failOver() {
    const offsets = await Promise.all(
      replicas.map(async ({ ip }) => {
        const info = await withRedis({ host: ip! }, (redis) => redis.info("replication"));
        return { host: ip!, offset: Number(/master_repl_offset:(\d+)/.exec(info)![1]) };
      }),
    );
    const [best, ...others] = offsets.toSorted((a, b) => b.offset - a.offset);
    await withRedis(best!, (redis) => redis.replicaof("NO", "ONE"));
    await Promise.all(others.map((other) => withRedis(other, (redis) => redis.replicaof(best!.host, 6379))));
    await Promise.all(
      peers.map(({ ip }, index) => {
        // A hello comes in the name of another sentinel.
        const peer = peers[(index + 1) % peers.length]!;
        const hello = [peer.ip, 26379, peer.id, epoch, masterName, best!.host, 6379, epoch].join();
        return onSentinel(ip, (redis) => redis.publish("__sentinel__:hello", hello));
      }),
    );
  }

  const ended = new AbortController();
  const done = new Promise((resolve) => ended.signal.addEventListener("abort", resolve)).then(failOver);
  const watching = await new Watch(lab.config).watch(
    `/api/v1/namespaces/${lab.namespace}/pods`,
    { fieldSelector: `metadata.name=${master.name}` },
    (type, { status }: V1Pod) => {
      const container = status?.containerStatuses?.[0];
      if (type === "DELETED" || !container?.state?.running || container.restartCount > master.restarts)
        ended.abort();
    },
    () => {},
  );
  return { done: done.finally(() => watching.abort()) };
}
