import { setTimeout as sleep } from "node:timers/promises";

const firstPauseMs = 100;
const longestPauseMs = 5000;

/** Waits longer after each failure in a row, with jitter. It returns early once `signal` aborts. */
export async function backOff(failures: number, signal: AbortSignal): Promise<void> {
  const ceiling = Math.min(longestPauseMs, firstPauseMs * 2 ** (failures - 1));
  await sleep(ceiling * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => {});
}
