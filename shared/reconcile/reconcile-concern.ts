import { seconds, soonest } from "../base/duration.ts";
import { messageOf, Stale } from "../base/errors.ts";
import { sameJson } from "../base/json.ts";
import { within } from "../base/within.ts";
import { heading, type JournalEntry, journalTimeoutMs, type Onset, type Outcome } from "../model/journal.ts";
import { type ConcernName, type Finding, onlyRemembers, type Repair } from "../model/plan.ts";
import type { ClusterStatus, ConcernStatus, GuardRecord } from "../model/status.ts";
import type { SwitchoverStatus } from "../model/switchover.ts";
import { apply, type ApplyContext } from "./apply.ts";
import { auditInPass } from "./audit.ts";
import { backOffLeft, countFailures } from "./back-off.ts";
import type { BoundConcern } from "./concerns.ts";
import { type Examination, examine } from "./examine.ts";
import { explainFailure, explainHolds, explainJournalFailure, whileRepairing } from "./explain.ts";
import { countSuccesses, guard, type GuardResult, isUrgent, mayLoseData, recordFor } from "./guard.ts";
import { withLosses } from "./losses.ts";
import { namespaceLists } from "./namespace-lists.ts";
import { onsetOf } from "./onset.ts";
import { unwritableSince } from "./outage.ts";
import type { ConcernReport, PassScope } from "./scope.ts";
import { concernIn, failedCheck, isNews, withApprovalSpent } from "./status.ts";
import { afterActing, lookAgainFor, spendRequest, switchoverAfter } from "./switchover.ts";

const lookAgainAfter = { stale: 100, action: seconds(1), failure: seconds(2) };

/** Takes one concern through a pass: observe, plan, guard, apply. It never rejects, so that it cannot hold up another. */
export async function reconcileConcern(bound: BoundConcern, scope: PassScope): Promise<ConcernReport> {
  const { name } = bound;
  try {
    const examination = await within(scope.deadline - scope.now(), examineInFull(bound, scope));
    const evidence = { ...examination, triggers: scope.triggers };
    const onset = examination.plan.ready ? undefined : onsetOf(evidence, scope.store.current());
    const report = await act(bound, { ...examination, onset }, scope);
    return { ...report, onset, audited: await auditInPass(bound, examination, report, scope) };
  } catch (error) {
    return failedReport(name, error, scope);
  }
}

/** Whatever a pass does or reports anew rests on whole lists. Reads by name only show that nothing has changed. */
async function examineInFull(bound: BoundConcern, scope: PassScope): Promise<Examination> {
  const { triggers, recentLists: recent = new Map() } = scope;
  const now = (): number => scope.now();
  const lists = namespaceLists({ ...scope.access, recent, triggers, now });
  const access = {
    ...scope.access,
    listRelevant: lists.listRelevant,
    keptAndDeleted: triggers.flatMap((trigger) => trigger.keptAndDeleted ?? []),
    switchover: bound.concern.movableRole === undefined ? undefined : scope.switchover,
  };
  const first = await examine(bound, access, scope.store.current(), now);
  const missed = lists.areNarrow() && changesAnything(bound, first, scope) && (await lists.missedAny());
  return missed ? examine(bound, access, scope.store.current(), now) : first;
}

function changesAnything({ name }: BoundConcern, { plan, snapshot }: Examination, scope: PassScope): boolean {
  const last = scope.store.current();
  const guarded = guard(plan, scope.spec, recordFor(plan, concernIn(last, name), snapshot.now), snapshot.now);
  const { status, findings } = statusOf({ name, plan, snapshot, guarded, scope }, guarded.record);
  const lostMore = !sameJson(last.losses, withLosses(last, plan.losses ?? [], snapshot.now).losses);
  return (
    guarded.allowed.length > 0 ||
    snapshot.switchover !== undefined ||
    lostMore ||
    isNews(last, status, findings)
  );
}

/** One concern's work in one pass. */
interface Work extends Examination {
  name: ConcernName;
  onset?: Onset;
  guarded: GuardResult;
  switchover?: SwitchoverStatus;
  applyContext: ApplyContext;
  scope: PassScope;
}

/** What came of the writes that must precede the ordinary repairs. */
interface Preparation {
  /** The ordinary repairs that may still run. */
  repairs: Repair[];
  /** The guard's record, in which an approval that was not used still waits. */
  record: GuardRecord;
  journalled?: boolean;
  journalError?: string;
  statusFailure?: { error: unknown };
}

