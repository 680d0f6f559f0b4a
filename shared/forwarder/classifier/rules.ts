import { isDeepStrictEqual } from "node:util";
import type { FunctionName } from "../../model/event.ts";
import { matches } from "../../model/selector.ts";
import type { Role } from "./cluster.ts";
import type { ClaimFacts, Facts, PodFacts, ServiceFacts, SetFacts } from "./facts.ts";
import type { Cluster } from "./namespace-index.ts";

/** Which function to wake, and one word for why. */
export interface Wakeup {
  to: FunctionName;
  reason: string;
}

/** An object as one cluster sees it. It has no `before` if it is new to that cluster. */
interface Change<Of extends Facts = Facts> {
  cluster: Cluster;
  role: Role;
  before: Of | undefined;
  after: Of;
}

export const changed = (reason: string): Wakeup => ({ to: "cluster-changed", reason });
const podDeleted = (reason: string): Wakeup => ({ to: "pod-deleted", reason });
const replaced = (reason: string): Wakeup => ({ to: "statefulset-replaced", reason });

export function wakeupOnDeletion({ kind }: Facts): Wakeup {
  if (kind === "Pod") return podDeleted("Deleted");
  return kind === "StatefulSet" ? replaced("Deleted") : changed("Deleted");
}

/** The most pressing thing that happened, if anything did that a pass would notice. */
export function wakeupOnChange(change: Change): Wakeup | undefined {
  const { before, after } = change;
  const relabelled = before && !isDeepStrictEqual(before.labels, after.labels);
  return wakeupByKind(change) ?? (relabelled ? changed("Relabelled") : undefined);
}

function wakeupByKind(change: Change): Wakeup | undefined {
  // An object never changes its kind, so `before` is of the same one.
  switch (change.after.kind) {
    case "Pod":
      return podChange(change as Change<PodFacts>);
    case "StatefulSet":
      return setChange(change as Change<SetFacts>);
    case "Service":
    case "PersistentVolumeClaim":
      return contentChange(change as Change<ServiceFacts | ClaimFacts>);
  }
}

function podChange(change: Change<PodFacts>): Wakeup | undefined {
  return isMonitorBeingReplaced(change) ? undefined : (podEnding(change) ?? podProgress(change));
}

/**
 * When a monitor is replaced, the old pod finishes and the new one appears without an address. Neither leaves anything
 * to repair, and a pass for each would only slow the new pod's start.
 */
function isMonitorBeingReplaced({ cluster, role, before, after }: Change<PodFacts>): boolean {
  if (role !== "monitor" || holdsData(after, cluster)) return false;
  if (before) return before.terminating && after.finished;
  return !after.ip && !after.finished && !after.unschedulable;
}

function holdsData({ labels }: PodFacts, { selectors }: Cluster): boolean {
  return selectors.some(({ role, selector }) => role === "member" && matches(selector, labels));
}

function podEnding({ role, before, after }: Change<PodFacts>): Wakeup | undefined {
  const became = (fact: "finished" | "evicted" | "terminating"): boolean => after[fact] && !before?.[fact];
  const reason = after.evicted ? "Evicted" : "Finished";
  if (role === "monitor" && (became("finished") || became("evicted")))
    return { to: "sentinel-evicted", reason };
  if (became("finished")) return podDeleted(reason);
  return became("terminating") ? podDeleted("Terminating") : undefined;
}

function podProgress({ before, after }: Change<PodFacts>): Wakeup | undefined {
  if (!before) return changed("Added");
  if (after.finished) return undefined;
  if (after.restarts > before.restarts) return changed("Restarted");
  if (after.runningContainers > before.runningContainers) return changed("Started");
  if (after.runningContainers < before.runningContainers) return changed("Stopped");
  if (after.ip !== before.ip) return changed("AddressChanged");
  if (after.ready !== before.ready) return changed(after.ready ? "Ready" : "NotReady");
  return after.unschedulable && !before.unschedulable ? changed("Unschedulable") : undefined;
}

function setChange(change: Change<SetFacts>): Wakeup | undefined {
  const { before, after } = change;
  if (!before) return setArrival(change);
  if (after.terminating && !before.terminating) return replaced("Terminating");
  // Twice: when it is scaled to zero, and when its last pod has gone.
  const lastPodLeft = before.pods > 0 && after.pods === 0;
  if (after.wantedPods === 0 && (before.wantedPods > 0 || lastPodLeft)) return replaced("Emptied");
  if (after.wantedPods !== before.wantedPods) return changed(before.wantedPods === 0 ? "Revived" : "Scaled");
  if (after.generation !== before.generation || after.kept !== before.kept) return changed("Edited");
  return after.readyPods === before.readyPods ? undefined : changed("ReadinessChanged");
}

function setArrival({ cluster, role, after }: Change<SetFacts>): Wakeup {
  if (cluster.deletedSets.includes(after.name)) return replaced("Recreated");
  return role === "revision" && hasRevision(cluster) ? replaced("Superseded") : changed("Added");
}

function hasRevision(cluster: Cluster): boolean {
  for (const { facts, owners } of cluster.objects)
    if (facts.kind === "StatefulSet" && owners.get(cluster) === "revision") return true;
  return false;
}

function contentChange({ before, after }: Change<ServiceFacts | ClaimFacts>): Wakeup | undefined {
  if (!before) return changed("Added");
  if (after.terminating && !before.terminating) return changed("Terminating");
  return after.content === before.content ? undefined : changed("Edited");
}
