import { elapsed } from "../../base/duration.ts";
import { isFault } from "../../inspect/diagnose/diagnosis.ts";
import { type LastReport, lastReportOf } from "../../inspect/diagnose/last-report.ts";
import type { StatefulCluster } from "../../kubernetes/resources.ts";
import type { ClusterKey } from "../../model/names.ts";
import type { ConcernStatus } from "../../model/status.ts";
import { isUnwritable } from "../../reconcile/outage.ts";
import type { ConcernReport } from "../../reconcile/scope.ts";
import { readyCondition } from "../../reconcile/status.ts";
import type { ClusterRow, Health } from "./rows.ts";

/** Within these limits a row fits a DynamoDB item. The StatefulCluster has the rest. */
const most = { heals: 30, findings: 100, members: 1000 };

/** Failures that come closer together than this cost one write of the row. */
const failuresApartMs = 2000;

interface Check {
  now: string;
  staleAt: string;
  key: ClusterKey;
  cluster: StatefulCluster;
  reports?: Pick<ConcernReport, "name" | "writable">[];
  healedAfterMs?: number;
  lostWrites?: boolean;
}

export function checkedRow(before: ClusterRow | undefined, check: Check): ClusterRow {
  const { key, cluster, healedAfterMs, lostWrites, now, staleAt } = check;
  const { uid } = cluster.metadata;
  const { conditions = [], concerns = [] } = cluster.status;
  const { risks, audit, ...report } = lastReportOf(cluster);
  const earlier = before?.uid === uid ? before.heals : [];
  const heals =
    healedAfterMs === undefined ? earlier : [...earlier, { time: now, afterMs: healedAfterMs, lostWrites }];
  return {
    ...report,
    ...key,
    uid,
    health: healthOf(report, readyCondition(cluster.status)?.status === "False"),
    severity: report.findings[0]?.severity,
    writable: writableAfter(check, before),
    unwritableSince: outageSince(concerns, before),
    conditions,
    members: report.members.slice(0, most.members),
    findings: report.findings.slice(0, most.findings),
    figures: Object.fromEntries(concerns.flatMap(({ figures = {} }) => Object.entries(figures))),
    ...(risks.length > 0 && {
      risks: risks.map(({ message: _message, ...risk }) => risk),
      chart: audit?.chart,
    }),
    heals: heals.slice(-most.heals),
    checkedAt: now,
    staleAt,
  };
}

/** An outage stands until a check shows that it is over. Good news stands only until a check cannot confirm it. */
function writableAfter(
  { cluster, reports = [] }: Check,
  before: ClusterRow | undefined,
): boolean | undefined {
  if (isUnwritable(cluster.status)) return false;
  const { concerns = [] } = cluster.status;
  // A pass over an invalid spec checks nothing.
  if (reports.length === 0 || !concerns.some(({ name }) => name === "membership")) return undefined;
  const checked = reports.find(({ name }) => name === "membership");
  if (checked) return checked.writable;
  const isCurrent = before?.uid === cluster.metadata.uid && !before.failure && !before.siteFailure;
  return isCurrent ? before.writable : undefined;
}

/** An outage may have begun while passes failed. Those left no trace in the status, so only the row knows of them. */
function outageSince(concerns: ConcernStatus[], before: ClusterRow | undefined): string | undefined {
  const seen = concerns.find((concern) => concern.unwritableSince)?.unwritableSince;
  const earlier = before?.unwritableSince ?? before?.failure?.time;
  return seen && earlier && earlier < seen ? earlier : seen;
}

/** What was wrong stays: a pass that failed has not shown that anything got better. */
export function failedRow(
  before: ClusterRow | undefined,
  { key, message, now }: { key: ClusterKey; message: string; now: string },
): ClusterRow {
  const row = before ?? neverChecked(key, now);
  const last = row.failure?.latest;
  const latest = last !== undefined && elapsed(last, now) < failuresApartMs ? last : now;
  return {
    ...row,
    health: row.health === "healthy" ? "unknown" : row.health,
    failure: { time: row.failure?.time ?? now, latest, message },
  };
}

function healthOf({ ready, findings, pendingPlans }: Omit<LastReport, "risks">, isBroken: boolean): Health {
  const waits = pendingPlans.some(({ approved }) => !approved);
  if (waits || findings.some(({ severity }) => severity === "critical")) return "critical";
  if (!ready) return isBroken ? "degraded" : "unknown";
  return findings.some(isFault) ? "degraded" : "healthy";
}

function neverChecked(key: ClusterKey, now: string): ClusterRow {
  return {
    ...key,
    health: "unknown",
    state: "NotSeenYet",
    summary: "No pass over this cluster has succeeded.",
    ready: false,
    outdated: false,
    conditions: [],
    concerns: [],
    members: [],
    figures: {},
    findings: [],
    pendingPlans: [],
    heals: [],
    staleAt: now,
  };
}
