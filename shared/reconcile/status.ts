import { elapsed } from "../base/duration.ts";
import { sameJson } from "../base/json.ts";
import type { Onset } from "../model/journal.ts";
import type { ConcernName, Finding } from "../model/plan.ts";
import type { AuditResult } from "../model/risk.ts";
import type { ClusterStatus, ConcernStatus, Condition, GuardRecord, StoredFinding } from "../model/status.ts";
import { failedCheckPlan } from "./explain.ts";
import { lossFindings } from "./losses.ts";
import { writesDown } from "./outage.ts";

const limits = { findings: 100, messageLength: 2000 };
const severities: Finding["severity"][] = ["critical", "warning", "info"];

export interface StatusUpdate {
  generation?: number;
  /** When the pass began, which is before any loss that it stored. */
  began: string;
  now: string;
  /** Every concern that the spec has, whether this pass looked at it or not. */
  concerns: ConcernName[];
  switchover?: ClusterStatus["switchover"];
  reports: {
    name: ConcernName;
    status?: ConcernStatus;
    findings: Finding[];
    audited?: AuditResult;
    onset?: Onset;
  }[];
}

/** A condition, less its times. */
type Reading = Pick<Condition, "type" | "status" | "reason" | "message">;

export function concernIn(status: ClusterStatus, name: ConcernName): ConcernStatus | undefined {
  return status.concerns?.find((concern) => concern.name === name);
}

export function readyCondition(status: ClusterStatus): Condition | undefined {
  return status.conditions?.find(({ type }) => type === "Ready");
}

/** When the present fault began. A status that an earlier release wrote has only the condition's time. */
export function brokenSince(status: ClusterStatus): string | undefined {
  const ready = readyCondition(status);
  return status.brokenSince ?? (ready?.status === "False" ? ready.lastTransitionTime : undefined);
}

export function withApprovalSpent(
  status: ClusterStatus,
  name: ConcernName,
  { approvedSteps, approvedUpcoming }: GuardRecord,
): ClusterStatus {
  const concerns = status.concerns?.map((concern) =>
    concern.name === name
      ? { ...concern, pendingPlan: undefined, withdrawnPlan: undefined, approvedSteps, approvedUpcoming }
      : concern,
  );
  return { ...status, concerns };
}

/** Whether a concern's state or findings differ from those last reported. */
export function isNews(last: ClusterStatus, status: ConcernStatus, findings: Finding[]): boolean {
  const known = new Set(
    last.findings?.filter(({ concern }) => concern === status.name).map(({ message }) => message),
  );
  const found = new Set(capped(findings).map(({ message }) => message));
  const sameFindings = known.size === found.size && [...found].every((message) => known.has(message));
  return !sameFindings || !sameJson(concernIn(last, status.name), status);
}

/** The findings, clocks and guard's record all stay: a check that failed has not shown that anything got better. */
export function failedCheck(
  last: ClusterStatus,
  name: ConcernName,
  cause: string,
): { status: ConcernStatus; findings: Finding[] } {
  const { members: _members, figures: _figures, ...kept } = concernIn(last, name) ?? {};
  const unresolved =
    last.findings?.filter(({ concern, code }) => concern === name && code !== "CheckFailed") ?? [];
  const { state, summary, ready, findings } = failedCheckPlan(name, cause);
  return { status: { ...kept, name, state, summary, ready }, findings: [...findings, ...unresolved] };
}

export function nextStatus(last: ClusterStatus, update: StatusUpdate): ClusterStatus {
  const reportOf = (name: ConcernName): StatusUpdate["reports"][number] | undefined =>
    update.reports.find((report) => report.name === name && report.status !== undefined);
  const concerns = update.concerns.flatMap((name) => reportOf(name)?.status ?? concernIn(last, name) ?? []);
  const faults = update.concerns.flatMap((name) => {
    const earlier = last.findings?.filter(({ concern }) => concern === name) ?? [];
    const found = reportOf(name)?.findings;
    return found
      ? capped(found).map((finding) => withSince({ ...finding, concern: name }, earlier, update.now))
      : earlier;
  });
  // The first critical finding is the reason that a person is given, so an old loss comes last.
  const findings = [...faults, ...writesDown(concerns, faults, last, update.now), ...lossFindings(last)];
  const ready = readiness(concerns, update.concerns.length);
  const [earliest] = [update.began, ...update.reports.flatMap(({ onset }) => onset?.at ?? [])].toSorted();
  const began = brokenSince(last) ?? (ready.status === "False" ? earliest : undefined);
  return {
    ...last,
    ...conditionsFrom([ready, attention(findings)], last, update),
    findings: worstFirst(findings),
    ...risksAfter(last, update),
    concerns,
    switchover: update.switchover ?? last.switchover,
    brokenSince: ready.status === "True" ? undefined : began,
  };
}

