// A grace period runs from the later of two times: the object's stamp, and the pass since which it has
// been waiting for deletion without a break. The second is in the memory, which is kept in every mode.

import { elapsed, milliseconds, minutes } from "../../../base/duration.ts";
import { timeLeft } from "../../../engine-kit/timers.ts";
import type { Memory, RetentionSnapshot } from "../snapshot.ts";
import { stampedAt } from "./marks.ts";
import type { Judged } from "./rules.ts";

/** A StatefulSet that came and went between two passes leaves only events, which Kubernetes keeps this long. */
const eventsLastMs = minutes(60);

/** `watchedAt` moves only this often, to spare the status a write in each pass. */
const watchStepMs = minutes(10);

/** Undefined until it has a stamp. */
export function graceStart(judged: Judged, snapshot: RetentionSnapshot): string | undefined {
  const stamp = stampedAt(judged.object.metadata);
  return stamp && latest(stamp, waitingSince(judged, snapshot));
}

export function graceLeftMs(judged: Judged, snapshot: RetentionSnapshot): number {
  const { spec, now } = snapshot;
  return timeLeft(graceStart(judged, snapshot) ?? now, milliseconds(spec.gracePeriod), now);
}

export function isDue(judged: Judged, snapshot: RetentionSnapshot): boolean {
  return judged.fate.kind === "expires" && graceLeftMs(judged, snapshot) <= 0;
}

/** The waits to remember. While a deletion is held, a wait that has begun goes on, but no new one begins. */
export function nextWaits(
  all: Judged[],
  snapshot: RetentionSnapshot,
): Pick<Memory, "waitingSince" | "watchedAt"> {
  const { memory, now } = snapshot;
  const waits = all.flatMap((judged): [string, string][] => {
    const { uid } = judged.object.metadata;
    if (judged.fate.kind === "expires") return [[uid, waitingSince(judged, snapshot)]];
    const since = memory.waitingSince?.[uid];
    const isHeld = judged.fate.kind === "held" || judged.fate.kind === "no-ready-revision";
    return since && isHeld ? [[uid, latest(since, lastEventOf(judged, snapshot))]] : [];
  });
  if (waits.length === 0) return {};
  const watching = all.some(({ kind, fate }) => kind === "PersistentVolumeClaim" && fate.kind === "expires");
  const isRecent = memory.watchedAt !== undefined && elapsed(memory.watchedAt, now) < watchStepMs;
  return {
    waitingSince: Object.fromEntries(waits),
    watchedAt: watching && !isRecent ? now : memory.watchedAt,
  };
}

function lastEventOf({ kind, revision }: Judged, { seen }: RetentionSnapshot): string | undefined {
  return kind === "StatefulSet" ? undefined : new Map(Object.entries(seen.lastEvents)).get(revision);
}

function waitingSince(judged: Judged, snapshot: RetentionSnapshot): string {
  const { kind, object } = judged;
  const { memory, now } = snapshot;
  const since = memory.waitingSince?.[object.metadata.uid] ?? now;
  // A StatefulSet that ran again has another generation, which voids its stamp.
  if (kind === "StatefulSet") return since;
  if (memory.watchedAt === undefined || elapsed(memory.watchedAt, now) > eventsLastMs) return now;
  return latest(since, lastEventOf(judged, snapshot));
}

function latest(time: string, other: string = time): string {
  return elapsed(time, other) > 0 ? other : time;
}
