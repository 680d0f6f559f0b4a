import type { Revision } from "../../../engine-kit/engine.ts";
import { classify } from "../plan.ts";
import type { Evidence } from "../snapshot.ts";
import { mayBeOnlyCopy, onlyCopy, recordHandovers } from "./handover.ts";
import { coreViews, parseNodeName } from "./nodes.ts";

/** The first reason why retention must keep this revision, if there is one. */
export function holdRevision(revision: Revision, evidence: Evidence): string | undefined {
  const { seen } = evidence;
  const isOwn = (node: string): boolean => parseNodeName(node)?.statefulSet === revision.name;
  const running = coreViews(seen).flatMap((view) => view.running);
  const own = running.filter(({ node }) => isOwn(node));
  if (own.some(({ connections }) => connections > 0)) return "EMQX says that its nodes still serve sessions.";
  if (own.length > 0) return "EMQX says that its nodes still run.";
  if (classify(seen).kind !== "one-cluster")
    return "Whether EMQX still needs it is unknown until every running core answers and all are in one cluster.";

  if (!revision.hasClaims) return undefined;
  if (mayBeOnlyCopy(revision.name, recordHandovers(evidence), revision.forgotten)) return onlyCopy;

  // Durable storage keeps each shard on a few nodes only, and a core that joins gets no copy of any.
  if (seen.replicaNodes?.kind === "unreachable")
    return `Where EMQX's durable storage keeps its replicas is unknown (${seen.replicaNodes.detail}).`;
  const replicas = seen.replicaNodes?.value ?? [];
  if (replicas.some((node) => node !== null && isOwn(node)))
    return "EMQX's durable storage still has replicas on its nodes. Scale it up, and move them with emqx ctl ds set-replicas.";
  const runningNames = new Set(running.map(({ node }) => node));
  if (replicas.some((node) => node === null || (!parseNodeName(node) && !runningNames.has(node))))
    return "EMQX's durable storage has replicas on a stopped node that may be one of its own. Check emqx ctl ds info.";
  return undefined;
}
