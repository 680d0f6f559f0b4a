import { isNewlyMade } from "../../../engine-kit/newly-made.ts";
import { wasFormed } from "./safeguards.ts";
import type { Situation } from "./situation.ts";

/**
 * Blank servers and an empty status are also what a used cluster shows once it has lost its volumes and its
 * StatefulCluster has been restored. A server that has run since its StatefulSet was made, and knows of no group,
 * rules that out.
 */
export function isFirstInstall(situation: Situation): boolean {
  const { memory, members, seen } = situation;
  if (wasFormed(situation)) return false;
  if (memory.firstInstall) return true;
  if (seen.statefulSetsUnknown) return false;
  return seen.group.pods
    .filter(({ metadata }) => members.some(({ pod }) => pod === metadata.name))
    .filter(({ status }) => status.containerStatuses.every(({ restartCount }) => restartCount === 0))
    .some((pod) => isNewlyMade({ ...seen.group, pods: [pod] }, []));
}
