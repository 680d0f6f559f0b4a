import { describePod } from "../../../kubernetes/pod-state.ts";
import type { Finding } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import { sentinelsNeeded } from "./election.ts";
import { namesOf, type Redis, runningCount, type View } from "./view.ts";

// Why Reknit changes no Redis and no sentinel.

export function wrongGroup(view: View, sentinel: string, name: string): Finding {
  const message = `Changing nothing: sentinel ${sentinel} monitors the group "${name}", not "${view.spec.masterName}", and two groups would each fail over by themselves. Set spec.redisSentinel.masterName to "${name}".`;
  return finding("MasterNameMismatch", message);
}

export function quorumLost(view: View): Finding {
  const { sentinels } = view;
  const message = [
    `Not promoting a replica: the master is gone and only ${runningCount(sentinels)} of ${sentinels.desired} sentinels run.`,
    ...sentinels.stopped.map((pod) => `Pod ${pod.metadata.name} is ${describePod(pod)}.`),
    `Healing resumes by itself when ${sentinelsNeeded(view)} are up.`,
  ].join(" ");
  return finding("QuorumLost", message);
}

export const foreignMaster: Finding = finding(
  "ForeignMaster",
  "Not promoting a replica: the old master's address now belongs to a pod outside this cluster, so the replicas may hold that pod's data. Check their keys, then run REPLICAOF NO ONE on the one to keep.",
);

export function failingOver(isOverdue: boolean): Finding {
  if (!isOverdue) {
    return finding("FailingOver", "Sentinel is replacing the master, and Reknit lets it.");
  }
  const message =
    "Sentinel has not finished a failover in twice its failover-timeout. Check the sentinels' logs for -failover-abort.";
  return finding("FailoverStalled", message);
}

export function masterUnknown(evidence: string): Finding {
  const message = `Not choosing a master, since ${evidence}. Healing resumes when that pod answers or Kubernetes shows it gone.`;
  return finding("MasterUnknown", message);
}

export function twoMasters(masters: Redis[]): Finding {
  const message = `${namesOf(masters)} are each a master, and no majority of sentinels names one that holds data. Offsets cannot tell which is right. Compare their keys, then run REPLICAOF on the one to discard, with the address of the one to keep.`;
  return finding("TwoMasters", message);
}

export function noSuccessor(holders: Redis[]): Finding {
  const message = `Not promoting a replica: of ${namesOf(holders)}, none that may be promoted is known to have all of the others' data. Their replication histories are unrelated, or the one furthest ahead has replica-priority 0. Run REPLICAOF NO ONE on the one to keep.`;
  return finding("NoSafeSuccessor", message);
}

export function waitingToForm(view: View, waitingFor: string): Finding {
  const message = `No Redis that answers holds data, but a cluster is formed only from a full view. Waiting for ${waitingFor}.`;
  return view.memory.formed
    ? finding("WaitingToForm", message)
    : finding("WaitingToForm", message, { severity: "info", criticalAfterMs: undefined });
}
