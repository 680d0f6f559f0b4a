import type { Fork, Memory } from "../snapshot.ts";
import { copyOf, forksBeside, standingForks } from "./forks.ts";
import { type LiveGroup, liveGroups, stillLists } from "./groups.ts";
import { afterRestart, groupIdOf, heldOutside } from "./restart.ts";
import type { Roster } from "./roster.ts";

/** Brings the memory up to date with what was seen. `group` is given only if it is the one and only. */
export function updateRecords(past: Memory, roster: Roster): { memory: Memory; group?: LiveGroup } {
  const known = standingForks(past.forks ?? [], roster);
  const disowned = known.filter(({ cause }) => cause !== "left-behind").map(({ pod }) => pod);
  const groups = liveGroups(
    roster.members.filter(({ pod }) => !disowned.includes(pod)),
    roster.members,
  );
  const { intent, leftBehind, lost } = settle(past.intent, groups, roster);
  const restart = afterRestart(past, groups.length === 1 ? groups[0] : undefined, roster);
  const forks = [...known, ...standingForks([...leftBehind, ...restart.leftBehind], roster)].filter(
    (fork, index, found) => found.findIndex(({ pod }) => pod === fork.pod) === index,
  );
  const split = splitRecord(past.split, sidesOf(groups, forks, roster), groups, roster);
  const group = split ? undefined : groups[0];
  const memory = {
    formed: group ? formedRecord(group, past.formed) : past.formed,
    firstInstall: past.firstInstall,
    committed: past.committed,
    heldOutside: group ? undefined : heldOutside(past, roster),
    givenUp: lost ?? restart.lost ?? past.givenUp,
    intent,
    split,
    forks: unlessEmpty(group ? forksBeside(group, forks, roster) : forks),
    attempts: unlessEmpty(openAttempts(past.attempts ?? [], roster, group)),
    stall: past.stall,
    stopping: past.stopping,
    rejoins: past.rejoins,
  };
  return { memory, group };
}

/** An intent stands until its process has ended, or has a majority and is done with the command. */
function settle(
  intent: Memory["intent"],
  groups: LiveGroup[],
  { members, absent }: Roster,
): { intent?: Memory["intent"]; leftBehind: Fork[]; lost?: string } {
  if (!intent) return { leftBehind: [] };
  const { leftBehind } = intent;
  const target = members.find(({ pod }) => pod === intent.pod);
  if (!target && absent.some(({ pod }) => pod === intent.pod)) return { intent, leftBehind: [] };
  // The command may have taken effect before the process ended.
  if (target?.process !== intent.process) return { leftBehind };
  const busy = target.activity !== undefined || target.bootstrapMode || target.forcedMembers !== "";
  if (groups.some((group) => group.members.includes(target)))
    return { intent: busy ? { ...intent, lacks: undefined } : undefined, leftBehind, lost: intent.lacks };
  return { intent: groups.length > 0 && !busy ? undefined : intent, leftBehind: [] };
}

function sidesOf(groups: LiveGroup[], forks: Fork[], { members, absent }: Roster): string[][] {
  const sides = groups.map((group) => group.members.map(({ pod }) => pod));
  const [only = []] = sides;
  const carriedOn = sides.length === 1 && only.every((pod) => forks.some((fork) => fork.pod === pod));
  // Those that were left behind have a group of their own, though the one that left them is down now.
  if (carriedOn)
    return [only, [...members, ...absent].map(({ pod }) => pod).filter((pod) => !only.includes(pod))];
  return sides;
}

/** The evidence of a split vanishes when a side restarts, so only a person's choice clears the record. */
function splitRecord(
  past: Memory["split"],
  sides: string[][],
  groups: LiveGroup[],
  roster: Roster,
): Memory["split"] {
  if (sides.length > 1) {
    const copies = [...roster.members, ...roster.absent].map(copyOf);
    return {
      sides: sides.toSorted((a, b) => (a.join() < b.join() ? -1 : 1)),
      copies,
      confirmed: past !== undefined && (past.confirmed || !hasStaleView(groups)),
    };
  }
  if (!past || past.confirmed) return past;
  // A member that the group has expelled is in ERROR once it learns of that, and could commit nothing meanwhile.
  const expelled = roster.members.filter(({ state }) => state === "ERROR");
  const ofOneGroup = [...(groups[0]?.members ?? []), ...expelled].map(({ pod }) => pod);
  const wasNoSplit = groups.length > 0 && past.sides.flat().every((pod) => ofOneGroup.includes(pod));
  return wasNoSplit ? undefined : { ...past, confirmed: true };
}

/** Members that wake from a freeze or a cut still list the one that has expelled them, and so seem to have a majority. */
function hasStaleView(groups: LiveGroup[]): boolean {
  return groups.some((group) =>
    groups.some((other) => other !== group && other.members.some((member) => stillLists(group, member))),
  );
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

function openAttempts(
  attempts: NonNullable<Memory["attempts"]>,
  { members, absent }: Roster,
  group?: LiveGroup,
): NonNullable<Memory["attempts"]> {
  return attempts.filter(({ repair, process }) => {
    const member = members.find((candidate) => candidate.process === process);
    if (!member) return absent.length > 0;
    if (!group) return true;
    return repair.startsWith("rejoin/") && !(member.state === "ONLINE" && group.members.includes(member));
  });
}

function unlessEmpty<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items : undefined;
}
