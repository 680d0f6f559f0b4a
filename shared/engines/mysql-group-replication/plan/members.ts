import type { Unreachable } from "../../../engine-kit/answer.ts";
import { absenceFinding, type Absent, rosterOf } from "../../../engine-kit/roster.ts";
import { describePod, isFinished, wantedPodNames } from "../../../kubernetes/pod-state.ts";
import type { Finding, Target } from "../../../model/plan.ts";
import { fromSource, type GtidSet, isSubset, parseGtids, subtract, union } from "../gtid-set.ts";
import { holdings, isInGroup } from "../server.ts";
import type { Copy, Fork, MysqlSnapshot, Seen, Server } from "../snapshot.ts";

/** A pod whose server answered. */
export interface Member extends Server {
  pod: string;
  target: Target;
  /** The transactions that it has executed or received. */
  holds: GtidSet;
}

/** A pod that should be a member and did not answer. Its server may be running all the same. */
export interface AbsentMember {
  pod: string;
  why: string;
  cause?: Unreachable["cause"];
  finding: Finding;
}

export interface Roster {
  members: Member[];
  absent: AbsentMember[];
}

/** A snapshot with its members sorted out, and its memory brought up to date. */
export type Situation = MysqlSnapshot & Roster;

export function sortMembers({ group, servers }: Seen): Roster {
  // A terminating pod counts too, since its server may still be in the group.
  const unfinished = group.pods.filter((pod) => !isFinished(pod)).map(({ metadata }) => metadata.name);
  const names = new Set([...group.statefulSets.flatMap(wantedPodNames), ...unfinished]);
  const { present, absent } = rosterOf(group, servers, [...names].toSorted());
  const members = present.map(({ name, pod, state }): Member => {
    const target = { kind: "Pod", name, uid: pod.metadata.uid };
    return { ...state, pod: name, target, holds: holdings(state) };
  });
  return { members, absent: absent.map(describeAbsent) };
}

function describeAbsent(absent: Absent): AbsentMember {
  const { name, pod, unreachable } = absent;
  const podState = pod ? `is ${describePod(pod).replace(/^Running/, "restarting")}` : "does not exist";
  const why = unreachable?.detail ?? `the pod ${podState}`;
  return { pod: name, why, cause: unreachable?.cause, finding: absenceFinding(absent) };
}

export function heldBy(members: Member[]): GtidSet {
  return union(...members.map(({ holds }) => holds));
}

/** What was seen committed, and none of these holds. */
export function lackedBy(members: Member[], { memory }: Situation): GtidSet {
  return subtract(parseGtids(memory.committed?.gtids ?? ""), heldBy(members));
}

/** What a group committed on this member, as opposed to what a client wrote while it stood alone. */
export function groupCommitsOn({ executed, settings }: Member): GtidSet {
  return fromSource(parseGtids(executed), settings?.groupName ?? "");
}

/** The members that hold every transaction that any of them holds. */
export function supersets(members: Member[]): Member[] {
  return members.filter((member) => members.every(({ holds }) => isSubset(holds, member.holds)));
}

export function copyOf({ pod, uuid, clonedAt }: Copy): Copy {
  return { pod, uuid, clonedAt };
}

/** Given if this member's data may differ from the group's. */
export function forkOf({ memory }: Situation, { pod }: Member): Fork | undefined {
  return memory.forks?.find((fork) => fork.pod === pod);
}

/** The members that are outside any group, and are not known to have diverged. */
export function outsiders(situation: Situation): Member[] {
  return situation.members.filter((member) => !isInGroup(member) && !forkOf(situation, member));
}

/** The members outside any group that hold transactions which this member lacks, and which may be the group's. */
export function aheadOf(lead: Member, situation: Situation): Member[] {
  return situation.members.filter((member) => {
    const fork = forkOf(situation, member);
    return !isInGroup(member) && (!fork || fork.mayHaveJoined) && !isSubset(member.holds, lead.holds);
  });
}

/** A person has named a diverged member to keep, so the group's own data is about to be given up. */
export function isChangingSides(situation: Situation): boolean {
  const { members, spec } = situation;
  return members.some((member) => member.pod === spec.keepDataOf && forkOf(situation, member));
}

export function podsOf(members: { pod: string }[]): string[] {
  return members.map(({ pod }) => pod);
}
