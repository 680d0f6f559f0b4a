import type { LiveGroup } from "./groups.ts";
import type { Member } from "./roster.ts";

/** Whether a member of a group that has its majority lets an ordinary client write. */
export function isWritable(groups: LiveGroup[]): boolean {
  return groups.some(({ members }) => members.some(acceptsWrites));
}

function acceptsWrites({ primary, superReadOnly, offlineMode }: Member): boolean {
  return primary && !superReadOnly && offlineMode === "off";
}