/** Runs as much of the plan as the guard allows, and reports on it. */
async function act(
  bound: BoundConcern,
  examination: Examination & Pick<Work, "onset">,
  scope: PassScope,
): Promise<ConcernReport> {
  const { name, concern, memoryKey } = bound;
  const { plan, snapshot, context } = examination;
  const { store, spec } = scope;
  const { now } = snapshot;
  // Every write of the memory carries the losses, since the engine may forget them with it.
  const remember = (memory: unknown): Promise<void> =>
    store.write((status) => ({
      ...withLosses(status, plan.losses ?? [], now),
      ...(memory !== undefined && {
        memory: { ...status.memory, [memoryKey]: concern.memory.parse(memory) },
      }),
    }));
  // A precondition is checked against whole lists.
  const applyContext = { ...scope, concern, context: { ...context, listRelevant: undefined }, remember };

  // 1. The guard decides which repairs are held back.
  const last = concernIn(store.current(), name);
  const guarded = guard(plan, spec, recordFor(plan, last, now), now);
  const switchover = switchoverAfter(examination, concern, store.current());
  const work = { ...examination, name, guarded, switchover, applyContext, scope };

  // 2. Urgent repairs start at once. The others wait until the memory and the plan are on record.
  const urgent = guarded.allowed.filter(isUrgent);
  const [prepared, early] = await Promise.all([prepare(work), apply(urgent, applyContext)]);
  const outOfDate = prepared.statusFailure !== undefined || early.some(({ result }) => result === "stale");
  const outcomes = [...early, ...(await apply(prepared.repairs, applyContext, outOfDate))];

  // 3. What came of them goes to the journal, and into the report.
  const journalError = await journalOutcomes(work, prepared, outcomes);
  if (journalError !== undefined) scope.log.error(`Could not write the journal: ${journalError}`);
  if (prepared.statusFailure) {
    const { status, ...failed } = failedReport(name, prepared.statusFailure.error, scope);
    const since = unwritableSince(plan, { status: store.current(), name }, now, scope.triggers);
    return { ...failed, status: status && { ...status, unwritableSince: since }, outcomes };
  }
  const unfinished = new Set(outcomes.filter(({ result }) => result !== "done").map(({ repair }) => repair));
  const succeeded = [...urgent, ...prepared.repairs].filter(({ id }) => !unfinished.has(id));
  const { status, findings } = statusOf(work, {
    ...countSuccesses(prepared.record, succeeded, now),
    failing: countFailures(guarded.record.failing, plan, outcomes, now),
  });
  if (journalError !== undefined) findings.push(explainJournalFailure(journalError, plan));
  return {
    name,
    status,
    findings,
    writable: plan.writable,
    holds: guarded.holds,
    outcomes,
    progressed: succeeded.some(({ process, resumes }) => process !== undefined && !resumes),
    switchover: afterActing(switchover, outcomes),
    lookAgainMs: soonest([
      plan.lookAgainMs,
      guarded.lookAgainMs,
      lookAgainAfterActing(outcomes),
      lookAgainFor(switchover, snapshot.switchover),
    ]),
  };
}

/** The concern's part of the status, and its findings, with those that say why a repair was held back or failed. */
function statusOf(
  work: Pick<Work, "name" | "plan" | "snapshot" | "guarded" | "scope">,
  record: GuardRecord,
): { status: ConcernStatus; findings: Finding[] } {
  const { name, plan, snapshot, guarded, scope } = work;
  const { state, summary, ready, members, figures } = { ...plan, ...whileRepairing(plan, scope.spec) };
  const since = unwritableSince(plan, { status: scope.store.current(), name }, snapshot.now, scope.triggers);
  return {
    status: { name, state, summary, ready, members, figures, unwritableSince: since, ...record },
    findings: [
      ...plan.findings,
      ...explainHolds(plan, guarded, scope.spec),
      ...(record.failing ?? []).map(explainFailure),
    ],
  };
}

