import type { LastReport, WaitingPlan } from "./last-report.ts";

/** Approving would do nothing, or something other than what the person saw. */
export class NotApprovable extends Error {
  override name = "NotApprovable";
}

export function assertPlansRun({ namespace, name, paused, mode }: LastReport): void {
  if (paused || mode === "observe")
    throw new NotApprovable(
      `${namespace}/${name} is ${paused ? "paused" : "in observe mode"}, so no plan would run.`,
    );
}

/** The waiting plan with this id, or with none, the only one. */
export function planToApprove({ pendingPlans }: LastReport, id: string | undefined): WaitingPlan {
  const [plan, another] = pendingPlans.filter((waiting) => id === undefined || waiting.id === id);
  if (!plan)
    throw new NotApprovable(`Plan ${id} does not wait for approval. It has run, or the cluster has changed.`);
  if (another) throw new NotApprovable("More than one plan waits. Choose one with --plan.");
  // The spec holds one approval, so a second would withdraw the first.
  const earlier = pendingPlans.find((waiting) => waiting.approved && waiting !== plan);
  if (earlier)
    throw new NotApprovable(
      `Plan ${earlier.id} is approved and has not run yet. Approve this one once it has.`,
    );
  return plan;
}
