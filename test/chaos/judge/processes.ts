import type { Span } from "./outages.ts";

/** One Redis process at one instant, in its own words. */
export interface Sighting {
  /** Just before it was asked. */
  at: number;
  pod: string;
  ip: string;
  runId: string;
  replid: string;
  /** The address that it follows. Left out on a master. */
  follows?: string;
  /** How often Sentinel has told it whom to follow. Only Sentinel says SLAVEOF, which Redis counts apart from REPLICAOF. */
  sentinelOrders: number;
  /** A bit for each write that it holds. */
  writes: Buffer;
}

/** All that one Redis process was seen to do. */
export interface Process {
  startedAt: number;
  last: Sighting;
  /** For each write, when it was first seen here, and when it was first seen to be gone. */
  held: Map<number, { from: number; to?: number }>;
  /** For each time that Sentinel made it the master, the sightings before and after. */
  elections: Span[];
}

export function holds(writes: Buffer, id: number) {
  return ((writes[id >> 3] ?? 0) & (0x80 >> (id % 8))) !== 0;
}

/** Adds a sighting to the record of its process. `processes` is by run id. */
export function record(processes: Map<string, Process>, now: Sighting) {
  const blank = { ...now, writes: Buffer.alloc(0) };
  const known: Process = processes.get(now.runId) ?? {
    startedAt: now.at,
    last: blank,
    held: new Map(),
    elections: [],
  };
  const { last, held } = known;
  const promoted = last.follows !== undefined && now.follows === undefined;
  if (promoted && now.sentinelOrders > last.sentinelOrders)
    known.elections.push({ from: last.at, to: now.at });
  for (const id of differences(last.writes, now.writes))
    held.set(id, { from: held.get(id)?.from ?? now.at, to: holds(now.writes, id) ? undefined : now.at });
  processes.set(now.runId, { ...known, last: now });
}

function* differences(one: Buffer, other: Buffer) {
  for (let byte = 0; byte < Math.max(one.length, other.length); byte++) {
    if (one[byte] === other[byte]) continue;
    for (let id = 8 * byte; id < 8 * byte + 8; id++) if (holds(one, id) !== holds(other, id)) yield id;
  }
}
