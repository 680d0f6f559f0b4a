import { messageOf, Stale } from "../errors.ts";
import { sameJson } from "../json.ts";
import type { Kubernetes } from "../kubernetes/api.ts";
import type { Log } from "../log.ts";
import { seconds, soonest } from "../spec/duration.ts";
import type { ClusterKey } from "../spec/names.ts";
import type { ClusterSpec } from "../spec/stateful-cluster.ts";
import type { ConcernStatus, GuardRecord } from "../spec/status.ts";
import { apply, type Hands } from "./apply.ts";
import { backOffLeft, countFailures, standingFailures } from "./back-off.ts";
import type { BoundConcern } from "./concerns.ts";
import type { Access } from "./context.ts";
import { type Examination, examine } from "./examine.ts";
import { explainFailures, explainHolds, explainJournalFailure } from "./explain.ts";
import { countSuccesses, guard, type Verdict } from "./guard.ts";
import {
  heading,
  type Hold,
  type Journal,
  type JournalEntry,
  journalTimeoutMs,
  type Outcome,
  type Trigger,
} from "./journal.ts";
import { withLosses } from "./losses.ts";
import { unwritableSince } from "./outage.ts";
import type { ConcernName, Finding, Plan, Repair } from "./plan.ts";
import { concernIn, failedCheck, isNews, withApprovalSpent } from "./status.ts";
import type { StatusStore } from "./status-store.ts";
import { within } from "./within.ts";

const lookAgainAfter = { stale: 100, action: seconds(1), failure: seconds(2) };

/** What the concerns of one pass share. */
export interface PassScope {
  id: string;
  key: ClusterKey;
  spec: ClusterSpec;
  triggers: Trigger[];
  /** When observing and acting must be over. */
  deadline: number;
  kubernetes: Kubernetes;
  access: Access;
  store: StatusStore;
  journal: Journal;
  log: Log;
  /** Rejects with Stale if the spec has changed, as by a pause. */
  confirmSpec(): Promise<void>;
  now(): number;
}

export interface ConcernReport {
  name: ConcernName;
  /** Left out if the pass learnt nothing that should replace the last status. */
  status?: ConcernStatus;
  findings: Finding[];
  holds: Hold[];
  outcomes: Outcome[];
  /** A repair succeeded that the breaker counts, so this cannot be true in pass after pass. */
  progressed?: boolean;
  lookAgainMs?: number;
}

/** Takes one concern through a pass. It never rejects, so that it cannot hold up another. */
export async function tend(bound: BoundConcern, scope: PassScope): Promise<ConcernReport> {
  const { name } = bound;
  try {
    const keptAndDeleted = scope.triggers.flatMap((trigger) => trigger.keptAndDeleted ?? []);
    const examining = examine(bound, { ...scope.access, keptAndDeleted }, scope.store.current(), () =>
      scope.now(),
    );
    return await act(bound, await within(scope.deadline - scope.now(), examining), scope);
  } catch (error) {
    return failedReport(name, error, scope);
  }
}

/** One concern's work in one pass. */
interface Work extends Examination {
  name: ConcernName;
  verdict: Verdict;
  hands: Hands;
  scope: PassScope;
}

/** What came of the writes that precede the ordinary repairs. */
interface Preparation {
  repairs: Repair[];
  /** The guard's record, in which an approval that was not used still waits. */
  record: GuardRecord;
  journalled?: boolean;
  journalError?: string;
  statusFailure?: { error: unknown };
}

async function act(bound: BoundConcern, examination: Examination, scope: PassScope): Promise<ConcernReport> {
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
  const last = concernIn(store.current(), name);
  const verdict = guard(plan.repairs, spec, recordFor(plan, last, now), now);
  const hands = { ...scope, concern, context, remember };
  const work = { ...examination, name, verdict, hands, scope };

  const [prepared, urgent] = await Promise.all([
    prepare(work),
    apply(verdict.allowed.filter(isUrgent), hands),
  ]);
  const outOfDate = prepared.statusFailure !== undefined || urgent.some(({ result }) => result === "stale");
  const outcomes = [...urgent, ...(await apply(prepared.repairs, hands, outOfDate))];
  const journalError = await journalOutcomes(work, prepared, outcomes);
  if (journalError !== undefined) scope.log.error(`Could not write the journal: ${journalError}`);

  if (prepared.statusFailure) {
    const clock = {
      unwritableSince: unwritableSince(plan, { status: store.current(), name }, now, scope.triggers),
    };
    const { status, ...failed } = failedReport(name, prepared.statusFailure.error, scope);
    return { ...failed, status: status && { ...status, ...clock }, outcomes };
  }
  const unfinished = new Set(outcomes.filter(({ result }) => result !== "done").map(({ repair }) => repair));
  const ran = [...verdict.allowed.filter(isUrgent), ...prepared.repairs];
  const succeeded = ran.filter(({ id }) => !unfinished.has(id));
  const failing = countFailures(verdict.record.failing, plan, outcomes, now);
  const { status, findings } = describe(work, {
    ...countSuccesses(prepared.record, succeeded, now),
    failing,
  });
  return {
    name,
    status,
    findings:
      journalError === undefined ? findings : [...findings, explainJournalFailure(journalError, plan)],
    holds: verdict.holds,
    outcomes,
    progressed: succeeded.some(({ process, resumes }) => process !== undefined && !resumes),
    lookAgainMs: soonest([plan.lookAgainMs, verdict.lookAgainMs, lookAgainAfterActing(outcomes)]),
  };
}

