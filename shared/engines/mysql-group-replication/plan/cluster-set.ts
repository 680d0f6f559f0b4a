import { criticalIfItLasts, type merge, type Situation } from "./situation.ts";

type Steps = ReturnType<typeof merge>;

/**
 * Only a ClusterSet's other clusters know whether this one has been replaced as their primary. Starting it again
 * could give the set two primaries, so Reknit does no more than rejoin members to a group that has its majority.
 */
export function limitToClusterSet(steps: Steps, hasMajority: boolean, { members, memory }: Situation): Steps {
  if (!memory.formed?.inClusterSet && !members.some(({ inClusterSet }) => inClusterSet)) return steps;
  const repairs = hasMajority ? steps.repairs.filter(({ risk }) => risk === undefined) : [];
  if (hasMajority && repairs.length === steps.repairs.length) return steps;
  const message =
    "This group is part of an InnoDB ClusterSet, whose other clusters Reknit cannot see, so it offers no plan. Use MySQL Shell: check the ClusterSet's status(), then run forceQuorumUsingPartitionOf or rebootClusterFromCompleteOutage, and rejoinCluster.";
  return { ...steps, repairs, findings: [criticalIfItLasts("InClusterSet", message), ...steps.findings] };
}
