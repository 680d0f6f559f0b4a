import { expect, onTestFinished } from "vitest";
import { memorySchema } from "../../../shared/engines/redis-cluster/snapshot.ts";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { redisImage } from "../../lab/images/catalog.ts";
import { type ClusterLab, startClusterWriter } from "../../lab/redis-cluster/client.ts";
import { clusterResource, clusterWorkloads, type Layout } from "../../lab/redis-cluster/manifests.ts";
import { missingWrites, untilWhole } from "../../lab/redis-cluster/whole.ts";
import { outcomesIn } from "../../outcomes.ts";
import { startReknit } from "../harness/reknit.ts";

/** Redis's own election would come too late for any test, so only Reknit can be what heals. */
export const noElection = "cluster-node-timeout 600000";

/** Has Reknit form a cluster from blank pods, and starts a client. */
export async function formCluster(
  lab: ClusterLab,
  layout: Layout,
  { nodes = {}, place = (workloads: object[]) => workloads } = {},
) {
  await lab.apply([...place(clusterWorkloads(await lab.image(redisImage), layout)), clusterResource(nodes)]);
  const reknit = await startReknit(lab, { backend: "embedded" });
  const ref = { namespace: lab.namespace, name: "cache" };
  const status = async () => (await lab.kubernetes.get(statefulClusters, ref))!.status;
  await untilWhole(lab);
  const writer = startClusterWriter(lab);
  onTestFinished(() => writer.stop());
  const edit = (spec: object) => lab.kubernetes.patch(statefulClusters, ref, { spec });

  /** Waits until the client writes, the servers are whole, and Reknit has seen that. Gives the shards. */
  async function healed() {
    await untilWhole(lab);
    await writer.writesAgain();
    await lab.kubernetes.patch(statefulClusters, ref, {
      metadata: { annotations: { "reknit.dev/test": String(Date.now()) } },
    });
    const shards = await untilWhole(lab);
    await lab.until("Reknit finds it healthy", async () => {
      const { concerns, memory } = await status();
      const { servers } = memorySchema.parse(memory?.["redisCluster"]);
      // A pass before the client's first write finds it healthy too, but knows of no keys to save.
      const isCurrent = shards.every(
        ({ master, replica }) => servers[replica.id]?.follows === master.id && servers[master.id]?.hadKeys,
      );
      return concerns?.[0]?.state === "Healthy" && isCurrent;
    });
    return shards;
  }

  async function outcomes(from = 0) {
    const entries = (await reknit.journal()).slice(from);
    return outcomesIn(entries).filter(({ result }) => result === "done");
  }

  return {
    reknit,
    writer,
    status,
    edit,
    healed,
    lost: () => missingWrites(lab, writer.acknowledged),
    /** Every command that succeeded, as its summary. */
    done: async () => (await outcomes()).map(({ summary }) => summary),
    /** Approves the plan that has this verb until it has run, since an approval lapses if the plan changes. */
    async approve(verb: string) {
      const from = (await reknit.journal()).length;
      await lab.until(`a plan to ${verb} has run`, async () => {
        if ((await outcomes(from)).some((outcome) => outcome.verb === verb)) return true;
        const plan = (await status()).concerns?.[0]?.pendingPlan;
        if (plan?.actions.some((action) => action.verb === verb)) await edit({ approvedPlan: plan.id });
        return false;
      });
    },
    async expectNoPage() {
      expect((await status()).findings?.filter(({ severity }) => severity === "critical") ?? []).toEqual([]);
    },
    /** With no grace period, Reknit has no time to move a master first. */
    async replacePods(names: string[], gracePeriodSeconds?: number) {
      const before = (await lab.pods()).filter(({ name }) => names.includes(name));
      await Promise.all(
        names.map((name) =>
          lab.core.deleteNamespacedPod({ namespace: lab.namespace, name, gracePeriodSeconds }),
        ),
      );
      await lab.until("the old pods are gone", async () =>
        (await lab.pods()).every((pod) => !before.some(({ uid }) => uid === pod.uid)),
      );
    },
    /** Kills the server. Its container starts again at the same address, without these files. */
    crash: (pod: string, wipe = "") =>
      lab.exec(pod, `echo ${wipe} > /data/wipe; killall -9 redis-server`).catch(() => undefined),
  };
}
