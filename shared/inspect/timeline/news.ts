import type { Trigger } from "../../model/journal.ts";
import { formatKey } from "../../model/names.ts";
import type { Finding, Member } from "../../model/plan.ts";
import type { PassStep, Step } from "./step.ts";

const eventsRemembered = 64;

export interface MemberChange {
  /** Left out if it has gone. */
  member?: Member;
  /** Left out if it is new. */
  was?: Member;
}

/** What a step adds to the steps before it, so that a story does not repeat itself. */
export interface News {
  events: Trigger[];
  findings: Finding[];
  /** Empty at a concern's first pass. */
  changes: MemberChange[];
  /** The cluster's members as last seen, by this step or an earlier one. */
  members: Member[];
  isFirst: boolean;
}

interface Told {
  eventIds: string[];
  members: Member[];
  passes: Map<string, PassStep>;
}

/** Give it each step in order. It remembers one pass for each concern of each cluster. */
export function newsReader(): (step: Step) => News {
  const clusters = new Map<string, Told>();
  return (step) => {
    const told = clusters.get(formatKey(step)) ?? {
      eventIds: [],
      members: [],
      passes: new Map<string, PassStep>(),
    };
    clusters.set(formatKey(step), told);
    const events = eventsOf(step).filter(({ id }) => !told.eventIds.includes(id));
    told.eventIds = [...told.eventIds, ...events.map(({ id }) => id)].slice(-eventsRemembered);
    if (step.kind !== "pass")
      return { events, findings: [], changes: [], members: told.members, isFirst: false };

    const last = told.passes.get(step.concern);
    told.passes.set(step.concern, step);
    if (step.concern === "membership") told.members = step.members ?? [];
    const known = new Set(last?.findings.map(({ message }) => message));
    return {
      events,
      findings: step.findings.filter(({ message }) => !known.has(message)),
      changes: last ? changesBetween(last.members ?? [], step.members ?? []) : [],
      members: step.members ?? told.members,
      isFirst: !last,
    };
  };
}

export function eventsOf(step: Step): Trigger[] {
  if (step.kind === "healed" || step.kind === "change") return [];
  return step.kind === "event" ? [step.event] : step.events;
}

function changesBetween(before: Member[], after: Member[]): MemberChange[] {
  // One pod can run two members, such as a server and its monitor.
  const left = new Set(before);
  const take = (fits: (was: Member) => boolean): Member | undefined => {
    const was = before.find((each) => left.has(each) && fits(each));
    return was && left.delete(was) ? was : undefined;
  };
  const pairs = after
    .map((member) => ({
      member,
      was: take(({ name, role }) => name === member.name && role === member.role),
    }))
    .map(({ member, was }) => ({ member, was: was ?? take(({ name }) => name === member.name) }));
  return [
    ...[...left].map((was) => ({ was })),
    ...pairs.filter(
      ({ member, was }) =>
        was?.role !== member.role || was.health !== member.health || was.follows !== member.follows,
    ),
  ];
}
