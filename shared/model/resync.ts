import { randomInt } from "node:crypto";
import { groupBy } from "../base/group-by.ts";
import type { ClusterEvent } from "./event.ts";

/** Of a period. A site's forwarders resync a cluster within half of this of each other, and one pass serves them all. */
export const sameRoundShare = 0.1;

/** These are sent for many clusters at once, and tell of no change. */
const routineReasons = new Set<string | undefined>([
  "Resync",
  "Startup",
  "Sweep",
  "SiteReturned",
  "Takeover",
  "ConnectionLost",
]);

export function isRoutine({ data }: ClusterEvent): boolean {
  return isRoutineReason(data?.reason);
}

export function isRoutineReason(reason: string | undefined): boolean {
  return routineReasons.has(reason);
}

export function isResync({ data }: ClusterEvent): boolean {
  return data?.reason === "Resync";
}

/** One message, and the events that it stands for. */
export interface Bundle {
  event: ClusterEvent;
  of: ClusterEvent[];
}

/** Makes one event of each site's resyncs, so that they share a message and an invocation. Give it at most ten. */
export function bundle(events: ClusterEvent[]): Bundle[] {
  const joins = (event: ClusterEvent): boolean =>
    isResync(event) && !event.data?.others && !event.data?.keptAndDeleted;
  const bySite = groupBy(events.filter(joins), ({ source }) => source);
  const bundles = [...bySite.values()].map((of) => {
    // A slow site has time for only the first few, so the order rotates.
    const first = randomInt(of.length);
    const [event = of[0], ...rest] = [...of.slice(first), ...of.slice(0, first)];
    const others = rest.map(({ subject }) => subject);
    return { event: others.length > 0 ? { ...event, data: { ...event.data, others } } : event, of };
  });
  return [...events.filter((event) => !joins(event)).map((event) => ({ event, of: [event] })), ...bundles];
}

/** The events that came along with this one. */
export function othersIn({ data: { others = [], ...data } = {}, ...event }: ClusterEvent): ClusterEvent[] {
  return others.map((subject) => ({ ...event, subject, data }));
}
