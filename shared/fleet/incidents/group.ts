import { elapsed, later, seconds } from "../../base/duration.ts";
import type { Entry, EntryOf } from "../../inspect/recording/format.ts";
import { switchoverTimeoutMs } from "../../model/switchover.ts";
import { asReported } from "../../reconcile/explain.ts";
import { idOfTime, timeOfId } from "./id.ts";

/** A cluster that breaks again this soon was not really whole, so its incident goes on. */
export const flapMs = seconds(5);

type PlanEntry = EntryOf<"plan">;

/** One incident's part of a journal. */
export interface Group {
  id: string;
  /** Oldest first. */
  entries: Entry[];
  /** The entry that opened it. It is the heal if every pass before that has expired. */
  first: PlanEntry | EntryOf<"healed">;
  endedAt?: string;
  /** Entries from its middle are left out. */
  shortened?: boolean;
}

/** Whether an entry opens an incident, or keeps one going. */
export function isSign(entry: Entry): entry is PlanEntry {
  return (
    entry.kind === "plan" && (isBroken(entry) || switchesOver(entry) || Boolean(entry.plan.losses?.length))
  );
}

export function switchesOver({ plan, holds }: PlanEntry): boolean {
  return plan.repairs.some(({ id, switchover }) => switchover && !holds.some(({ repair }) => repair === id));
}

function isBroken(entry: PlanEntry): boolean {
  const { ready, findings } = asReported(entry);
  return !ready || findings.some(({ severity }) => severity === "critical");
}

/** When the fault began, as far as this one entry says. */
export function sinceOf(entry: Group["first"]): string {
  return entry.kind === "healed" ? later(entry.time, -entry.afterMs) : (entry.onset?.at ?? entry.time);
}

/** Whether the incident was open at this time. An alert is raised a moment after its pass, so that moment counts. */
export function covers({ id, endedAt }: Group, time: string): boolean {
  return timeOfId(id) <= time && (endedAt === undefined || elapsed(endedAt, time) <= flapMs);
}

/** Whether an entry tells what came of an incident's last steps: their outcome, or the look after a switchover. */
function isAftermath(entry: Entry, { entries }: Group): boolean {
  const plans = entries.filter((each) => each.kind === "plan");
  if (entry.kind === "outcome") return plans.some(({ pass }) => pass === entry.pass);
  const last = plans.findLast(({ concern }) => entry.kind === "plan" && concern === entry.concern);
  return last !== undefined && switchesOver(last) && elapsed(last.time, entry.time) <= switchoverTimeoutMs;
}

/** Splits one cluster's entries, oldest first, into incidents. Whatever lies between two belongs to neither. */
export function groupIncidents(entries: Entry[]): Group[] {
  const groups: Group[] = [];
  const broken = new Set<string>();
  let between: Entry[] = [];
  let isHealed = false;

  /** The group that a sign or a heal belongs to. */
  function groupFor(entry: Group["first"]): Group {
    const last = groups.at(-1);
    const endedAt = last?.endedAt ?? entry.time;
    const isSameFault = !isHealed && sinceOf(entry) <= endedAt;
    if (last && (isSameFault || elapsed(endedAt, entry.time) <= flapMs)) return last;
    // The request for a switchover comes before its first pass.
    const request = entry.kind === "plan" ? entry.snapshot.switchover?.id : undefined;
    between = between.filter((each) => request && each.kind === "change" && each.switchover?.id === request);
    const group = { id: idOfTime(sinceOf(entry)), entries: [], first: entry };
    groups.push(group);
    return group;
  }

  for (const entry of entries) {
    let group = groups.at(-1);
    if (entry.kind === "healed" || isSign(entry)) {
      group = groupFor(entry);
      isHealed = entry.kind === "healed";
    } else if (group?.endedAt !== undefined && !isAftermath(entry, group)) {
      group = undefined;
    }
    if (!group) {
      between.push(entry);
      continue;
    }
    // The entry of a heal can be lost, and a switchover need not have one. So whole plans end an incident too.
    if (entry.kind === "healed") broken.clear();
    if (entry.kind === "plan") broken[isBroken(entry) ? "add" : "delete"](entry.concern);
    group.entries.push(...between.splice(0), entry);
    group.endedAt = broken.size === 0 ? entry.time : undefined;
  }
  return groups;
}
