import { elapsed, later, minutes } from "../base/duration.ts";
import { backOffMs } from "../engine-kit/timers.ts";
import type { Outcome } from "../model/journal.ts";
import { pageAfterMs, type Plan, type Repair } from "../model/plan.ts";
import type { Failure } from "../model/status.ts";

/** Most failures pass at once, so the first few are retried by the very next pass. */
const promptRetries = 2;
const longestWaitMs = { writesDown: minutes(1), otherwise: minutes(5) };
const mostFailures = 50;

/** The record of this repair's failures. One for another process or command is another fault's. */
function failureOf({ id, process, actions, switchover }: Repair, failures: Failure[]): Failure | undefined {
  // Such a move goes to another member after each failure, and each try may hold the writes.
  if (switchover === "ahead") return failures.find((past) => past.repair === id);
  return failures.find(
    (past) =>
      past.repair === id &&
      (process === undefined || past.process === undefined || past.process === process) &&
      actions.some(
        ({ verb, target }) =>
          verb === past.verb && target.name === past.target.name && target.uid === past.target.uid,
      ),
  );
}

/** How long this repair still waits after its last failure. */
export function backOffLeft(repair: Repair, failures: Failure[] = [], now: string): number {
  const failure = failureOf(repair, failures);
  return failure ? Math.max(elapsed(now, failure.retryAt), 0) : 0;
}

/**
 * The failures that still bear on this plan. An engine may leave a repair out for a while, as when a pod
 * does not answer, so its record outlives that unless the concern is whole.
 */
export function relevantFailures(failures: Failure[] = [], plan: Plan, now: string): Failure[] | undefined {
  const relevant = failures.filter((failure) => {
    const repair = plan.repairs.find(({ id }) => id === failure.repair);
    if (repair) return failureOf(repair, [failure]) !== undefined;
    return !plan.ready && elapsed(failure.retryAt, now) < pageAfterMs;
  });
  return orNone(relevant.map((failure) => ({ ...failure, retryAt: retryTime(failure, plan) })));
}

/** Counts what this pass tried. A success ends a record, and a stale or skipped action shows nothing. */
export function countFailures(
  failures: Failure[] = [],
  plan: Plan,
  outcomes: Outcome[],
  now: string,
): Failure[] | undefined {
  const records = new Map(failures.map((failure) => [failure.repair, failure]));
  for (const repair of plan.repairs) {
    const own = outcomes.filter((outcome) => outcome.repair === repair.id);
    const failed = own.findLast(({ result }) => result === "failed");
    if (own.length > 0 && own.every(({ result }) => result === "done")) records.delete(repair.id);
    // A repair that protects data is tried during its back-off too, which must not lengthen it.
    if (!failed || backOffLeft(repair, failures, now) > 0) continue;
    const past = records.get(repair.id);
    const { verb, target, summary, detail = "", time } = failed;
    const failure = {
      repair: repair.id,
      process: repair.process ?? past?.process,
      verb,
      target,
      summary,
      detail,
      count: (past?.count ?? 0) + 1,
      since: past?.since ?? time,
      at: time,
    };
    records.set(repair.id, { ...failure, retryAt: retryTime(failure, plan) });
  }
  return orNone([...records.values()].slice(0, mostFailures));
}

/** Whether to page. It goes by the last failure and not by the clock, so a repair that is no longer needed pages nobody. */
export function keepsFailing({ since, at }: Pick<Failure, "since" | "at">): boolean {
  return elapsed(since, at) >= pageAfterMs;
}

function retryTime(failure: Omit<Failure, "retryAt">, { writable }: Plan): string {
  const { count, since, at } = failure;
  if (count <= promptRetries) return at;
  const longest = writable === false ? longestWaitMs.writesDown : longestWaitMs.otherwise;
  // One try falls at the moment that decides the page.
  const untilPage = keepsFailing(failure) ? Infinity : pageAfterMs - elapsed(since, at);
  return later(at, Math.min(backOffMs(count, longest), untilPage));
}

function orNone(failures: Failure[]): Failure[] | undefined {
  return failures.length > 0 ? failures : undefined;
}
