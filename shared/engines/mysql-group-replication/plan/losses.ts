import { digest } from "../../../base/digest.ts";
import { elapsed, minutes } from "../../../base/duration.ts";
import type { Loss } from "../../../model/plan.ts";
import {
  countGtids,
  formatGtids,
  fromSource,
  type GtidSet,
  parseGtids,
  subtract,
  union,
} from "../gtid-set.ts";
import type { Memory } from "../snapshot.ts";
import { type LiveGroup, onlineIn } from "./groups.ts";
import { type Member, namesOf } from "./roster.ts";
import { abridge, forkOf, type Situation } from "./situation.ts";

// Reknit remembers which transactions it has seen committed, so that it knows when a group has gone backwards.

/** A busy group has new transactions in every pass, and each record of them costs a write of the status. */
const recordEveryMs = minutes(5);

/** Reports what the group has lost, and gives a record without it, so that each loss is reported once. */
export function trackCommits(
  situation: Situation,
  group?: LiveGroup,
): { committed: Memory["committed"]; losses?: Loss[] } {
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
  if (lost.size > 0) return { committed: record, losses: [describe(lost, situation)] };
  const isRecent = past && group && elapsed(past.at, now) < recordEveryMs;
  return { committed: isRecent || past?.gtids === gtids ? past : record };
}

/** What was seen committed, and none of these holds. */
export function lackedBy(members: Member[], { memory }: Pick<Situation, "memory">): GtidSet {
  return subtract(parseGtids(memory.committed?.gtids ?? ""), union(...members.map(({ holds }) => holds)));
}

/** What a group committed on this member, as opposed to what a client wrote while it stood alone. */
export function groupCommitsOn({ executed, settings }: Member): GtidSet {
  return fromSource(parseGtids(executed), settings?.groupName ?? "");
}

/** Otherwise a transaction that seems lost may be on a member that is unseen, or on its way to one that lags. */
function isCaughtUp(group: LiveGroup): boolean {
  const { view, members } = group;
  return members.length === view.length && onlineIn(group).some(({ certifying }) => !certifying);
}

function describe(lost: GtidSet, situation: Situation): Loss {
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