/** Stores the memory, journals the plan and spends the approval, in that order. It never rejects. */
async function prepare(work: Work): Promise<Preparation> {
  const { name, plan, guarded, applyContext, scope } = work;
  const { store } = scope;
  const { record, allowed } = guarded;
  const before = store.current();
  const prepared: Preparation = { repairs: allowed.filter((repair) => !isUrgent(repair)), record };
  try {
    await applyContext.remember(plan.memory);
    if (!isWorthJournalling(work, before)) return prepared;

    prepared.journalError = await tryAppend(planEntry(work), scope);
    prepared.journalled = prepared.journalError === undefined;
    if (!prepared.journalled && prepared.repairs.some(mayLoseData))
      return withoutRiskyRepairs(prepared, work, before);
    // Spent before acting, so that a crash cannot lead to a second use.
    if (guarded.approvedPlan !== undefined)
      await store.write((last) => withApprovalSpent(last, name, record));
    await spendRequest(work.switchover, store);
    return prepared;
  } catch (error) {
    return { ...prepared, statusFailure: { error } };
  }
}

/** A pass that acts or learns something is journalled. One that only retries a failing urgent repair is not. */
function isWorthJournalling(work: Work, before: ClusterStatus): boolean {
  const { allowed, record } = work.guarded;
  const { status, findings } = statusOf(work, record);
  const isDue = (repair: Repair): boolean =>
    !isUrgent(repair) || backOffLeft(repair, record.failing, work.snapshot.now) === 0;
  const lostMore = !sameJson(before.losses, work.scope.store.current().losses);
  return allowed.some(isDue) || lostMore || isNews(before, status, findings);
}

/** Holds back what may lose data, because the plan could not be journalled. */
function withoutRiskyRepairs(prepared: Preparation, work: Work, before: ClusterStatus): Preparation {
  const safe = prepared.repairs.filter((repair) => !mayLoseData(repair));
  if (work.guarded.approvedPlan === undefined) return { ...prepared, repairs: safe };
  // A plan is approved as a whole, so none of it runs, and its approval waits for the journal.
  const { pendingPlan, approvedSteps, approvedUpcoming } = concernIn(before, work.name) ?? {};
  const repairs = work.scope.spec.mode === "heal" ? safe : [];
  return {
    ...prepared,
    repairs,
    record: { ...prepared.record, pendingPlan, approvedSteps, approvedUpcoming },
  };
}

function planEntry({ name, onset, snapshot, plan, guarded, scope }: Work): JournalEntry {
  const { id, key, triggers, spec } = scope;
  const { holds, approvedPlan } = guarded;
  return {
    ...heading("plan", snapshot.now, key),
    pass: id,
    concern: name,
    triggers,
    plan,
    holds,
    approvedPlan,
    onset,
    snapshot: { ...snapshot, spec },
  };
}

/** Gives the journal's error, if it had one in this pass. */
async function journalOutcomes(
  work: Work,
  prepared: Preparation,
  outcomes: Outcome[],
): Promise<string | undefined> {
  const { name, scope } = work;
  const time = outcomes.at(-1)?.time;
  if (time === undefined) return prepared.journalError;
  const entry = { ...heading("outcome", time, scope.key), pass: scope.id, concern: name, outcomes };
  if (prepared.journalled || prepared.journalError !== undefined) {
    const error = await tryAppend(entry, scope);
    return prepared.journalError ?? error;
  }
  // Only an urgent repair runs with no plan in the journal. It is news unless it merely failed again.
  if (!outcomes.some((outcome) => outcome.result === "done" && !onlyRemembers(outcome))) return undefined;
  return (await tryAppend(planEntry(work), scope)) ?? tryAppend(entry, scope);
}

/** Resolves with the error, if there was one. */
function tryAppend(entry: JournalEntry, { journal, access }: PassScope): Promise<string | undefined> {
  return within(journalTimeoutMs, journal.append(entry)).then(
    () => undefined,
    (error: unknown) => access.redact(messageOf(error)).slice(0, 500),
  );
}

function failedReport(name: ConcernName, error: unknown, { store, access }: PassScope): ConcernReport {
  const nothing = { name, findings: [], holds: [], outcomes: [] };
  if (error instanceof Stale) return { ...nothing, lookAgainMs: lookAgainAfter.stale };
  const failed = failedCheck(store.current(), name, access.redact(messageOf(error)));
  return { ...nothing, ...failed, lookAgainMs: lookAgainAfter.failure };
}

function lookAgainAfterActing(outcomes: Outcome[]): number | undefined {
  if (outcomes.length === 0) return undefined;
  return outcomes.some(({ result }) => result === "stale") ? lookAgainAfter.stale : lookAgainAfter.action;
}