function risksAfter(last: ClusterStatus, { concerns, reports }: StatusUpdate): ClusterStatus {
  if (!concerns.includes("membership")) return { risks: undefined, audit: undefined };
  const { risks, audit } = reports.find(({ audited }) => audited)?.audited ?? last;
  return { risks: risks?.length ? risks : undefined, audit };
}

/** The concerns' records stay, so that fixing the spec resets neither the breaker nor the memory. */
export function invalidSpecStatus(
  last: ClusterStatus,
  invalid: Finding,
  update: Pick<StatusUpdate, "generation" | "now">,
): ClusterStatus {
  const faults = capped([invalid]).map((finding) => withSince(finding, last.findings ?? [], update.now));
  const findings = [...faults, ...lossFindings(last)];
  const ready = readyIs("Unknown", invalid.code, invalid.message.slice(0, limits.messageLength));
  return { ...last, ...conditionsFrom([ready, attention(findings)], last, update), findings };
}

/** The findings that are new, or whose severity has changed. */
export function newFindings(before: ClusterStatus, after: ClusterStatus): StoredFinding[] {
  const wasKnown = (finding: Finding): boolean =>
    (before.findings ?? []).some(
      (past) => isSameFinding(past, finding) && past.severity === finding.severity,
    );
  return (after.findings ?? []).filter((finding) => !wasKnown(finding));
}

function isSameFinding(a: Finding, b: Finding): boolean {
  return a.code === b.code && a.target?.name === b.target?.name;
}

/** Notes since when a finding has stood. A warning that has outlasted its `criticalAfterMs` turns critical here. */
function withSince(
  { criticalAfterMs = Infinity, ...finding }: Finding & Pick<StoredFinding, "concern">,
  earlier: StoredFinding[],
  now: string,
): StoredFinding {
  const since = earlier.find((past) => isSameFinding(past, finding))?.since ?? now;
  const hasLasted = elapsed(since, now) >= criticalAfterMs;
  return { ...finding, severity: hasLasted ? "critical" : finding.severity, since };
}

export function worstFirst<Found extends Finding>(findings: Found[]): Found[] {
  return findings.toSorted((a, b) => severities.indexOf(a.severity) - severities.indexOf(b.severity));
}

function capped(findings: Finding[]): Finding[] {
  return worstFirst(findings)
    .slice(0, limits.findings)
    .map((finding) => ({ ...finding, message: finding.message.slice(0, limits.messageLength) }));
}

function readiness(concerns: ConcernStatus[], expected: number): Reading {
  const broken = concerns.find(({ ready }) => !ready);
  if (broken)
    return readyIs(broken.state === "CheckFailed" ? "Unknown" : "False", broken.state, broken.summary);
  if (expected === 0)
    return readyIs("Unknown", "NothingToCheck", "The spec names no engine and no retention.");
  if (concerns.length < expected)
    return readyIs("Unknown", "Checking", "Not every concern has been checked yet.");
  return readyIs("True", "Healthy", concerns.map(({ summary }) => summary).join(" "));
}

function readyIs(status: Reading["status"], reason: string, message: string): Reading {
  return { type: "Ready", status, reason, message };
}

function attention(findings: Finding[]): Reading {
  const critical = findings.find(({ severity }) => severity === "critical");
  return critical
    ? { type: "NeedsAttention", status: "True", reason: critical.code, message: critical.message }
    : { type: "NeedsAttention", status: "False", reason: "NoPersonNeeded", message: "" };
}

function conditionsFrom(
  readings: Reading[],
  last: ClusterStatus,
  { generation, now }: Pick<StatusUpdate, "generation" | "now">,
): ClusterStatus {
  const conditions = readings.map((reading) => {
    const unchanged = last.conditions?.find(
      ({ type, status }) => type === reading.type && status === reading.status,
    );
    return {
      ...reading,
      observedGeneration: generation,
      lastTransitionTime: unchanged?.lastTransitionTime ?? now,
    };
  });
  return { observedGeneration: generation, conditions };
}
