import { elapsed, seconds } from "../../../base/duration.ts";
import { breaker } from "../../../model/policy.ts";
import type { Command } from "../commands.ts";
import type { Memory } from "../snapshot.ts";
import { attempt, pastAttempts } from "./attempts.ts";
import { type LiveGroup, onlineIn } from "./groups.ts";
import { type Member, namesOf } from "./roster.ts";
import { addressesOf, criticalIfItLasts, on, type Situation, type Step, stop } from "./situation.ts";

/** A member that has been catching up for longer, with no error, is past whatever failed before. */
const recoveryFailsWithinMs = seconds(30);

/**
 * The one join that is due, or else what each waits for. So that no member can starve another, the
 * one that has failed least goes first, and one that the breaker may be holding goes last.
 */
export function nextJoin(joinable: Member[], group: LiveGroup, situation: Situation): Step[] {
  const mayBeHeld = ({ process }: Member): number =>
    Number(recentRejoins(situation).filter((past) => past.process === process).length >= breaker.repairs);
  const joins = joinable
    .toSorted((a, b) => mayBeHeld(a) - mayBeHeld(b) || tries(a, situation) - tries(b, situation))
    .map((member) => rejoin(member, group, situation));
  const due = joins.find(({ repairs }) => repairs);
  return due ? [due] : joins;
}

function rejoin(member: Member, group: LiveGroup, situation: Situation): Step {
  const peers = onlineIn(group);
  const join: Command = {
    verb: "join",
    ...on({ ...member, state: "OFFLINE" }, `It is outside the group. Online now: ${namesOf(peers)}.`),
    seeds: addressesOf(peers),
  };
  // Both steps are in the plan, so that whoever approves it has read both.
  const commands =
    member.state === "ERROR"
      ? [stop(member, "A member in ERROR must stop before it can join."), join]
      : [join];
  const begun = tries(member, situation) === 0 ? [{ process: member.process, at: situation.now }] : [];
  const memory = { ...situation.memory, rejoins: [...recentRejoins(situation), ...begun] };
  return attempt({ ...situation, memory }, { id: idOf(member), member, commands });
}

/** A START can fail long after it was sent, so the pass that sent it saw no failure. */
export function reportFailedJoins(member: Member, situation: Situation): Step {
  const { count, at } = pastAttempts(situation, idOf(member), member);
  if (count < 2 || at === undefined) return {};
  const isCopying = member.activity === "clone" || (member.state === "RECOVERING" && !member.recoveryError);
  if (isCopying && elapsed(at, situation.now) > recoveryFailsWithinMs) return {};
  const message = `Pod ${member.pod} is not online after more than one attempt to join. Reknit keeps trying. If this lasts, read its error log.`;
  return { findings: [criticalIfItLasts("JoinFailing", message, member)] };
}

function idOf({ pod }: Member): string {
  return `rejoin/${pod}`;
}

function tries(member: Member, situation: Situation): number {
  return pastAttempts(situation, idOf(member), member).count;
}

function recentRejoins({ memory: { rejoins = [] }, now }: Situation): NonNullable<Memory["rejoins"]> {
  return rejoins.filter(({ at }) => elapsed(at, now) < breaker.windowMs);
}
