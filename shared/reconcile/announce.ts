import type { Kubernetes } from "../kubernetes/api.ts";
import { coreEvents, statefulClusters } from "../kubernetes/resources.ts";
import type { Outcome } from "../model/journal.ts";
import type { ClusterRef } from "../model/names.ts";
import { onlyRemembers } from "../model/plan.ts";
import type { ClusterStatus } from "../model/status.ts";
import { brokenSince, newFindings, readyCondition } from "./status.ts";
import { describeAction } from "./summary.ts";

const limits = { eventsPerPass: 20, messageLength: 1000 };

export interface Announcement {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}

/** What a pass has to say in Kubernetes Events: each new finding or severity, each action done, and a return to health. */
export function announcements(
  before: ClusterStatus,
  after: ClusterStatus,
  outcomes: Outcome[],
): Announcement[] {
  const found = newFindings(before, after).map(({ code, severity, message }): Announcement => ({
    type: severity === "info" ? "Normal" : "Warning",
    reason: code,
    message,
  }));
  const done = outcomes
    .filter((outcome) => outcome.result === "done" && !onlyRemembers(outcome))
    .map((outcome): Announcement => ({
      type: "Normal",
      reason: "Repaired",
      message: `${describeAction(outcome)}: ${outcome.reason}`,
    }));
  return [...healed(before, after), ...found, ...done].slice(0, limits.eventsPerPass);
}

function healed(before: ClusterStatus, after: ClusterStatus): Announcement[] {
  const recovery = recoveryBetween(before, after);
  if (!recovery) return [];
  const message = readyCondition(after)?.message ?? "";
  return recovery.lostWrites
    ? [{ type: "Warning", reason: "ServingAfterLoss", message: `Writes were lost. ${message}` }]
    : [{ type: "Normal", reason: "Healed", message }];
}

/** When the fault began, and whether writes were lost, if this pass saw its end. */
export function recoveryBetween(
  before: ClusterStatus,
  after: ClusterStatus,
): { since: string; lostWrites?: true } | undefined {
  const since = brokenSince(before);
  if (since === undefined || readyCondition(after)?.status !== "True") return undefined;
  const lost = after.losses?.some(({ acknowledged, at }) => !acknowledged || at >= since);
  return { since, lostWrites: lost || undefined };
}

export function announce(
  kubernetes: Kubernetes,
  cluster: ClusterRef,
  announcement: Announcement,
  now: string,
): Promise<void> {
  return kubernetes.create(coreEvents, cluster.namespace, {
    metadata: { generateName: `${cluster.name.slice(0, 50).replace(/\.$/, "")}-` },
    involvedObject: { apiVersion: statefulClusters.apiVersion, kind: statefulClusters.kind, ...cluster },
    ...announcement,
    message: announcement.message.slice(0, limits.messageLength),
    source: { component: "reknit" },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  });
}
