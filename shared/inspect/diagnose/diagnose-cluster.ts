import { BadFile } from "../../base/bad-file.ts";
import { seconds } from "../../base/duration.ts";
import { messageOf, NotInFiles } from "../../base/errors.ts";
import { within } from "../../base/within.ts";
import type { Engine } from "../../engine-kit/engine.ts";
import { notReady } from "../../engine-kit/plan-parts.ts";
import { engines, specSchema } from "../../engines/all.ts";
import { type ClusterSpec, engineOf } from "../../engines/stateful-cluster.ts";
import type { Kubernetes } from "../../kubernetes/api.ts";
import type { ClusterRef } from "../../model/names.ts";
import { type Finding, type Loss, onlyRemembers, type Plan } from "../../model/plan.ts";
import type { AuditResult } from "../../model/risk.ts";
import type { ClusterStatus } from "../../model/status.ts";
import { auditCluster } from "../../reconcile/audit.ts";
import { coreFinding } from "../../reconcile/catalogue.ts";
import type { BoundConcern } from "../../reconcile/concerns.ts";
import { type Access, openAccess } from "../../reconcile/context.ts";
import { examine } from "../../reconcile/examine.ts";
import { failedCheckPlan, invalidSpecFinding } from "../../reconcile/explain.ts";
import { guard } from "../../reconcile/guard.ts";
import { lossFindings, withAcknowledged, withLosses } from "../../reconcile/losses.ts";
import { concernIn, worstFirst } from "../../reconcile/status.ts";
import { withoutMemorySteps } from "../../reconcile/summary.ts";
import { concernsOf } from "../concerns.ts";
import { type ConcernState, type Diagnosis, hasSomethingToReport, isFault } from "./diagnosis.ts";

const examineWithinMs = seconds(60);

export interface ClusterToDiagnose extends ClusterRef {
  /** Not yet validated. */
  spec: unknown;
  status: ClusterStatus;
  discovered?: string;
}

export interface DiagnoseDependencies {
  kubernetes: Kubernetes;
  now(): number;
  /** In place of the registry. */
  engines?: Record<string, Engine>;
}

type Result = ConcernState &
  Pick<Diagnosis, "members" | "findings" | "actions"> & { losses: Loss[]; audited?: AuditResult };

/** Observes and plans every concern, whatever the mode, and changes nothing. */
export async function diagnoseCluster(
  cluster: ClusterToDiagnose,
  dependencies: DiagnoseDependencies,
): Promise<Diagnosis> {
  const { namespace, name, uid, discovered } = cluster;
  const { data: spec, error } = specSchema.safeParse(cluster.spec);
  if (!spec) {
    const findings = [invalidSpecFinding(error)];
    const invalid = { state: "InvalidSpec", summary: "The spec is not valid.", ready: false };
    return { namespace, name, discovered, ...combine([]), ...invalid, findings };
  }

  const access = openAccess(dependencies.kubernetes, { namespace, name, uid });
  try {
    const context = { access, spec, status: cluster.status, now: () => dependencies.now() };
    const results = await Promise.all(
      concernsOf(spec, dependencies.engines ?? engines).map((bound) => check(bound, context)),
    );
    const engine = engineOf(spec, dependencies.engines ?? engines)?.name;
    const now = new Date(dependencies.now()).toISOString();
    const known = withLosses(
      cluster.status,
      results.flatMap(({ losses }) => losses),
      now,
    );
    const lost = lossFindings(withAcknowledged(known, spec)).map(({ since: _since, ...finding }) => finding);
    const combined = combine(results);
    const findings = worstFirst([...combined.findings, ...lost]);
    return {
      namespace,
      name,
      engine,
      mode: spec.mode,
      paused: spec.paused,
      discovered,
      ...combined,
      findings,
    };
  } finally {
    access.close();
  }
}

interface CheckContext {
  access: Access;
  spec: ClusterSpec;
  status: ClusterStatus;
  now: () => number;
}

async function check(bound: BoundConcern, context: CheckContext): Promise<Result> {
  const { name } = bound;
  const { access, spec, status, now } = context;
  const { plan, audited } = await within(examineWithinMs, examineAndAudit(bound, context)).catch(
    (error: unknown) => ({ plan: planForFailure(name, error, access), audited: undefined }),
  );
  const { holds } = guard(plan, spec, concernIn(status, name) ?? {}, new Date(now()).toISOString());
  const causes = new Map(holds.map(({ repair, cause }) => [repair, cause]));
  return {
    name,
    state: plan.state,
    summary: plan.summary,
    ready: plan.ready,
    members: plan.members ?? [],
    losses: plan.losses ?? [],
    audited,
    findings: [...plan.findings, ...unwritable(plan)].map((finding) => ({ ...finding, concern: name })),
    actions: plan.repairs.flatMap(({ id, risk, actions }) =>
      withoutMemorySteps(actions)
        // A risk is shown even if its repair only remembers a choice, since a person must approve that.
        .filter((action) => risk !== undefined || !onlyRemembers(action))
        .map((action) => ({ ...action, concern: name, risk, heldBy: causes.get(id) })),
    ),
  };
}

async function examineAndAudit(
  bound: BoundConcern,
  { access, spec, status, now }: CheckContext,
): Promise<{ plan: Plan; audited?: AuditResult }> {
  const { audit } = bound;
  const examination = await examine(bound, access, status, now);
  const audited = audit && (await auditCluster({ ...examination, audit, spec, last: status }));
  return { plan: examination.plan, audited };
}

/** An engine that is waiting, as for a failover, may report no fault. If clients cannot write, that is still one. */
function unwritable({ writable, findings, summary }: Plan): Finding[] {
  if (writable !== false || findings.some(isFault)) return [];
  return [coreFinding("WritesDown", `No client can write now. ${summary}`, { severity: "warning" })];
}

function planForFailure(name: string, error: unknown, access: Access): Plan {
  if (error instanceof BadFile) throw error;
  const cause = access.redact(messageOf(error));
  if (!(error instanceof NotInFiles)) return failedCheckPlan(name, cause);
  const message = `The state of ${name} is unknown, because ${cause}. Add to the dump, or diagnose the live cluster.`;
  const findings = [coreFinding("NotInFiles", message)];
  return notReady("Unknown", `The files cannot show the state of ${name}.`, { findings });
}

function combine(results: Result[]): Omit<Diagnosis, "namespace" | "name"> {
  return {
    ...overallState(results),
    concerns: results.map(({ name, state, summary, ready }) => ({ name, state, summary, ready })),
    members: results.flatMap(({ members }) => members),
    findings: worstFirst(results.flatMap(({ findings }) => findings)),
    actions: results.flatMap(({ actions }) => actions),
    ...(results.find(({ audited }) => audited)?.audited ?? { risks: [] }),
  };
}

function overallState(results: Result[]): Pick<Diagnosis, "state" | "summary" | "ready"> {
  if (results.length === 0)
    return { state: "NothingToCheck", summary: "The spec names no engine and no retention.", ready: false };
  // A fault that was seen comes before a concern that is only unknown.
  const unready = results.filter(({ ready }) => !ready);
  const worst = unready.find(hasSomethingToReport) ?? unready[0];
  if (worst) return { state: worst.state, summary: worst.summary, ready: false };
  // A concern can be ready and still have a fault, such as leaked storage.
  const state = results.find(({ findings }) => findings.some(isFault))?.state ?? "Healthy";
  return { state, summary: results.map(({ summary }) => summary).join(" "), ready: true };
}
