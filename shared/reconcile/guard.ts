import { elapsed, milliseconds, soonest } from "../base/duration.ts";
import type { Hold } from "../model/journal.ts";
import type { Repair } from "../model/plan.ts";
import { breaker, type Policy } from "../model/policy.ts";
import type { GuardRecord } from "../model/status.ts";
import { propose, wasRead, withApprovedSteps } from "./approval.ts";
import { backOffLeft } from "./back-off.ts";

export interface GuardResult {
  allowed: Repair[];
  holds: Hold[];
  /** To be stored in the status for the next pass. */
  record: GuardRecord;
  /** The approval that this pass uses up. */
  approvedPlan?: string;
  lookAgainMs?: number;
}

/** Decides which of a plan's repairs may run now. */
export function guard(repairs: Repair[], policy: Policy, previous: GuardRecord, now: string): GuardResult {
  const actAfterMs = milliseconds(policy.actAfter);
  const sinceById = new Map(previous.waiting?.map(({ repair, since }) => [repair, since]));
  const sinceOf = ({ id }: Repair): string => sinceById.get(id) ?? now;
  const waitLeft = (repair: Repair): number => actAfterMs - elapsed(sinceOf(repair), now);
  const retryIn = (repair: Repair): number => backOffLeft(repair, previous.failing, now);

  function causeToHold(repair: Repair): Hold["cause"] | undefined {
    if (policy.paused) return "paused";
    if (policy.mode === "observe") return "observe";
    if (repair.protects && repair.risk === undefined && (policy.mode === "heal" || repair.resumes))
      return undefined;
    if (!repair.resumes && waitLeft(repair) > 0) return "act-after";
    if (!repair.resumes && keepsBeingUndone(repair, previous, now)) return "breaker";
    if (needsApproval(repair)) return "approval";
    return retryIn(repair) > 0 ? "back-off" : undefined;
  }

  function needsApproval(repair: Repair): boolean {
    if (repair.risk !== undefined) return true;
    return policy.mode === "approve" && !(repair.resumes && wasRead(repair, previous.approvedSteps));
  }

  const heldFor = (cause: Hold["cause"]): Repair[] =>
    repairs.filter((repair) => causeToHold(repair) === cause);
  const unapproved = heldFor("approval");
  const proposal = unapproved.length > 0 ? propose(unapproved, previous.pendingPlan, now) : undefined;
  const approved = proposal !== undefined && proposal.id === policy.approvedPlan;

  const holds = repairs.flatMap((repair): Hold[] => {
    const cause = causeToHold(repair);
    return cause === undefined || (cause === "approval" && approved) ? [] : [{ repair: repair.id, cause }];
  });
  const held = new Set(holds.map(({ repair }) => repair));
  return {
    allowed: repairs.filter(({ id }) => !held.has(id)),
    holds,
    record: {
      waiting:
        actAfterMs > 0 && repairs.length > 0
          ? repairs.map((repair) => ({ repair: repair.id, since: sinceOf(repair) }))
          : undefined,
      repaired: previous.repaired,
      pendingPlan: approved ? undefined : proposal,
      approvedSteps: approved
        ? withApprovedSteps(previous.approvedSteps, unapproved)
        : previous.approvedSteps,
      failing: previous.failing,
    },
    approvedPlan: approved ? proposal.id : undefined,
    lookAgainMs: soonest([...heldFor("act-after").map(waitLeft), ...heldFor("back-off").map(retryIn)]),
  };
}

/** Old successes are dropped only here, so that a healthy cluster's status stays as it is. */
export function countSuccesses(record: GuardRecord, succeeded: Repair[], now: string): GuardRecord {
  const fresh = succeeded.flatMap(({ id, process }) =>
    process === undefined ? [] : [{ repair: id, process, at: now }],
  );
  return fresh.length === 0 ? record : { ...record, repaired: [...recentRepairs(record, now), ...fresh] };
}

function keepsBeingUndone({ id, process }: Repair, record: GuardRecord, now: string): boolean {
  const same = recentRepairs(record, now).filter((past) => past.repair === id && past.process === process);
  return same.length >= breaker.repairs;
}

function recentRepairs({ repaired = [] }: GuardRecord, now: string): NonNullable<GuardRecord["repaired"]> {
  return repaired.filter(({ at }) => elapsed(at, now) < breaker.windowMs);
}
