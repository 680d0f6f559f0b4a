import { remember, targetOf } from "../../../engine-kit/actions.ts";
import { chooseSwitchover } from "../../../engine-kit/switchover.ts";
import type { Plan } from "../../../model/plan.ts";
import type { Command } from "../commands.ts";
import type { Memory } from "../snapshot.ts";
import {
  isScaledAway,
  type Member,
  peerOf,
  seesWorking,
  seesWriteMajority,
  titleOf,
  witness,
} from "./members.ts";
import { caughtUpSeconds, type Led } from "./reconfigure.ts";

/** Adds a switchover to the plan if one is due, and the answer to a person's request. ../switchover.ts sends the commands. */
export function withSwitchover(planned: Plan<Memory>, led: Led): Plan<Memory> {
  const { primary, seats, situation } = led;
  const { switchover, answer } = chooseSwitchover({
    request: situation.switchover,
    leader: primary,
    others: situation.members.filter((member) => member !== primary),
    unfit: (member) => whyUnfit(member, led),
    hasJustFailed: ({ process }) => process === situation.memory.switchoverTo,
    obstacle:
      planned.writable && seesWriteMajority(primary)
        ? undefined
        : `${primary.name} takes no majority writes.`,
    whole: planned.ready,
    nodes: situation.seen.nodeFacts,
  });
  if (!switchover) return { ...planned, switchover: answer };

  const { target, reason, repair } = switchover;
  const rivals = seats.flatMap(({ member, priority }) =>
    member?.state === "SECONDARY" && member !== target && priority > 0 ? member.name : [],
  );
  const move: Command = {
    verb: "switchover",
    target: targetOf("Pod", target.pod),
    reason,
    on: witness(target),
    from: witness(primary),
    rivals,
  };
  const memory = { ...planned.memory, switchoverTo: target.process };
  const intent = remember(situation.cluster, memory, `Record that ${target.name} is to take over.`);
  return {
    ...planned,
    switchover: answer,
    repairs: [{ ...repair, actions: [intent, move] }, ...planned.repairs],
  };
}

function whyUnfit(member: Member, { primary, seats, situation }: Led): string | undefined {
  const seat = seats.find((each) => each.member === member);
  if (!seat || member.state !== "SECONDARY" || !seesWorking(primary, seat)) return "is not a secondary";
  if (isScaledAway(member.name, situation)) return "is being scaled away";
  if (seat.priority === 0) return "has priority 0";
  // The primary knows only of the last heartbeat, and a quiet set's last two writes can be far apart.
  const ownLagSeconds = (primary.optime?.seconds ?? Infinity) - (member.optime?.seconds ?? 0);
  if (Math.min(peerOf(primary, seat).lagSeconds, ownLagSeconds) > caughtUpSeconds)
    return "does not keep up with the primary";
  const preferred = seats.find((other) => other.priority > seat.priority && seesWorking(primary, other));
  return preferred && `has a lower priority than ${titleOf(preferred)}, which would take the role from it`;
}
