import { digest } from "../../../base/digest.ts";
import { minutes } from "../../../base/duration.ts";
import { isNewlyMade } from "../../../engine-kit/newly-made.ts";
import { hasLasted } from "../../../engine-kit/timers.ts";
import type { Loss } from "../../../model/plan.ts";
import {
  countGtids,
  formatGtids,
  type GtidSet,
  hasSource,
  isSubset,
  parseGtids,
  subtract,
  union,
} from "../gtid-set.ts";
import { isInGroup, seesMajority } from "../server.ts";
import type { Copy, Fork, Memory, Peer } from "../snapshot.ts";
import { switchoverRecord } from "./changing.ts";
import { diedWithNode } from "./dead-nodes.ts";
import { abridge, namesOf, recentStop } from "./explain.ts";
import { type LiveGroup, liveGroups, onlineIn, stillLists, wasFormed } from "./groups.ts";
import { stallRecord, stuckMembers } from "./hung.ts";
import {
  copyOf,
  forkOf,
  groupCommitsOn,
  heldBy,
  lackedBy,
  type Member,
  podsOf,
  type Roster,
  type Situation,
} from "./members.ts";
import { afterRestart, groupIdOf, heldOutside } from "./restart.ts";
import { hasLeftovers } from "./safeguards.ts";

// The servers forget a split or a fork as soon as they restart, so Reknit remembers it. snapshot.ts explains each record.

/** A busy group has new transactions in every pass, and each record of them costs a write of the status. */
const recordEveryMs = minutes(5);

interface Updated {
  memory: Memory;
  /** Given only if it is the one and only group. */
  group?: LiveGroup;
}

/** Brings the memory up to date with what was seen, before anything is decided. */
export function updateMemory(past: Situation): Updated & { stuck: Member[]; losses?: Loss[] } {
  const { memory: records, group } = updateRecords(past.memory, past);
  const { committed, losses } = trackCommits({ ...past, memory: records }, group);
  const known = { ...past, memory: { ...records, committed, givenUp: undefined } };
  const formed = records.formed && {
    ...records.formed,
    shutOut: unlessEmpty(shutOut(known, group)),
    outside: unlessEmpty(outside(known, past.memory.formed?.outside, group)),
  };
  const stuck = stuckMembers({ ...known, memory: { ...known.memory, formed } }, group);
  const memory = {
    ...known.memory,
    formed,
    firstInstall: isFirstInstall(known) || undefined,
    stall: stallRecord(stuck, known),
    stopping: recentStop(known),
    switchover: switchoverRecord(known, group),
  };
  return { memory, group, stuck, losses };
}

/** Finds the group, and updates the records of who belongs to it. */
export function updateRecords(past: Memory, roster: Roster): Updated {
  const known = remainingForks(past.forks ?? [], roster);
  const diverged = podsOf(known.filter(({ cause }) => cause !== "left-behind"));
  const believed = roster.members.filter(({ pod }) => !diverged.includes(pod));
  const groups = liveGroups(believed, roster.members);
  const { intent, leftBehind = [], lost } = resolveIntent(past.intent, groups, roster);
  const restart = afterRestart(past, groups.length === 1 ? groups[0] : undefined, roster);
  const forks = [...known, ...remainingForks([...leftBehind, ...restart.leftBehind], roster)].filter(
    (fork, index, found) => podsOf(found).indexOf(fork.pod) === index,
  );
  const split = splitRecord(past.split, sidesOf(groups, forks, roster), groups, roster);
  const group = split ? undefined : groups[0];
  const memory = {
    ...past,
    formed: group ? formedRecord(group, past.formed) : past.formed,
    heldOutside: group ? undefined : heldOutside(past, roster),
    givenUp: lost ?? restart.lost ?? past.givenUp,
    intent,
    split,
    forks: unlessEmpty(group ? forksBeside(group, forks, roster) : forks),
    attempts: unlessEmpty(openAttempts(past, roster, group)),
  };
  return { memory, group };
}

/**
 * A recorded bootstrap or forced quorum is kept until its process has ended, or has a majority and is done with it.
 * Once the command may have taken effect, those that it left behind become forks.
 */
function resolveIntent(
  intent: Memory["intent"],
  groups: LiveGroup[],
  { members, absent }: Roster,
): { intent?: Memory["intent"]; leftBehind?: Fork[]; lost?: string } {
  if (!intent || podsOf(absent).includes(intent.pod)) return { intent };
  const { leftBehind } = intent;
  const target = members.find(({ pod }) => pod === intent.pod);
  // The command may have taken effect before the process ended.
  if (target?.process !== intent.process) return { leftBehind };
  const busy = target.activity !== undefined || hasLeftovers(target);
  if (groups.some((group) => group.members.includes(target)))
    return { intent: busy ? { ...intent, lacks: undefined } : undefined, leftBehind, lost: intent.lacks };
  return { intent: groups.length > 0 && !busy ? undefined : intent };
}

