import { setTimeout as sleep } from "node:timers/promises";
import type { PendingPlan } from "../../../../shared/model/status.ts";
import { readyCondition } from "../../../../shared/reconcile/status.ts";
import { describeAction } from "../../../../shared/reconcile/summary.ts";
import { say, tell } from "../print.ts";
import type { SimulatedSite } from "./site.ts";

/** A paused cluster never settles, and the user must get the prompt back. */
const longestWaitMs = 30_000;
/** The next step of a heal follows sooner than this. */
const steadyMs = 1000;
const pollMs = 50;

export function waitingPlan(site: SimulatedSite): PendingPlan | undefined {
  return site.status().concerns?.find(({ pendingPlan }) => pendingPlan)?.pendingPlan;
}

/** By the servers themselves, and by Reknit's report. */
export function isWhole(site: SimulatedSite): boolean {
  const serves = site.isWatched() && site.replicas().length === 2;
  return serves && readyCondition(site.status())?.status === "True";
}

/** The sentinels of a whole cluster are still made to forget their dead peers, one at a time. */
function isTidying(site: SimulatedSite): boolean {
  return site.status().findings?.some(({ code }) => code === "GhostMembers") ?? false;
}

/** Waits until the cluster is whole, or a plan other than the one just approved needs the user. */
export async function settled(site: SimulatedSite, approved?: string): Promise<void> {
  let calmMs = 0;
  for (let waitedMs = 0; calmMs < steadyMs && waitedMs < longestWaitMs; waitedMs += pollMs) {
    await sleep(pollMs, undefined, { ref: false });
    const plan = waitingPlan(site);
    const isCalm =
      !site.isStartingPods() && (plan ? plan.id !== approved : isWhole(site) && !isTidying(site));
    calmMs = isCalm ? calmMs + pollMs : 0;
  }
}

export function tellOutcome(site: SimulatedSite): void {
  const status = site.status();
  const { reason, message } = readyCondition(status) ?? {};
  const { acknowledged, kept } = site.orders();
  tell("status", `${reason}: ${message}`);
  for (const finding of status.findings ?? [])
    if (finding.severity === "critical") tell("page", `${finding.code}: ${finding.message}`);
  tell(
    "client",
    kept === undefined
      ? "cannot write"
      : `can write, and the master has ${kept} of its ${acknowledged} orders`,
  );
  const plan = waitingPlan(site);
  if (!plan) return;
  say("\nThis plan waits for you. Type a to approve it, or approve it in the dashboard.");
  for (const [index, action] of plan.actions.entries()) say(`  ${index + 1}. ${describeAction(action)}`);
  for (const risk of plan.risks) say(`  Risk: ${risk}`);
}
