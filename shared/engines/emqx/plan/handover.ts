// A new revision's claims start empty. They get the data only if its cores join the old revision's: that is a handover.
// Removing the old nodes also removes the proof that they were joined, so the memory keeps it.

import { targetOf } from "../../../engine-kit/actions.ts";
import { withoutOrdinal } from "../../../kubernetes/pod-state.ts";
import type { Finding } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Evidence, Memory } from "../snapshot.ts";
import { coreViews, parseNodeName, type View } from "./nodes.ts";

/** Bounds the status. Older handovers are forgotten, which errs on the side of keeping claims. */
const handoversRemembered = 1000;

export const onlyCopy =
  "Its successor was never seen in one cluster with it and may have started empty, so its claims may hold the " +
  "only copy of the data. Reknit keeps them: recover what you need, then delete them and the StatefulSet by hand.";

export function recordHandovers({ seen, memory }: Evidence): Memory {
  const views = coreViews(seen);
  const wanted = seen.group.statefulSets.filter(({ spec }) => spec.replicas > 0);
  const createdAt = new Map(wanted.map(({ metadata }) => [metadata.name, metadata.creationTimestamp ?? ""]));
  const joined = new Set(views.flatMap((view) => joinedBySuccessor(view, createdAt)));
  const serving = views.flatMap(({ pod }) => withoutOrdinal(pod) ?? []);
  const unshared = new Set([...memory.unshared, ...serving].filter((set) => !joined.has(set)));
  const handedOver = new Set([...memory.handedOver, ...joined].filter((set) => !unshared.has(set)));
  // Counted for each revision and not in sum, since two run side by side during a rollout.
  const hasLoneCore = wanted.length > 0 && wanted.every(({ spec }) => spec.replicas === 1);
  return {
    unshared: [...unshared],
    handedOver: [...handedOver].slice(-handoversRemembered),
    ...((memory.hadLoneCore || hasLoneCore) && { hadLoneCore: true }),
  };
}

/** The revisions that a core lists beside a running core of their successor. `createdAt` has the wanted revisions. */
function joinedBySuccessor({ nodes, runningCores }: View, createdAt: Map<string, string>): string[] {
  const revisionOf = (node: string): string | [] => parseNodeName(node)?.statefulSet ?? [];
  const successors = runningCores.flatMap(revisionOf).flatMap((set) => createdAt.get(set) ?? []);
  return nodes
    .flatMap(({ node }) => revisionOf(node))
    .filter((set) => {
      const created = createdAt.get(set);
      // Any wanted revision succeeds one that is no longer wanted, which covers a rollback.
      return successors.some((successor) => created === undefined || successor > created);
    });
}

/**
 * For a revision that Reknit never saw running, this goes by the cluster's size. Several cores replace each other
 * by joining, but the successor of a lone core is known to start empty.
 */
export function mayBeOnlyCopy(revision: string, memory: Memory, forgotten: boolean = false): boolean {
  if (memory.handedOver.includes(revision)) return false;
  return forgotten || memory.unshared.includes(revision) || memory.hadLoneCore === true;
}

export function onlyCopyFindings({ seen: { group }, memory }: Evidence): Finding[] {
  const withPods = new Set(group.pods.map(({ metadata }) => withoutOrdinal(metadata.name)));
  return group.statefulSets
    .filter(({ spec }) => spec.replicas === 0 && spec.volumeClaimTemplates.length > 0)
    .filter(({ metadata: { name } }) => !withPods.has(name) && mayBeOnlyCopy(name, memory))
    .map((set) => {
      const message = `StatefulSet ${set.metadata.name} was replaced. ${onlyCopy}`;
      return finding("OnlyCopyOfData", message, { target: targetOf("StatefulSet", set) });
    });
}
