import { elapsed, seconds } from "../base/duration.ts";

// A plan has no clock but its snapshot's `now`. A timer is a time in the engine's memory, which a failed read leaves as it is.

/** What is left of a wait that began then. One that never began has nothing left. */
export function timeLeft(since: string | undefined, waitMs: number, now: string): number {
  return since === undefined ? 0 : Math.max(waitMs - elapsed(since, now), 0);
}

/** Whether something that began then has gone on for this long. */
export function hasLasted(since: string | undefined, ms: number, now: string): boolean {
  return since !== undefined && elapsed(since, now) >= ms;
}

/** The wait after this many failed attempts: one second, and half as long again each time. */
export function backOffMs(attempts: number, longestMs: number): number {
  return Math.min(Math.round(seconds(1.5 ** (attempts - 1))), longestMs);
}
