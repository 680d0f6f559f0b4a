import { digest } from "../base/digest.ts";
import { minutes } from "../base/duration.ts";
import { messageOf } from "../base/errors.ts";
import { groupBy } from "../base/group-by.ts";
import { sameJson } from "../base/json.ts";
import type { Log } from "../base/log.ts";
import { within } from "../base/within.ts";
import { valueOf } from "../engine-kit/answer.ts";
import { disruptionBudgets, selects } from "../engine-kit/audit/budgets.ts";
import { explainRisk, type Verdict } from "../engine-kit/audit/catalogue.ts";
import type { Audit, AuditedGroup, AuditedServer, Chart } from "../engine-kit/audit/contract.ts";
import { judge, refusedPasswords } from "../engine-kit/audit/judge.ts";
import { livePods } from "../engine-kit/audit/placement.ts";
import type { Context } from "../engine-kit/concern.ts";
import { desiredCount } from "../engine-kit/group.ts";
import { readNodes } from "../engine-kit/nodes.ts";
import { probe } from "../engine-kit/probe.ts";
import { listRelevant, orUnknown } from "../engine-kit/read-group.ts";
import { hasLasted } from "../engine-kit/timers.ts";
import type { ClusterSpec } from "../engines/stateful-cluster.ts";
import { claimsMountedBy } from "../kubernetes/declared.ts";
import { claims as claimResource } from "../kubernetes/resources.ts";
import type { Outcome, Trigger } from "../model/journal.ts";
import type { AuditResult, ClusterRisk } from "../model/risk.ts";
import type { ClusterStatus } from "../model/status.ts";
import type { BoundConcern } from "./concerns.ts";
import type { Examination } from "./examine.ts";
import type { StatusStore } from "./status-store.ts";

const askWithinMs = 2000;
/** A prime, so that no round resync period misses a cluster's minute for ever. */
const auditEveryMinutes = 7;

interface AuditRequest extends Examination {
  audit: Audit;
  spec: ClusterSpec;
  last: Pick<ClusterStatus, "risks" | "audit" | "brokenSince">;
}

/** Reads what the plan's snapshot lacks, all at once, and judges. A read that fails or is slow leaves its risks unchecked. */
export async function auditCluster(request: AuditRequest): Promise<AuditResult> {
  const { audit, context, snapshot, spec, last } = request;
  const groups = audit.groups(snapshot);
  const pods = groups.flatMap(livePods);
  const mounted = new Set(pods.flatMap(claimsMountedBy));
  const needsClaims = audit.servers && mounted.size > 0;
  const [budgets, nodes, claims, servers] = await Promise.all([
    orUnknown(
      listRelevant(context, disruptionBudgets, (budget) =>
        pods.some(({ metadata }) => selects(budget, metadata.labels)),
      ),
    ),
    readNodes(context, pods),
    needsClaims
      ? orUnknown(listRelevant(context, claimResource, ({ metadata }) => mounted.has(metadata.name)))
      : undefined,
    askServers(audit, context, groups),
  ]);
  const chart = chartOf(request)?.name;
  const facts = { mode: spec.mode, chart, standing: last.risks ?? [], budgets, nodes, claims };
  const verdicts = judge(audit, { ...snapshot, ...facts }, servers);

  const raised = risksIn(verdicts, request);
  const unknown = verdicts
    .filter((verdict) => verdict.kind === "unchecked")
    .filter(({ code }) => !raised.some((risk) => risk.code === code));
  const isUnknown = (code: string): boolean => unknown.some((verdict) => verdict.code === code);
  const found = [...raised, ...(last.risks ?? []).filter(({ code }) => isUnknown(code))];
  const isAccepted = (code: string): boolean => spec.acceptedRisks?.includes(code) === true;
  const codes = [...found.map(({ code }) => code), ...(last.audit?.accepted ?? []).filter(isUnknown)];
  const byReason = groupBy(
    unknown.filter(({ code }) => !isAccepted(code)),
    ({ reason }) => reason,
  );
  return {
    risks: listed(found, request),
    audit: {
      chart,
      accepted: [...new Set(codes.filter(isAccepted))].toSorted(),
      unchecked: [...byReason].map(([reason, some]) => ({
        codes: [...new Set(some.map(({ code }) => code))],
        reason,
      })),
    },
  };
}

/**
 * The risks after one pass. Only a whole cluster with nothing to do is audited, so the risks stay as they are through
 * a fault. An idle resync audits in one minute of seven, and reads nothing more in the others.
 */
export async function auditInPass(
  { audit }: BoundConcern,
  examination: Examination,
  { outcomes }: { outcomes: Outcome[] },
  scope: PassFacts,
): Promise<AuditResult | undefined> {
  if (!audit) return undefined;
  const request = { ...examination, audit, spec: scope.spec, last: scope.store.current() };
  // The report on the cluster's health must be written whatever becomes of the audit.
  return within(scope.deadline - scope.now(), auditIfDue(request, scope.triggers, outcomes.length > 0)).catch(
    (error: unknown) => {
      scope.log.warn("Could not audit the cluster", { error: examination.context.redact(messageOf(error)) });
      return undefined;
    },
  );
}

