import { readFile } from "node:fs/promises";
import { journalEntrySchema } from "../../../shared/model/journal.ts";
import { redisImage } from "../../lab/images/catalog.ts";
import { type ClusterWriter, startClusterWriter, type Write } from "../../lab/redis-cluster/client.ts";
import { clusterResource, clusterWorkloads, podNames } from "../../lab/redis-cluster/manifests.ts";
import { missingWrites, untilWhole, wholeShards } from "../../lab/redis-cluster/whole.ts";
import type { Loss } from "../judge/losses.ts";
import { outageClock } from "../judge/outages.ts";
import type { Setting } from "../makers.ts";
import { type Subject, untilAdopted } from "../subject.ts";

const config = ["appendonly yes", "cluster-node-timeout 5000"];
/** Redis gives up a master's own writes within this time of replacing it. */
const replacedWithinMs = 30_000;

/** Three shards of two servers, each with its data and its nodes.conf on a volume. */
export function clusterSubject({ lab: sandbox, name, place, evidence }: Setting): Subject {
  const lab = { ...sandbox, direct: true };
  const clock = outageClock();
  const judged = new Set<number>();
  let writer: ClusterWriter | undefined;

  /** Every write is on a volume, so a lost one is excused only if Redis itself replaced a master that no replica heard. */
  async function lossOf({ id, at, pod, replicated }: Write): Promise<Loss> {
    if (replicated) return { id, kind: "had-a-copy", why: "a replica had confirmed it" };
    const lines = (await readFile(evidence.path("journal.jsonl"), "utf8")).split("\n").slice(0, -1);
    const byReknit = lines
      .filter((line) => line.includes(lab.namespace) && line.includes('"outcome"'))
      .map((line) => journalEntrySchema.parse(JSON.parse(line)))
      .flatMap((entry) => (entry.kind === "outcome" ? entry.outcomes : []))
      .filter(({ verb, result }) => ["promote", "switchover"].includes(verb) && result !== "stale")
      .some(
        ({ time, target }) =>
          partners.get(pod) === target.name &&
          Date.parse(time) > at &&
          Date.parse(time) < at + replacedWithinMs,
      );
    return byReknit
      ? { id, kind: "had-a-copy", why: `Reknit replaced ${pod}, which held it` }
      : { id, kind: "cut-off", why: `Redis replaced ${pod}` };
  }
  const partners = new Map<string, string>();

  return {
    name,
    engine: "redis-cluster",
    lab,
    resource: "cache",
    acknowledged: () => writer?.acknowledged.length ?? 0,
    outages: clock.outages,
    async begin() {
      await lab.apply([
        ...place(clusterWorkloads(await lab.image(redisImage), { config, claims: true })),
        clusterResource(),
      ]);
      for (const { master, replica } of await untilWhole(lab))
        partners.set(master.name, replica.name).set(replica.name, master.name);
      await untilAdopted(lab, "cache");
      writer = startClusterWriter(lab, { pauseMs: 100, onWrite: () => clock.acknowledged() });
    },
    async whole() {
      await wholeShards(lab);
      await writer!.writesAgain(3000);
      const [first, second, third] = await wholeShards(lab);
      return {
        leader: first!.master,
        "follower-1": first!.replica,
        "leader-2": second!.master,
        "follower-2": second!.replica,
        "leader-3": third!.master,
      };
    },
    async audit() {
      const lost = (await missingWrites(lab, writer!.acknowledged)).filter(({ id }) => !judged.has(id));
      for (const { id } of lost) judged.add(id);
      return Promise.all(lost.map(lossOf));
    },
    async mendByHand() {
      await Promise.all(
        podNames.map((pod) => lab.core.deleteNamespacedPod({ namespace: lab.namespace, name: pod })),
      );
      return [];
    },
    stop: () => void writer?.stop(),
  };
}
