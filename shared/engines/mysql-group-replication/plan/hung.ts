import { digest } from "../../../base/digest.ts";
import { elapsed, seconds } from "../../../base/duration.ts";
import type { Command } from "../commands.ts";
import { claimsMajority, isInGroup } from "../server.ts";
import type { Memory, Peer } from "../snapshot.ts";
import { attempt } from "./attempts.ts";
import type { LiveGroup } from "./groups.ts";
import { prospects } from "./outage.ts";
import { type Member, memberAt, namesOf } from "./roster.ts";
import { aboutToStop } from "./silence.ts";
import {
  criticalIfItLasts,
  isChangingSides,
  merge,
  on,
  type Situation,
  soon,
  type Step,
} from "./situation.ts";
import { shellRisk, unseenAmong } from "./unseen.ts";

// Faults that overlap can leave a group unable to agree on anything, while its views still show a majority.
// MySQL then refuses to force a quorum, so its members must stop, and the group start again as after an outage.

/** A view lags by about 5 seconds. But a majority that runs can stall for half a minute, and then go on by itself. */
const stillForMs = { minority: seconds(20), majority: seconds(45) };

const rejoinsItself = ({ activity }: Member): boolean => activity === "auto-rejoin";
/** Joining a hung group takes a minute to fail, and is then tried again. */
const isJoining = (member: Member): boolean => member.activity === "start" && !isInGroup(member);

/** Those that keep the group from starting again. None, unless it could start once they had stopped. */
export function stuckMembers(situation: Situation, group?: LiveGroup): Member[] {
  const { members, memory } = situation;
  if (memory.split || isChangingSides(situation)) return [];
  if (members.some((member) => member.activity && !rejoinsItself(member) && !isJoining(member))) return [];
  const nobodyIsLost = group?.view.every((peer) => isInGroup(peer) && runs(peer, members));
  if (nobodyIsLost && !group?.members.every(({ heartbeatStopped }) => heartbeatStopped)) return [];
  const stuck = members.filter(
    (member) => rejoinsItself(member) || (isInGroup(member) && (group || claimsMajority(member))),
  );
  const peers = stuck.flatMap(({ view }) => view);
  if (stuck.length === 0 || unseenAmong(peers, situation).length > 0) return [];
  return prospects(situation).doubts.length === 0 ? stuck : [];
}

/** Any commit, heartbeat or change of view starts the wait afresh. */
export function stallRecord(stuck: Member[], { members, memory, now }: Situation): Memory["stall"] {
  if (stuck.length === 0) return undefined;
  const signs = digest(
    members.map(({ process, view, executed, received, lastAgreed }) => [
      process,
      view,
      executed,
      received,
      lastAgreed,
    ]),
  );
  return memory.stall?.signs === signs ? memory.stall : { signs, since: now };
}

export function hasHung(stuck: Member[], situation: Situation): boolean {
  const { stall } = situation.memory;
  const enoughMs = stuck.some((member) => hasMajorityRunning(member, situation))
    ? stillForMs.majority
    : stillForMs.minority;
  return stall !== undefined && elapsed(stall.since, situation.now) >= enoughMs;
}

export function stopHung(stuck: [Member, ...Member[]], situation: Situation): Step {
  // With no heartbeat to go by, only the lack of a majority shows that a member cannot commit.
  const unsure = stuck.some((member) => !member.lastAgreed && hasMajorityRunning(member, situation));
  const sign = unsure
    ? "The group seems hung: it neither commits a write nor expels a member that it has lost."
    : "The group is hung, and takes no writes.";
  const message = `${sign} Every member answers, so it can start again with every commit after STOP GROUP_REPLICATION on ${namesOf(stuck)}.`;
  // The primary goes last, in case the group comes back to life as the others leave.
  const inOrder = stuck.toSorted((a, b) => Number(a.primary) - Number(b.primary));
  const commands = inOrder.map((member): Command => ({
    verb: "stop",
    ...on(member, "The group hangs, and cannot start again while this member waits for it."),
    lastAgreed: member.lastAgreed,
  }));
  const risks = [
    unsure &&
      "These servers do not show whether the group is hung or only idle, so try a write first. If it is idle, it takes none until it has started again.",
    shellRisk(situation, "rebootClusterFromCompleteOutage"),
  ];
  const risk = risks.filter(Boolean).join(" ") || undefined;
  return merge(
    { findings: [criticalIfItLasts("GroupHung", message)], lookAgainMs: soon },
    attempt(aboutToStop(stuck, situation), {
      id: "stop-hung-group",
      member: stuck[0],
      commands,
      risk,
    }),
  );
}

function hasMajorityRunning({ view }: Member, { members }: Situation): boolean {
  return view.filter((peer) => runs(peer, members)).length * 2 > view.length;
}

/** Whether this peer itself says that it is in a group. */
function runs(peer: Peer, members: Member[]): boolean {
  const member = memberAt(peer, members);
  return member !== undefined && isInGroup(member);
}
