import type { Revision } from "../../../engine-kit/engine.ts";
// A new revision's claims start empty, and are filled only if its cores join the old ones.
import { withoutOrdinal } from "../../../kubernetes/pod-state.ts";
import type { Evidence, Memory, Seen } from "../snapshot.ts";
import { placeOf } from "./names.ts";
import { holdForReplicas } from "./replicas.ts";
import { classify, coreViews, runningCores, runningNodes, type View } from "./state.ts";

/** Forgetting a handover errs on the side of keeping. */
const handoversRemembered = 1000;

export function learn({ seen, memory }: Evidence): Memory {
  const views = coreViews(seen);
  const joined = new Set(views.flatMap((view) => succeededIn(view, seen)));
  const serving = new Set(views.flatMap(({ pod }) => withoutOrdinal(pod) ?? []));
  const unshared = new Set([...memory.unshared, ...serving].filter((set) => !joined.has(set)));
  const handedOver = new Set([...memory.handedOver, ...joined].filter((set) => !unshared.has(set)));
  return {
    unshared: [...unshared],
    handedOver: [...handedOver].slice(-handoversRemembered),
    ...((memory.hadLoneCore || hasLoneCore(seen)) && { hadLoneCore: true }),
  };
}

/** By revision and not in sum, since two run side by side during a rollout. */
function hasLoneCore({ group }: Seen): boolean {
  const wanted = group.statefulSets.filter(({ spec }) => spec.replicas > 0);
  return wanted.length > 0 && wanted.every(({ spec }) => spec.replicas === 1);
}

/**
 * Where Reknit saw neither a revision's life nor its end, it goes by the cluster's size: several cores
 * replace each other by joining, while a lone one is known to start afresh.
 */
export function mayBeOnlyCopy(
  revision: string,
  { unshared, handedOver, hadLoneCore }: Memory,
  forgotten = false,
): boolean {
  if (handedOver.includes(revision)) return false;
  return forgotten || unshared.includes(revision) || hadLoneCore === true;
}

export const onlyCopy =
  "Its successor was never seen in one cluster with it and may have started empty, so its claims may hold the " +
  "only copy of the data. Reknit keeps them: recover what you need, then delete them and the StatefulSet by hand.";

export function holdRevision(
  { name, hasClaims, forgotten }: Revision,
  evidence: Evidence,
): string | undefined {
  const { seen } = evidence;
  const running = coreViews(seen)
    .flatMap(runningNodes)
    .filter(({ node }) => placeOf(node)?.statefulSet === name);
  if (running.some(({ connections }) => connections > 0))
    return "EMQX says that its nodes still serve sessions.";
  if (running.length > 0) return "EMQX says that its nodes still run.";
  if (classify(seen).kind !== "agreed")
    return "Whether EMQX still needs it is unknown until every running core answers and all are in one cluster.";
  if (!hasClaims) return undefined;
  return mayBeOnlyCopy(name, learn(evidence), forgotten) ? onlyCopy : holdForReplicas(name, seen);
}

/** The revisions in a membership that also has a running core of their successor. */
function succeededIn(view: View, { group }: Seen): string[] {
  const wanted = group.statefulSets.filter(({ spec }) => spec.replicas > 0);
  const createdAt = new Map(wanted.map(({ metadata }) => [metadata.name, metadata.creationTimestamp ?? ""]));
  const setsOf = (nodes: string[]): string[] => [
    ...new Set(nodes.flatMap((node) => placeOf(node)?.statefulSet ?? [])),
  ];
  const heirs = setsOf(runningCores(view)).flatMap((set) => createdAt.get(set) ?? []);
  // Any wanted revision succeeds one that is no longer wanted, which covers a rollback.
  return setsOf(view.nodes.map(({ node }) => node)).filter((set) => {
    const created = createdAt.get(set);
    return heirs.some((heir) => created === undefined || heir > created);
  });
}