function isUrgent({ protects, risk }: Repair): boolean {
  return protects === true && risk === undefined;
}

/** The guard's record, less what belonged to a fault that is over. */
function recordFor(plan: Plan, last: GuardRecord = {}, now: string): GuardRecord {
  const isOver = plan.ready && plan.repairs.length === 0;
  return {
    ...last,
    approvedSteps: isOver ? undefined : last.approvedSteps,
    failing: standingFailures(last.failing, plan, now),
  };
}

function describe(work: Work, record: GuardRecord): { status: ConcernStatus; findings: Finding[] } {
  const { name, plan, snapshot, verdict, scope } = work;
  const { state, summary, ready, members, figures } = plan;
  const since = unwritableSince(plan, { status: scope.store.current(), name }, snapshot.now, scope.triggers);
  return {
    status: { name, state, summary, ready, members, figures, unwritableSince: since, ...record },
    findings: [
      ...plan.findings,
      ...explainHolds(plan, verdict, scope.spec),
      ...explainFailures(record.failing),
    ],
  };
}

/** Stores the memory, journals the plan and spends the approval, in that order. It never rejects. */
async function prepare(work: Work): Promise<Preparation> {
  const { name, plan, snapshot, verdict, hands, scope } = work;
  const { store } = scope;
  const { record, allowed } = verdict;
  const before = store.current();
  const ready: Preparation = { repairs: allowed.filter((repair) => !isUrgent(repair)), record };
  try {
    await hands.remember(plan.memory);
    const { status, findings } = describe(work, record);
    const isDue = (repair: Repair): boolean =>
      !isUrgent(repair) || backOffLeft(repair, record.failing, snapshot.now) === 0;
    const lostMore = !sameJson(before.losses, store.current().losses);
    if (!allowed.some(isDue) && !lostMore && !isNews(before, status, findings)) return ready;

    ready.journalError = await tryAppend(planEntry(work), scope);
    ready.journalled = ready.journalError === undefined;
    if (!ready.journalled && ready.repairs.some(mayLoseData)) {
      // A plan is approved as a whole, so none of it runs, and its approval waits for the journal.
      if (verdict.approvedPlan === undefined)
        return { ...ready, repairs: ready.repairs.filter((repair) => !mayLoseData(repair)) };
      const { pendingPlan, approvedSteps } = concernIn(before, name) ?? {};
      const repairs = ready.repairs.filter((repair) => scope.spec.mode === "heal" && !mayLoseData(repair));
      return { ...ready, repairs, record: { ...record, pendingPlan, approvedSteps } };
    }
    // Spent before acting, so that a crash cannot lead to a second use.
    if (verdict.approvedPlan !== undefined)
      await store.write((last) => withApprovalSpent(last, name, record));
    return ready;
  } catch (error) {
    return { ...ready, statusFailure: { error } };
  }
}

/** What cannot be undone is never done without a record. */
function mayLoseData({ risk, actions }: Repair): boolean {
  const holdsData = ["PersistentVolumeClaim", "StatefulSet"];
  return (
    risk !== undefined ||
    actions.some(({ verb, target }) => verb === "delete" && holdsData.includes(target.kind))
  );
}

function planEntry({ name, snapshot, plan, verdict, scope }: Work): JournalEntry {
  const { id, key, triggers, spec } = scope;
  const { holds, approvedPlan } = verdict;
  return {
    ...heading("plan", snapshot.now, key),
    pass: id,
    concern: name,
    triggers,
    plan,
    holds,
    approvedPlan,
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
  if (!outcomes.some(({ result, target }) => result === "done" && target.kind !== "StatefulCluster"))
    return undefined;
  return (await tryAppend(planEntry(work), scope)) ?? tryAppend(entry, scope);
}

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
