import { digest } from "../../../base/digest.ts";
import { seconds } from "../../../base/duration.ts";
import { merge, type PlanPart } from "../../../engine-kit/plan-parts.ts";
import { hasLasted } from "../../../engine-kit/timers.ts";
import { finding } from "../catalogue.ts";
import { seesMajority, isInGroup, isJoining } from "../server.ts";
import type { Memory, Peer } from "../snapshot.ts";
import { attempt, command, shellRisk } from "./attempts.ts";
import { namesOf, reportAndWait } from "./explain.ts";
import { type LiveGroup, memberAt, unseenAmong } from "./groups.ts";
import { isChangingSides, type Member, podsOf, type Situation } from "./members.ts";
import { chooseStart } from "./outage.ts";

// Faults that overlap can leave a group unable to agree on anything, while its views still show a majority.
// MySQL then refuses to force a quorum, so its members must stop, and the group start again as after an outage.

/** A view lags by about 5 seconds. But a majority that runs can stall for half a minute, and then go on by itself. */
const stillForMs = { minority: seconds(20), majority: seconds(45) };

const rejoinsItself = ({ activity }: Member): boolean => activity === "auto-rejoin";

/** The members that would have to stop if the group hangs. None, unless it could start again once they had. */
export function stuckMembers(situation: Situation, group?: LiveGroup): Member[] {
  const { members, memory } = situation;
  if (memory.split || isChangingSides(situation)) return [];
  // Any command is waited for but a join, which takes a minute to fail in a hung group and is then tried again.
  if (members.some((member) => member.activity && !rejoinsItself(member) && !isJoining(member))) return [];
  const nobodyIsLost = group?.view.every((peer) => isInGroup(peer) && runs(peer, members));
  if (nobodyIsLost && !group?.members.every(({ heartbeatStopped }) => heartbeatStopped)) return [];
  const stuck = members.filter(
    (member) => rejoinsItself(member) || (isInGroup(member) && (group || seesMajority(member))),
  );
  const peers = stuck.flatMap(({ view }) => view);
  // `chooseStart` knows whether a member that died with its node may hold the last writes.
  if (stuck.length === 0 || unseenAmong(peers, situation).some(({ ended }) => !ended)) return [];
  return chooseStart(situation).blockers.length === 0 ? stuck : [];
}

/** Since when the group has stood still. Any commit, heartbeat or change of view starts the wait afresh. */
export function stallRecord(stuck: Member[], { members, memory, now }: Situation): Memory["stall"] {
  if (stuck.length === 0) return undefined;
  const signs = digest(
    members.map((member) => [
      member.process,
      member.view,
      member.executed,
      member.received,
      member.lastAgreed,
    ]),
  );
  return memory.stall?.signs === signs ? memory.stall : { signs, since: now };
}

export function hasHung(stuck: Member[], situation: Situation): boolean {
  const running = stuck.some((member) => hasMajorityRunning(member, situation)) ? "majority" : "minority";
  return hasLasted(situation.memory.stall?.since, stillForMs[running], situation.now);
}

export function stopHung(stuck: [Member, ...Member[]], situation: Situation): PlanPart {
  // With no heartbeat to go by, only the lack of a majority shows that a member cannot commit.
  const unsure = stuck.some((member) => !member.lastAgreed && hasMajorityRunning(member, situation));
  const sign = unsure
    ? "The group seems hung: it neither commits a write nor expels a member that it has lost."
    : "The group is hung, and takes no writes.";
  const message = `${sign} Every member answers, so it can start again with every commit after STOP GROUP_REPLICATION on ${namesOf(stuck)}.`;
  const reason = "The group hangs, and cannot start again while this member waits for it.";
  // The primary goes last, in case the group comes back to life as the others leave.
  const commands = stuck
    .toSorted((a, b) => Number(a.primary) - Number(b.primary))
    .map((member) => ({ ...command("stop", member, reason), lastAgreed: member.lastAgreed }));
  const risks = [
    unsure &&
      "These servers do not show whether the group is hung or only idle, so try a write first. If it is idle, it takes none until it has started again.",
    shellRisk(situation, "rebootClusterFromCompleteOutage"),
  ];
  const records = { stopping: { pods: podsOf(stuck), at: situation.now } };
  const stop = attempt(situation, { id: "stop-hung-group", member: stuck[0], commands, risks, records });
  return merge(reportAndWait(finding("GroupHung", message)), stop);
}

function hasMajorityRunning({ view }: Member, { members }: Situation): boolean {
  return view.filter((peer) => runs(peer, members)).length * 2 > view.length;
}

/** Whether this peer itself says that it is in a group. */
function runs(peer: Peer, members: Member[]): boolean {
  const member = memberAt(peer, members);
  return member !== undefined && isInGroup(member);
}