/** The pods of each group. More than one side is a split. */
function sidesOf(groups: LiveGroup[], forks: Fork[], { members, absent }: Roster): string[][] {
  const sides = groups.map((group) => podsOf(group.members));
  const [only = []] = sides;
  // Those that were left behind have a group of their own, though the one that left them is down now.
  const carriedOn = sides.length === 1 && only.every((pod) => podsOf(forks).includes(pod));
  return carriedOn ? [only, podsOf([...members, ...absent]).filter((pod) => !only.includes(pod))] : sides;
}

/** The evidence of a split vanishes when a side restarts, so only a person's choice clears a confirmed one. */
function splitRecord(
  past: Memory["split"],
  sides: string[][],
  groups: LiveGroup[],
  roster: Roster,
): Memory["split"] {
  if (sides.length > 1) {
    return {
      sides: sides.toSorted((a, b) => (a.join() < b.join() ? -1 : 1)),
      copies: [...roster.members, ...roster.absent].map(copyOf),
      confirmed: past !== undefined && (past.confirmed || !hasStaleView(groups)),
    };
  }
  if (!past || past.confirmed) return past;
  // A member that the group has expelled is in ERROR once it learns of that, and could commit nothing meanwhile.
  const expelled = roster.members.filter(({ state }) => state === "ERROR");
  const ofOneGroup = podsOf([...(groups[0]?.members ?? []), ...expelled]);
  const wasNoSplit = groups.length > 0 && past.sides.flat().every((pod) => ofOneGroup.includes(pod));
  return wasNoSplit ? undefined : { ...past, confirmed: true };
}

/** Members that wake from a freeze or a cut still list the one that has expelled them, and so seem to have a majority. */
function hasStaleView(groups: LiveGroup[]): boolean {
  return groups.some((group) =>
    groups.some((other) => other !== group && other.members.some((member) => stillLists(group, member))),
  );
}

/** The forks whose copy of the data still exists, and may still hold what the group never agreed on. */
function remainingForks(forks: Fork[], { members }: Roster): Fork[] {
  return forks.flatMap((fork) => {
    const member = members.find(({ pod }) => pod === fork.pod);
    if (!member) return [fork];
    if (isReplaced(fork, member)) return [];
    const named = fork.uuid === undefined ? { ...fork, ...copyOf(member) } : fork;
    if (isInGroup(member) || member.activity) return [named];
    const extra = subtract(member.holds, parseGtids(fork.agreed));
    if (extra.size === 0) return [];
    const isNew = hasSource(subtract(extra, parseGtids(fork.extra ?? "")), member.settings?.groupName ?? "");
    // The side that lost a split has been given up, whatever it holds.
    const mayHaveJoined = fork.mayHaveJoined ?? ((isNew && fork.cause !== "split") || undefined);
    return [{ ...named, extra: formatGtids(extra), mayHaveJoined }];
  });
}

function isReplaced({ uuid, clonedAt }: Copy, member: Member): boolean {
  if (uuid === undefined) return false;
  return member.uuid !== uuid || (member.clonedAt !== undefined && member.clonedAt !== clonedAt);
}

/** Drops the forks that now agree with the group, and adds the members that hold what it lacks. */
function forksBeside(group: LiveGroup, forks: Fork[], { members }: Roster): Fork[] {
  const found = members
    .filter((member) => !isInGroup(member) && !member.activity && !stillLists(group, member))
    .filter(({ pod }) => !podsOf(forks).includes(pod))
    .flatMap((member): Fork[] => {
      const extra = subtract(member.holds, heldBy(group.members));
      const mayBeLag = isNumberedBy(group, extra) && onlineIn(group).every(({ certifying }) => certifying);
      if (extra.size === 0 || mayBeLag) return [];
      const agreed = formatGtids(subtract(member.holds, extra));
      return [{ ...copyOf(member), cause: "errant", agreed, extra: formatGtids(extra) }];
    });
  const kept = forks.filter((fork) => !agreesAgain(fork, group));
  return [...kept.map((fork) => ({ ...fork, mayHaveJoined: undefined })), ...found];
}

function agreesAgain({ pod, cause, extra = "" }: Fork, group: LiveGroup): boolean {
  if (cause === "left-behind") return podsOf(group.members).includes(pod);
  const errant = parseGtids(extra);
  // The group numbers its own writes under its name, so its holding such a number proves nothing.
  if (cause === "split" || isNumberedBy(group, errant)) return false;
  return group.members.some(({ holds }) => isSubset(errant, holds));
}

function isNumberedBy({ members }: LiveGroup, gtids: GtidSet): boolean {
  return members.some(({ settings }) => settings && hasSource(gtids, settings.groupName));
}

