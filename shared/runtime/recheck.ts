import { type ClusterEvent, newEvent } from "../model/event.ts";
import type { Trigger } from "../model/journal.ts";
import type { ClusterKey } from "../model/names.ts";
import type { Message } from "./message.ts";

/** After this many rechecks in a row, the resync takes over. */
export const hopLimit = 25;
const reason = "Recheck";

export interface Recheck {
  event: ClusterEvent;
  delayMs: number;
}

export function isRecheck({ event }: Message): boolean {
  return event.data?.hops !== undefined;
}

export function hasNews(triggers: Trigger[]): boolean {
  return triggers.some((trigger) => trigger.reason !== reason);
}

/** News starts a chain afresh. */
export function hopsOf(messages: Message[]): number {
  return messages.reduce((least, { event }) => Math.min(least, event.data?.hops ?? 0), Infinity);
}

/** The shortest wait grows from 0.1 s to about 20 s: slowly, since a failover takes a dozen looks. */
export function nextRecheck(key: ClusterKey, hops: number, wantedMs: number): Recheck | undefined {
  if (hops >= hopLimit) return undefined;
  return recheck(key, hops + 1, Math.max(wantedMs, Math.round(100 * 1.25 ** hops)));
}

/** A page must not wait for the resync, so its recheck comes on time even after a chain has ended. */
export function recheckBy(key: ClusterKey, hops: number, dueMs: number, next?: Recheck): Recheck {
  return next && next.delayMs <= dueMs ? next : recheck(key, hops + 1, Math.max(dueMs, 100));
}

/** For news that came while the lock was held, and that its holder has no time left for. */
export function handOver(key: ClusterKey): Recheck {
  return recheck(key, 1, 0);
}

function recheck(key: ClusterKey, hops: number, delayMs: number): Recheck {
  return { event: newEvent("cluster-changed", key, { reason, hops }), delayMs };
}