interface PassFacts {
  spec: ClusterSpec;
  triggers: Trigger[];
  deadline: number;
  store: StatusStore;
  log: Log;
  now(): number;
}

/**
 * Some risks keep a cluster from ever being Ready, such as a quorum that cannot be reached.
 * So one that takes writes and has all of its members counts too, once it has been like that for a while.
 */
function isSettled({ plan, snapshot, last }: AuditRequest): boolean {
  const serves = plan.writable === true && plan.members?.every(({ health }) => health === "ok") === true;
  return plan.ready || (serves && hasLasted(last.brokenSince, minutes(1), snapshot.now));
}

function isDue({ plan, snapshot, last }: AuditRequest, triggers: Trigger[]): boolean {
  const minute = Math.floor(Date.parse(snapshot.now) / minutes(1));
  const offset = Number.parseInt(digest(snapshot.cluster.uid).slice(0, 4), 16);
  return (
    !last.audit ||
    triggers.some(({ reason }) => {
      if (reason === "Resync") return (minute + offset) % auditEveryMinutes === 0;
      // Of a run of rechecks, only the last one audits.
      return reason !== "Recheck" || plan.lookAgainMs === undefined;
    })
  );
}

async function auditIfDue(request: AuditRequest, triggers: Trigger[], acted: boolean): Promise<AuditResult> {
  const { audit, snapshot, last } = request;
  if (!acted && isSettled(request) && isDue(request, triggers)) return auditInFull(request);
  // A cluster that refuses Reknit's password is never whole, so this one risk cannot wait for an audit.
  const refused = risksIn(refusedPasswords(audit, audit.groups(snapshot)), request);
  return { risks: listed([...refused, ...(last.risks ?? [])], request), audit: last.audit };
}

/** Reads by name can miss a new object, so a change in the risks is checked against whole lists. */
async function auditInFull(request: AuditRequest): Promise<AuditResult> {
  const { context, last } = request;
  const inFull = (): Promise<AuditResult> =>
    auditCluster({ ...request, context: { ...context, listRelevant: undefined } });
  if (!last.audit) return inFull();
  const first = await auditCluster(request);
  return sameJson(first.risks, last.risks ?? []) ? first : inFull();
}

async function askServers(
  { servers }: Audit,
  context: Context,
  groups: AuditedGroup[],
): Promise<AuditedServer[] | undefined> {
  const members = groups.filter(({ holdsData }) => holdsData);
  const allAnswered = members.every((audited) => {
    const pods = livePods(audited);
    const answered = pods.filter(({ metadata }) => audited.answers[metadata.name]?.kind === "answered");
    return answered.length >= Math.max(desiredCount(audited.group), pods.length, 1);
  });
  if (!servers || !allAnswered) return undefined;
  const answers = await Promise.all(
    members.flatMap(livePods).map(async ({ metadata: { name } }) => {
      const settings = valueOf(await probe(context, () => servers.ask(context, name), askWithinMs));
      return settings && { ...settings, pod: name };
    }),
  );
  return answers.every((answer) => answer !== undefined) ? answers : undefined;
}

function chartOf({ audit, snapshot }: AuditRequest): Chart | undefined {
  const workloads = audit.groups(snapshot).map(({ group }) => group);
  const labels = workloads.flatMap(({ statefulSets, pods }) => [
    ...statefulSets.map(({ spec }) => spec.template.metadata.labels),
    ...pods.map(({ metadata }) => metadata.labels),
  ]);
  return audit.charts?.find((chart) => labels.some((each) => chart.made(each)));
}

/** One risk for each code, with all of its evidence. */
function risksIn(verdicts: Verdict[], request: AuditRequest): ClusterRisk[] {
  const raised = verdicts.filter((verdict) => verdict.kind === "raised");
  return [...groupBy(raised, ({ code }) => code)].map(([code, some]) => {
    const { value } = some[0];
    const explained = explainRisk({ code, value }, request.audit.risks?.entries, chartOf(request));
    return { code, message: [...new Set(some.map(({ evidence }) => evidence)), explained].join(" "), value };
  });
}

/** The first of each code that the spec does not accept, in an order that does not depend on which were checked. */
function listed(risks: ClusterRisk[], { spec }: AuditRequest): ClusterRisk[] {
  return [...groupBy(risks, ({ code }) => code).values()]
    .map(([first]) => first)
    .filter(({ code }) => !spec.acceptedRisks?.includes(code))
    .toSorted((a, b) => (a.code < b.code ? -1 : 1));
}
