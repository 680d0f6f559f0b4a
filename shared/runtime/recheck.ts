import { type ClusterEvent, newEvent } from "../model/event.ts";
import type { Trigger } from "../model/journal.ts";
import type { ClusterKey } from "../model/names.ts";
import type { Queue } from "../model/queue.ts";
import type { Message } from "./message.ts";

// A pass that wants to look again sends itself a delayed event, a recheck. Its `hops` counts the rechecks in a row.

/** After this many rechecks in a row, the cluster is left to its resync. */
export const hopLimit = 25;
const reason = "Recheck";

export interface Recheck {
  event: ClusterEvent;
  delayMs: number;
}

export function isRecheck({ event }: Message): boolean {
  return event.data?.hops !== undefined;
}

export function onlyRechecks(triggers: Trigger[]): boolean {
  return triggers.every((trigger) => trigger.reason === reason);
}

/** Any event that is not a recheck restarts the count. */
export function hopsOf(messages: Message[]): number {
  return messages.reduce((least, { event }) => Math.min(least, event.data?.hops ?? 0), Infinity);
}

/** The shortest wait grows from 0.1 s to about 20 s. It grows slowly, since a failover takes a dozen looks. */
export function nextRecheck(key: ClusterKey, hops: number, wantedMs: number): Recheck | undefined {
  if (hops >= hopLimit) return undefined;
  return recheckAfter(key, hops, Math.max(wantedMs, Math.round(100 * 1.25 ** hops)));
}

/** Unlike `nextRecheck`, this has no backoff and no limit. */
export function recheckAfter(key: ClusterKey, hops: number, delayMs: number): Recheck {
  return { event: newEvent("cluster-changed", key, { reason, hops: hops + 1 }), delayMs };
}

export async function sendRecheck(queue: Queue, { event, delayMs }: Recheck): Promise<void> {
  const refused = await queue.send([event], { delayMs });
  if (refused.length > 0) throw new Error("The queue refused a recheck.");
}
