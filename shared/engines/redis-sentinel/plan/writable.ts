import { targetOf } from "../../../engine-kit/actions.ts";
import type { Finding } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { RedisState } from "../snapshot.ts";
import { sentinelsNeeded } from "./election.ts";
import { linkedReplicas, type Redis, runningCount, type View, watchersOf } from "./view.ts";

/** Whether most sentinels, or the role label, lead a client to a master that takes its write. */
export function isWritable(view: View): boolean {
  const { roleLabel } = view.spec;
  const isLabelled = ({ pod }: Redis): boolean =>
    roleLabel !== undefined && pod.metadata.labels[roleLabel.key] === roleLabel.master;
  const isFound = (master: Redis): boolean =>
    view.watchers.length > 0
      ? watchersOf(view, master).length * 2 > runningCount(view.sentinels)
      : isLabelled(master);
  // Reknit reaches a pod through its node, so it can reach one that has dropped off the pods' network.
  const isCutOff = (master: Redis): boolean =>
    linkedReplicas(view, master).length === 0 &&
    watchersOf(view, master).filter(({ group }) => group.master.health === "down").length >=
      sentinelsNeeded(view);
  return (
    view.masters.some((master) => isFound(master) && !isCutOff(master) && !master.refusesWrites) ||
    view.redis.unknown.some(({ metadata }) => servesUnseen(view, metadata.name))
  );
}

/** A master that only Reknit cannot reach still feeds a replica, and answers the sentinels' pings. */
function servesUnseen(view: View, name: string): boolean {
  const inContact = view.watchers.filter(
    ({ group }) => group.master.health === "up" && view.redisAt(group.master) === name,
  );
  return inContact.length * 2 > runningCount(view.sentinels) && linkedReplicas(view, { name }).length > 0;
}

const refusals: Record<NonNullable<RedisState["refusesWrites"]>, string> = {
  disk: "it cannot write to its disk (MISCONF). Check its log, and the free space on its volume",
  memory: "it has reached maxmemory, and its policy is noeviction. Raise maxmemory, or delete keys",
  replicas: "it has fewer replicas in sync than min-replicas-to-write",
};

export function refusalFindings({ name, pod, refusesWrites }: Redis): Finding[] {
  if (!refusesWrites) return [];
  const message = `The master ${name} refuses writes: ${refusals[refusesWrites]}.`;
  return [finding("WritesRefused", message, { target: targetOf("Pod", pod) })];
}
