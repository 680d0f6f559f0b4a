import { targetOf } from "../../../engine-kit/actions.ts";
import { expectedPodNames } from "../../../engine-kit/group.ts";
import { describePod, isLive, isRunning, withoutOrdinal } from "../../../kubernetes/pod-state.ts";
import { type Finding, type Member, pageAfterMs } from "../../../model/plan.ts";
import type { Memory, Seen } from "../snapshot.ts";
import { mayBeOnlyCopy, onlyCopy } from "./handover.ts";
import { isReplicantPod, runsOn } from "./names.ts";
import { coreViews, runningCores, runningNodes, type StoppedNode, type View } from "./state.ts";

const whyStopped: Record<StoppedNode["cause"], string> = {
  replaced:
    "No pod has its name and no StatefulSet wants it, yet EMQX would list it until cluster.autoclean, by default a day.",
  "pod-exists": "It stays a member, because its pod exists. If this lasts, check that pod's logs.",
  wanted: "It stays a member, because a StatefulSet wants its pod back.",
  elsewhere:
    "It is not named after a pod of this namespace, so Reknit cannot tell whether it will return. If it will not, run emqx ctl cluster force-leave.",
};

export function stoppedFinding({ node, cause }: StoppedNode): Finding {
  return {
    code: cause === "replaced" ? "StaleMember" : "NodeStopped",
    severity: "warning",
    message: `Node ${node} is stopped. ${whyStopped[cause]}`,
    target: { kind: "Member", name: node },
  };
}

export function splitFinding(views: View[]): Finding {
  const sides = [...new Set(views.map((view) => `[${runningCores(view).join(", ")}]`))].toSorted();
  const message =
    `The ${views.length} running cores are not one cluster: they see ${sides.join(" and ")}. No node is removed and no ` +
    "revision deleted until they agree. If this lasts, check cluster discovery, the cookie, the licence and the network.";
  return { code: "ClusterSplit", severity: "warning", message, criticalAfterMs: pageAfterMs };
}

export function unaskedFinding(nodes: string[]): Finding {
  const message =
    `EMQX lists ${nodes.join(", ")} as running, but no running pod under the selector is that core, so not every core can be ` +
    "asked and no node is removed. A pod may be shutting down; otherwise widen spec.emqx.nodes.selector to every revision.";
  return { code: "CoreNotAsked", severity: "warning", message };
}

/** Pods that should run and do not, on Kubernetes' evidence alone. */
export function podFindings({ group }: Seen): Finding[] {
  const byName = new Map(group.pods.map((pod) => [pod.metadata.name, pod]));
  return expectedPodNames(group).flatMap((name): Finding[] => {
    const pod = byName.get(name);
    if (pod && isRunning(pod)) return [];
    const message = pod
      ? `Pod ${name} runs no broker: it is ${describePod(pod)}. If this lasts, check its events.`
      : `Pod ${name} is wanted and does not exist. If this lasts, check its StatefulSet's events.`;
    return [{ code: "MemberNotRunning", severity: "warning", message, target: { kind: "Pod", name } }];
  });
}

export function onlyCopyFindings(seen: Seen, memory: Memory): Finding[] {
  const withPods = new Set(seen.group.pods.map(({ metadata }) => withoutOrdinal(metadata.name)));
  return seen.group.statefulSets
    .filter(
      ({ spec, metadata }) =>
        spec.replicas === 0 && spec.volumeClaimTemplates.length > 0 && !withPods.has(metadata.name),
    )
    .filter(({ metadata }) => mayBeOnlyCopy(metadata.name, memory))
    .map((set) => ({
      code: "OnlyCopyOfData",
      severity: "warning",
      message: `StatefulSet ${set.metadata.name} was replaced. ${onlyCopy}`,
      target: targetOf("StatefulSet", set),
    }));
}

export function membersOf(seen: Seen): Member[] {
  const views = coreViews(seen);
  const silent = new Set(seen.views.filter(({ answer }) => answer.kind !== "answered").map(({ pod }) => pod));
  return seen.group.pods.filter(isLive).map((pod): Member => {
    const { name } = pod.metadata;
    const listings = views.flatMap((view) => runningNodes(view).find(({ node }) => runsOn(node, pod)) ?? []);
    const role = listings[0]?.role ?? (isReplicantPod(pod) ? "replicant" : "core");
    if (!isRunning(pod)) return { name, role, health: "down", note: describePod(pod) };
    if (silent.has(name) || views.length === 0) return { name, role, health: "unknown" };
    if (listings.length < views.length)
      return { name, role, health: "degraded", note: "Not every core lists it as running." };
    return { name, role, health: "ok" };
  });
}
