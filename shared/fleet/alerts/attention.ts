import { loadEngine } from "../../engines/registry.ts";
import { adviceFor } from "../../inspect/advice.ts";
import { lastReportOf } from "../../inspect/diagnose/last-report.ts";
import type { StatefulCluster } from "../../kubernetes/resources.ts";
import type { ClusterKey } from "../../model/names.ts";
import type { ClusterStatus } from "../../model/status.ts";
import { isCriticalFault, lossIdOf } from "../../reconcile/losses.ts";
import { isUnwritable } from "../../reconcile/outage.ts";
import type { FinishedPass, PassResult } from "../../reconcile/pass.ts";
import { wasEdited } from "../../reconcile/requests.ts";
import { readyCondition } from "../../reconcile/status.ts";
import { type Fault, isAbout, type Topic } from "./alert.ts";
import type { Alerts } from "./alerts.ts";

/** For `Runtime.afterPass`. It updates the alerts and runs `rest`, and waits for both even if one fails. */
export function alerting(
  alerts: Alerts,
  rest: (pass: FinishedPass) => Promise<void>,
): (pass: FinishedPass) => Promise<void> {
  return async (pass) => {
    const both = [alertOnPass(alerts, pass), rest(pass)];
    await Promise.allSettled(both);
    await Promise.all(both);
  };
}

/** Keeps a cluster's alerts in step with its critical findings. A failed pass has shown nothing, and changes nothing. */
export async function alertOnPass(alerts: Alerts, { key, result }: FinishedPass): Promise<void> {
  if (!result) return;
  const topic = { kind: "NeedsAttention", ...key } as const;
  const before = await faultIn(result.statusBefore);
  const fault = await faultIn(result.cluster?.status, result.cluster);
  if (before && !fault) await alerts.inherit(topic, before);
  if (fault || isSurelyOver(result)) await alerts.set(topic, fault);
  if (!result.cluster || result.healedAfterMs !== undefined)
    await alerts.set({ ...topic, kind: "ClusterStuck" }, undefined);
  await alertOnLosses(alerts, topic, result);
}

async function alertOnLosses(
  alerts: Alerts,
  topic: Topic & ClusterKey,
  { cluster, statusBefore }: PassResult,
): Promise<void> {
  if (!cluster) {
    for (const open of await alerts.open())
      if (open.topic.kind === topic.kind && isAbout(open.topic, topic))
        await alerts.set(open.topic, undefined);
    return;
  }
  const openLosses = lossesIn(cluster.status);
  for (const [loss, fault] of openLosses) await alerts.set({ ...topic, loss }, fault);
  for (const [loss, fault] of lossesIn(statusBefore)) {
    if (openLosses.has(loss)) continue;
    await alerts.inherit({ ...topic, loss }, fault);
    await alerts.set({ ...topic, loss }, undefined);
  }
}

function lossesIn(status: ClusterStatus | undefined): Map<string, Fault> {
  const losses = status?.findings?.flatMap((finding): [string, Fault][] => {
    const { code, severity, message, since } = finding;
    const advice = adviceFor(finding);
    const id = lossIdOf(finding);
    return id !== undefined && severity === "critical" ? [[id, { code, message, advice, since }]] : [];
  });
  return new Map(losses);
}

/**
 * One probe's timeout can hide a fault from a pass. If that pass resolved the alert, the next would page again.
 * So a pass resolves it only in these cases, and leaves the others to the sweep.
 */
function isSurelyOver({ cluster, statusBefore }: PassResult): boolean {
  if (!cluster) return true;
  if (isUnwritable(cluster.status)) return false;
  // A status that was wiped has no generation, and shows nothing.
  const personAnswered = statusBefore?.observedGeneration !== undefined && wasEdited(cluster, statusBefore);
  // A pass that finds a whole cluster still whole writes no status, so it cannot tell that a later pass has paged meanwhile.
  return personAnswered || (isWhole(cluster.status) && !isWhole(statusBefore));
}

function isWhole(status: ClusterStatus | undefined): boolean {
  if (!status || isUnwritable(status) || status.findings?.some(isCriticalFault)) return false;
  return readyCondition(status)?.status === "True";
}

async function faultIn(
  status: ClusterStatus | undefined,
  cluster?: StatefulCluster,
): Promise<Fault | undefined> {
  const needed = status?.conditions?.find(({ type }) => type === "NeedsAttention");
  const worst = status?.findings?.find(isCriticalFault);
  if (!needed || !worst) return undefined;
  // While a loss stands, the condition's time is that of the loss.
  const since = lossesIn(status).size > 0 ? worst.since : needed.lastTransitionTime;
  const advice = cluster && adviceFor(worst, await loadEngine(lastReportOf(cluster).engine));
  return { code: worst.code, message: worst.message, advice, since };
}
