import { registry } from "../../engines/registry.ts";
import type { StatefulCluster } from "../../kubernetes/resources.ts";
import type { ConcernName } from "../../model/plan.ts";
import { policySchema } from "../../model/policy.ts";
import type { PendingPlan, StoredFinding } from "../../model/status.ts";
import type { SwitchoverStatus } from "../../model/switchover.ts";
import { latestRequests, specInForce } from "../../reconcile/requests.ts";
import { readyCondition } from "../../reconcile/status.ts";
import { type Diagnosis, isFault } from "./diagnosis.ts";

export type WaitingPlan = PendingPlan & { concern: ConcernName; approved: boolean };

/** What Reknit last reported of a cluster: one entry of `reknit status -o json`. */
export interface LastReport extends Omit<Diagnosis, "findings" | "actions" | "discovered"> {
  /** Left out if only `spec.paused` pauses it. */
  pausedBy?: string;
  pausedAt?: string;
  /** When `ready` last changed. */
  since?: string;
  /** The spec has changed since the status was written. */
  outdated: boolean;
  findings: StoredFinding[];
  pendingPlans: WaitingPlan[];
  /** The latest that a person asked for. */
  switchover?: SwitchoverStatus;
}

/** Loose, so that a fault in the engine's part of the spec does not hide the mode. */
const loosePolicySchema = policySchema.loose();

const neverSeen = {
  reason: "NotSeenYet",
  message: "No Reknit has reported on this cluster. Check that one is running, or use reknit diagnose.",
};

export function lastReportOf(cluster: StatefulCluster): LastReport {
  const { metadata, status } = cluster;
  const policy = loosePolicySchema.safeParse(specInForce(cluster)).data;
  const { pause } = latestRequests(cluster);
  const condition = readyCondition(status);
  const { reason, message } = condition ?? neverSeen;
  const { concerns = [], findings = [] } = status;
  return {
    namespace: metadata.namespace ?? "",
    name: metadata.name,
    engine: Object.keys(registry).find((name) => policy?.[name] !== undefined),
    mode: policy?.mode,
    paused: policy?.paused,
    ...(pause?.paused && { pausedBy: pause.by, pausedAt: pause.at }),
    state: reason,
    summary: message,
    ready: condition?.status === "True",
    since: status.brokenSince ?? condition?.lastTransitionTime,
    outdated: condition !== undefined && status.observedGeneration !== metadata.generation,
    concerns: concerns.map(({ name, state, summary, ready }) => ({ name, state, summary, ready })),
    members: concerns.flatMap(({ members = [] }) => members),
    findings,
    risks: status.risks ?? [],
    audit: status.audit,
    pendingPlans: concerns.flatMap(({ name, pendingPlan }) =>
      pendingPlan
        ? [{ ...pendingPlan, concern: name, approved: pendingPlan.id === policy?.approvedPlan }]
        : [],
    ),
    switchover: status.switchover,
  };
}

export function needsAttention({ ready, findings }: LastReport): boolean {
  return !ready || findings.some(isFault);
}
