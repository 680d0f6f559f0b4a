import type { Pod } from "../../../kubernetes/objects.ts";
import { elapsed, seconds } from "../../../spec/duration.ts";
import { wasFormed } from "./safeguards.ts";
import type { Situation } from "./situation.ts";

/** A StatefulSet makes its first pod at once. */
const firstPodWithinMs = seconds(30);

/**
 * Blank servers and an empty status are also what a used cluster shows once it has lost its volumes and its
 * StatefulCluster has been restored. A server that is blank, and has run since its StatefulSet was made, rules that out.
 */
export function isFirstInstall(situation: Situation): boolean {
  const { memory, members, seen } = situation;
  if (wasFormed(situation)) return false;
  if (memory.firstInstall) return true;
  if (seen.statefulSetsUnknown) return false;
  const [madeAt] = seen.group.statefulSets
    .flatMap(({ metadata }) => metadata.creationTimestamp ?? [])
    .toSorted();
  const isFirst = ({ metadata: { creationTimestamp }, status }: Pod): boolean =>
    madeAt === undefined ||
    (creationTimestamp !== undefined &&
      Math.abs(elapsed(madeAt, creationTimestamp)) <= firstPodWithinMs &&
      status.containerStatuses.every(({ restartCount }) => restartCount === 0));
  return seen.group.pods.some(
    (pod) => isFirst(pod) && members.some((member) => member.pod === pod.metadata.name),
  );
}
