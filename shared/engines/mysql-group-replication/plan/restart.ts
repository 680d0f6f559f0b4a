import { formatGtids, parseGtids, subtract } from "../gtid-set.ts";
import { isInGroup } from "../server.ts";
import type { Fork, Memory } from "../snapshot.ts";
import { type LiveGroup, onlineIn } from "./groups.ts";
import { copyOf, type Roster } from "./members.ts";

// An operator, a person or MySQL's own auto-rejoin can start the group again from a stale member. The new group gives
// the numbers that it lacks to other writes, so a member that was ahead soon seems behind, and would join with other rows.

export function groupIdOf(group: LiveGroup): string | undefined {
  return onlineIn(group).find(({ groupId }) => groupId !== undefined)?.groupId;
}

export function heldOutside({ heldOutside: past }: Memory, { members }: Roster): Memory["heldOutside"] {
  const outside = members.filter((member) => !isInGroup(member));
  if (outside.length === 0) return past;
  return { ...past, ...Object.fromEntries(outside.map(({ uuid, holds }) => [uuid, formatGtids(holds)])) };
}

/** If this is a new group, the members that it started without, and the commits that it is known to lack. */
export function afterRestart(
  past: Memory,
  group: LiveGroup | undefined,
  { members, absent }: Roster,
): { leftBehind: Fork[]; lost?: string } {
  if (!group || !isNew(group, past)) return { leftBehind: [] };

  // With no record of a possible founder, or with records that differ, nothing is known to be shared.
  const [start, ...others] = new Set(possibleFounders(group, past).map((uuid) => past.heldOutside?.[uuid]));
  const unproven = start === undefined || others.length > 0 || undefined;
  const agreed = (!unproven && start) || "";
  const leftBehind = [...members.filter((member) => !group.members.includes(member)), ...absent].map(
    (outsider): Fork => ({ ...copyOf(outsider), cause: "left-behind", agreed, unproven }),
  );
  const lost = formatGtids(subtract(parseGtids(past.committed?.gtids ?? ""), parseGtids(agreed)));
  return { leftBehind, lost: (!unproven && lost) || undefined };
}

/** The side that a person keeps after a split may have another id too, and that choice has its own records. */
function isNew(group: LiveGroup, { formed, split }: Memory): boolean {
  const [before, now] = [formed?.groupId, groupIdOf(group)];
  return before !== undefined && now !== undefined && before !== now && !split;
}

/** By UUID. The member that bootstraps a group is its first primary. */
function possibleFounders({ view, members }: LiveGroup, { intent }: Memory): string[] {
  const chosen = members.find(({ process }) => intent?.command === "bootstrap" && process === intent.process);
  if (chosen) return [chosen.uuid];
  const secondaries = members.filter(({ primary }) => !primary).map(({ uuid }) => uuid);
  return view
    .filter(({ uuid, state }) => state !== "RECOVERING" && !secondaries.includes(uuid))
    .map(({ uuid }) => uuid);
}
