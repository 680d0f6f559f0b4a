import { performance as thread } from "node:perf_hooks";

/** How often to ask again, and the idle time that makes room for one more. */
export const roomMs = 10;
/** Several times a pass's CPU time, so that even at this pace they cannot pile up. */
const longestGapMs = 100;

export interface Pace {
  hasRoom(): boolean;
  started(): void;
}

/**
 * Spaces out passes that run beside others. Those that wait for a slow site leave the thread idle, and so
 * overlap. Those that wait for the thread do not: more at once would end no sooner, and would delay a heal.
 */
export function threadPace(): Pace {
  let last = { at: -Infinity, idleMs: 0 };
  return {
    hasRoom: () => idleMs() - last.idleMs >= roomMs || performance.now() - last.at >= longestGapMs,
    started: () => void (last = { at: performance.now(), idleMs: idleMs() }),
  };
}

function idleMs(): number {
  return thread.eventLoopUtilization().idle;
}
