import { elapsed, seconds } from "../base/duration.ts";
import { claimsMountedBy } from "../kubernetes/declared.ts";
import { withoutOrdinal } from "../kubernetes/pod-state.ts";
import type { Group } from "./group.ts";

/** A controller makes a new workload's pods and claims within this time of each other. */
const togetherMs = seconds(20);

/**
 * Whether these are the first pods that the cluster has had. A memory that is empty does not show that,
 * since a StatefulCluster can be restored without its status. A pod that is younger than its StatefulSet
 * or its claim has had a predecessor, and so has a claim that waits for its pod.
 */
export function isNewlyMade(
  { pods, statefulSets }: Group,
  claims: { name: string; created?: string }[],
): boolean {
  const mounted = new Set(pods.flatMap(claimsMountedBy));
  const isFirst = (pod: Group["pods"][number]): boolean => {
    const { name, creationTimestamp: born } = pod.metadata;
    const own = claimsMountedBy(pod);
    const earlier = [
      statefulSets.find(({ metadata }) => metadata.name === withoutOrdinal(name))?.metadata.creationTimestamp,
      ...claims
        .filter((claim) => own.includes(claim.name) || !mounted.has(claim.name))
        .map(({ created }) => created),
    ];
    return earlier.every((time) => !time || !born || elapsed(time, born) <= togetherMs);
  };
  return pods.length > 0 && pods.every(isFirst);
}
