import { soonest } from "../base/duration.ts";
import type { Finding, Plan, Repair } from "../model/plan.ts";

/** What one check or one repair adds to a plan. */
export interface PlanPart {
  findings?: Finding[];
  repairs?: Repair[];
  lookAgainMs?: number;
}

/** Keeps the order of the findings and repairs, and the soonest next look. */
export function merge(...parts: PlanPart[]): Pick<Plan, keyof PlanPart> {
  // A plan merges dozens of parts, and `flatMap` is many times slower than `concat`.
  return {
    findings: new Array<Finding>().concat(...parts.map(({ findings = [] }) => findings)),
    repairs: new Array<Repair>().concat(...parts.map(({ repairs = [] }) => repairs)),
    lookAgainMs: soonest(parts.map(({ lookAgainMs }) => lookAgainMs)),
  };
}

/** A plan for a cluster that is not whole. */
export function notReady(state: string, summary: string, ...parts: PlanPart[]): Plan<never> {
  return { state, summary, ready: false, ...merge(...parts) };
}

/** The same, where one finding is the cause, and its code names the state. */
export function brokenBy(cause: Finding, summary: string, ...parts: PlanPart[]): Plan<never> {
  return notReady(cause.code, summary, { findings: [cause] }, ...parts);
}
