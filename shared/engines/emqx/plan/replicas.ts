// Durable storage keeps each shard on a few nodes only, and joining the cluster copies none of them.

import type { Seen } from "../snapshot.ts";
import { placeOf } from "./names.ts";
import { coreViews, runningNodes } from "./state.ts";

/** Why a revision's claims must stay for durable storage's sake, if they must. */
export function holdForReplicas(revision: string, seen: Seen): string | undefined {
  const { replicaNodes } = seen;
  if (!replicaNodes) return undefined;
  if (replicaNodes.kind === "unreachable")
    return `Where EMQX's durable storage keeps its replicas is unknown (${replicaNodes.detail}).`;
  if (replicaNodes.value.some((node) => node !== null && placeOf(node)?.statefulSet === revision))
    return "EMQX's durable storage still has replicas on its nodes. Scale it up, and move them with emqx ctl ds set-replicas.";
  const running = new Set(
    coreViews(seen)
      .flatMap(runningNodes)
      .map(({ node }) => node),
  );
  return replicaNodes.value.some((node) => node === null || (!placeOf(node) && !running.has(node)))
    ? "EMQX's durable storage has replicas on a stopped node that may be one of its own. Check emqx ctl ds info."
    : undefined;
}
