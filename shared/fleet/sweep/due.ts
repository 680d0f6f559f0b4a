import type { Sweep } from "./context.ts";

/** Whether a fault has stood long enough to page. If not, a sweep is asked for at the time that it will have. */
export function isDue(since: number, afterMs: number, sweep: Pick<Sweep, "now" | "dueAt">): boolean {
  if (sweep.now() >= since + afterMs) return true;
  sweep.dueAt.push(since + afterMs);
  return false;
}