function formedRecord(group: LiveGroup, past: Memory["formed"]): Memory["formed"] {
  const { view, members } = group;
  return {
    groupId: groupIdOf(group) ?? past?.groupId,
    members: view
      .filter(({ state }) => state !== "RECOVERING")
      .map(({ uuid, endpoint }) => ({ uuid, endpoint })),
    written: past?.written === true || members.some(({ holds }) => holds.size > 0),
    inClusterSet: members.some(({ inClusterSet }) => inClusterSet) || undefined,
  };
}

/** A member that has no pod is known only from its StatefulSet, so the record stands while that cannot be read. */
function outside({ members, absent, seen }: Situation, past: string[] = [], group?: LiveGroup): string[] {
  if (!group) return past;
  const expected = new Set([...podsOf([...members, ...absent]), ...(seen.statefulSetsUnknown ? past : [])]);
  return [...expected].filter((pod) => !podsOf(onlineIn(group)).includes(pod)).toSorted();
}

/** Nobody joins from a dead node, and nobody joins a group that has lost its majority. */
function shutOut(situation: Situation, group?: LiveGroup): string[] | undefined {
  const { members, absent, memory } = situation;
  if (group) return podsOf(absent).filter((pod) => diedWithNode(pod, situation));
  const wasMember = ({ uuid }: Peer): boolean =>
    Boolean(memory.formed?.members.some((peer) => peer.uuid === uuid));
  const showsLastView = (member: Member): boolean =>
    isInGroup(member) && !seesMajority(member) && member.view.every(wasMember);
  return members.some(showsLastView) ? podsOf(absent) : memory.formed?.shutOut;
}

/** An attempt is over once its process has ended or there is a group. A rejoin is over once its member is online. */
function openAttempts(past: Memory, { members, absent }: Roster, group?: LiveGroup): Memory["attempts"] {
  return past.attempts?.filter(({ repair, process }) => {
    const member = members.find((candidate) => candidate.process === process);
    if (!member) return absent.length > 0;
    return !group || (repair.startsWith("rejoin/") && !onlineIn(group).includes(member));
  });
}

/** Records what was committed, to know if the group goes backwards. A loss leaves the record, and so is reported once. */
function trackCommits(
  situation: Situation,
  group?: LiveGroup,
): Pick<Memory, "committed"> & { losses?: Loss[] } {
  const { memory, members, now } = situation;
  const past = memory.committed;
  const lost = union(
    parseGtids(memory.givenUp ?? ""),
    group && isCaughtUp(group) ? lackedBy(group.members, situation) : new Map(),
  );
  // While no group serves, the members' transactions stand still, and so can be recorded exactly.
  const seen = group
    ? onlineIn(group).map(({ executed }) => parseGtids(executed))
    : members.filter((member) => !memory.split && !forkOf(situation, member)).map(groupCommitsOn);
  const gtids = formatGtids(union(subtract(parseGtids(past?.gtids ?? ""), lost), ...seen));
  const record = gtids === "" ? undefined : { gtids, at: now };
  if (lost.size > 0) return { committed: record, losses: [describeLoss(lost, situation)] };
  const isRecent = past && group && !hasLasted(past.at, recordEveryMs, now);
  return { committed: isRecent || past?.gtids === gtids ? past : record };
}

/** Until every member answers and one has caught up, a transaction that seems lost may be unseen or on its way. */
function isCaughtUp(group: LiveGroup): boolean {
  return group.members.length === group.view.length && onlineIn(group).some(({ certifying }) => !certifying);
}

function describeLoss(lost: GtidSet, situation: Situation): Loss {
  const gtids = formatGtids(lost);
  const count = countGtids(lost);
  const kept = situation.memory.forks ?? [];
  const advice =
    kept.length > 0
      ? `Look for them on ${namesOf(kept)} before you replace that data, or in a backup.`
      : "Restore them from a backup or from saved binary logs.";
  return {
    id: `transactions/${digest([gtids, situation.memory.committed?.at])}`,
    severity: "critical",
    message: `The group has gone backwards: it lacks ${count} ${count === 1n ? "transaction" : "transactions"} that had been committed (${abridge(gtids)}), and perhaps later ones. ${advice}`,
  };
}

/**
 * Blank servers and an empty status are also what a used cluster shows once it has lost its volumes and its
 * StatefulCluster has been restored. A server that has run since its StatefulSet was made, and knows of no group,
 * rules that out.
 */
function isFirstInstall(situation: Situation): boolean {
  const { memory, members, seen } = situation;
  if (wasFormed(situation)) return false;
  if (memory.firstInstall) return true;
  if (seen.statefulSetsUnknown) return false;
  return seen.group.pods
    .filter(({ metadata }) => podsOf(members).includes(metadata.name))
    .filter(({ status }) => status.containerStatuses.every(({ restartCount }) => restartCount === 0))
    .some((pod) => isNewlyMade({ ...seen.group, pods: [pod] }, []));
}

function unlessEmpty<Item>(items: Item[] = []): Item[] | undefined {
  return items.length > 0 ? items : undefined;
}
