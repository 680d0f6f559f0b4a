import { digest } from "../../../base/digest.ts";
import type { Loss } from "../../../model/plan.ts";
import type { Memory } from "../snapshot.ts";
import type { Node } from "./ring.ts";

export interface Lineage {
  hostIds: Memory["hostIds"];
  losses?: Loss[];
}

/**
 * A ring keeps its data while its nodes are replaced one at a time, so each look at it shares a host id
 * with the one before. `complete`: every pod answered, and no disk of the ring waits for its pod.
 */
export function traceRing(nodes: Node[], before: Memory["hostIds"], complete: boolean): Lineage {
  if (nodes.length === 0) return { hostIds: before };
  const listed = nodes.flatMap(({ hostId, peers }) => [
    hostId,
    ...peers.flatMap((peer) => peer.hostId ?? []),
  ]);
  const hostIds = [...new Set(listed)].toSorted();
  if (!before || before.some((id) => hostIds.includes(id))) return { hostIds };
  if (!complete) return { hostIds: before };
  const message =
    "The ring has none of the nodes that it had when Reknit last saw it, so it started again without their data. " +
    "Unless they were replaced one by one in the meantime, restore from a backup.";
  return { hostIds, losses: [{ id: `ring/${digest(before)}`, severity: "critical", message }] };
}
