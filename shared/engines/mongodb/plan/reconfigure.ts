import { targetOf } from "../../../engine-kit/actions.ts";
import { merge, type PlanPart } from "../../../engine-kit/plan-parts.ts";
import { aboutPod } from "../../../engine-kit/roster.ts";
import type { Repair, Target } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Command, Vote } from "../commands.ts";
import { isMeantAsArbiter, isMeantAsPassive } from "../makers.ts";
import { firstLabelOf, hostOf, isLocalName, isNameOf } from "./hosts.ts";
import { mostVoters } from "./initiate.ts";
import {
  type Configured,
  isStaying,
  majorityOf,
  makerOf,
  mayHoldData,
  type Member,
  peerOf,
  type Seat,
  seesWorking,
  seesWriteMajority,
  type Situation,
  titleOf,
  votersIn,
  witness,
} from "./members.ts";
import { withDefaultKept } from "./write-concern.ts";

// With a primary, MongoDB itself keeps a reconfiguration safe, as long as each one changes at most one vote.

/** A set that has a primary. */
export interface Led {
  primary: Configured;
  seats: Seat[];
  situation: Situation;
}

/** A member this close behind has caught up. An idle primary writes only every ten seconds. */
export const caughtUpSeconds = 10;

/** Every change that the configuration needs, in the order in which they should run. */
export function changesOf(led: Led): PlanPart {
  const { primary, seats, situation } = led;
  const unlisted = situation.members.filter(
    (member) => isStaying(member, situation) && !seats.some((seat) => seat.member === member),
  );
  // The dead go first, since removing one of them never costs a working vote.
  const leaving = seats
    .filter(({ scaledAway }) => scaledAway)
    .toSorted((a, b) => Number(seesWorking(primary, a)) - Number(seesWorking(primary, b)) || b.id - a.id);
  const staying = seats.filter(({ scaledAway }) => !scaledAway);
  // A set that is scaled to zero is only stopped, and starts again as it was.
  const isStopping = !staying.some(({ name, priority }) => name && priority > 0);
  const changes = merge(
    unblockWrites(led),
    ...staying.map((seat) => rename(seat, led)),
    ...leaving.map((seat) => (isStopping ? {} : remove(seat, led))),
    ...staying.map((seat) => restoreVote(seat, led)),
    ...unlisted.map((member) => add(member, led)),
    ...staying.map((seat) => removeOrphan(seat, led)),
  );
  return { ...changes, repairs: changes.repairs.map((repair) => withDefaultKept(repair, primary)) };
}

function targetFor(seat: Seat): Target {
  return seat.name ? { kind: "Pod", name: seat.name } : { kind: "Member", name: seat.host };
}

function rename(seat: Seat, { primary, situation }: Led): PlanPart {
  const { member, oldName, id } = seat;
  const isLost = member?.state === "REMOVED" || (member?.state === "BLANK" && oldName === "proven");
  if (!oldName || !isLost || seesWorking(primary, seat)) return {};
  const reason = `The configuration calls ${member.name} ${seat.host}, which no longer leads to it.`;
  const findings = [finding("MemberMisnamed", reason, aboutPod(member.name))];
  const host = hostOf(member.name, situation, oldName === "proven" ? seat.host : primary.me);
  if (!host) return { findings };
  const command: Command = {
    verb: "rename-member",
    target: targetFor(seat),
    reason,
    on: witness(primary),
    witnesses: [witness(member)],
    id,
    host,
  };
  const risk =
    oldName === "guessed"
      ? `Nothing proves that ${seat.host} was ${member.name}. A server that is still there would leave the set, and clients would be sent to ${host}.`
      : undefined;
  return {
    findings,
    repairs: [{ id: `rename/${member.name}`, process: member.process, risk, actions: [command] }],
  };
}

function removal(seat: Seat, reason: string, { primary, seats }: Led): Repair | undefined {
  const rest = seats.filter((other) => other !== seat);
  const working = votersIn(rest).filter((other) => seesWorking(primary, other));
  // A primary cannot remove itself. It hands over as its pod ends.
  if (seat.member === primary || working.length < majorityOf(rest)) return undefined;
  const command: Command = {
    verb: "remove-member",
    target: targetFor(seat),
    reason,
    on: witness(primary),
    id: seat.id,
  };
  return { id: `remove/${titleOf(seat)}`, actions: [command] };
}

function remove(seat: Seat, led: Led): PlanPart {
  const { primary, situation } = led;
  const name = titleOf(seat);
  const reason = `${name} was scaled away, and the configuration still lists it.`;
  const findings = [finding("MemberScaledAway", reason, aboutPod(name))];
  // Either the primary has yet to notice, or this is some other server.
  const outlivesPod =
    seesWorking(primary, seat) && !situation.seen.group.pods.some(({ metadata }) => metadata.name === name);
  const repair = outlivesPod ? undefined : removal(seat, reason, led);
  if (!repair) return { findings };
  const isPassive =
    seat.hidden ??
    seat.delayed ??
    (!seat.arbiter && seat.votes > 0 && (seat.owedPriority ?? seat.priority) === 0);
  const risk = isPassive
    ? `${name} is set up never to be the primary. If it is scaled up again, Reknit adds it as an ordinary member.`
    : undefined;
  // The breaker counts removals that were undone, and not those that follow another change of scale.
  const { uid, generation } = makerOf(name, situation)?.metadata ?? {};
  return { findings, repairs: [{ ...repair, process: `${uid}/${generation}`, risk }] };
}

/** A member whose whole StatefulSet has gone, as an arbiter's does when it is switched off, looks like one that is not selected. */
function removeOrphan(seat: Seat, led: Led): PlanPart {
  const { primary, situation } = led;
  const isOrphan = !seat.name && isLocalName(seat.host, situation) && peerOf(primary, seat).state === "DOWN";
  const repair = isOrphan && removal(seat, `${seat.host} is down, and is none of the selected pods.`, led);
  const risk = `If pod ${firstLabelOf(seat.host)} exists outside the selector, it will no longer be a member when it returns.`;
  return repair ? { repairs: [{ ...repair, risk }] } : {};
}

function add(member: Member, led: Led): PlanPart {
  const { primary, seats, situation } = led;
  const { name, state } = member;
  if (state === "STANDALONE") return {};
  if (situation.seen.inHistory[name] === false) {
    // MongoDB would roll those writes back, or crash if a majority had acknowledged them.
    const message = `${name} is not in the configuration, and its last write is not in the primary's oplog. It may hold writes that the set lacks, so Reknit does not add it as it is.`;
    return { findings: [finding("MemberDiverged", message, aboutPod(name))] };
  }
  const reason = `${name} is not in the configuration.`;
  const host = hostOf(name, situation, primary.me);
  const obstacle = whyNotAdd(member, led);
  const findings = [finding("MemberNotListed", `${reason} ${obstacle ?? ""}`.trim(), aboutPod(name))];
  if (obstacle || !host) return { findings };
  const id = Math.max(...seats.map((seat) => seat.id)) + 1;
  const target = targetOf("Pod", member.pod);
  const command: Command = {
    verb: "add-member",
    target,
    reason,
    on: witness(primary),
    witnesses: [witness(member)],
    id,
    host,
    vote: firstVote(seats),
  };
  const risk =
    state === "BLANK" && mayHoldData(member, situation)
      ? `Joining the set deletes any collections that are on ${name}.`
      : undefined;
  return { findings, repairs: [{ id: `add/${name}`, process: member.process, risk, actions: [command] }] };
}

function whyNotAdd(member: Member, { primary, seats, situation }: Led): string | undefined {
  const { name, setName = primary.config.name } = member;
  if (member.me) return `It takes itself for the member ${member.me}, so it has not heard from the primary.`;
  if (isMeantAsPassive(member.pod.metadata))
    return "It is meant to be hidden or to have no vote, so add it by hand with rs.add.";
  if (isMeantAsArbiter(member.pod.metadata))
    return "It is an arbiter, which can change the default write concern. Choose one with setDefaultRWConcern, and then run rs.addArb.";
  if (setName !== primary.config.name)
    return `It was started for the set ${setName}, and not for ${primary.config.name}.`;
  if (!isNameOf(primary.name, primary.me ?? "", situation) || !hostOf(name, situation))
    return "The members do not go by their pods' DNS names, so add it by hand with rs.add.";
  const unknown = seats.find((seat) => !seat.name && !seesWorking(primary, seat));
  if (unknown)
    return `It may be the member ${unknown.host}, which is down. If not, remove that one with rs.remove.`;
  const isCompared = member.state === "BLANK" || situation.seen.inHistory[name];
  return isCompared ? undefined : "Reknit could not compare its oplog with the primary's.";
}

/** MongoDB counts a new vote only once the member has copied the data. */
function firstVote(seats: Seat[]): Vote {
  const voters = votersIn(seats);
  if (voters.length >= mostVoters) return { votes: 0, priority: 0 };
  // An arbiter could help elect a newcomer that lacks the only copy's writes, so MongoDB refuses it a priority at first.
  const hasOneCopy = voters.length > 1 && voters.filter(({ arbiter }) => !arbiter).length === 1;
  return hasOneCopy ? { votes: 1, priority: 0, owedPriority: 1 } : { votes: 1, priority: 1 };
}

function setVote(seat: Seat, vote: Vote, reason: string, primary: Member): Repair["actions"] {
  const command: Command = {
    verb: "set-vote",
    target: targetFor(seat),
    reason,
    on: witness(primary),
    id: seat.id,
    vote,
  };
  return [command];
}

/** An arbiter keeps a primary in office that has too few members left to store a majority write. */
function unblockWrites({ primary, seats }: Led): PlanPart {
  const voters = votersIn(seats);
  const down = voters.find((seat) => !seat.arbiter && !seat.scaledAway && !seesWorking(primary, seat));
  const isKeptInOffice = voters.filter((seat) => seesWorking(primary, seat)).length >= majorityOf(seats);
  if (!down || !isKeptInOffice || seesWriteMajority(primary)) return {};
  const vote = { votes: 0, priority: 0, owedPriority: down.owedPriority ?? down.priority };
  const actions = setVote(down, vote, `Majority writes wait for ${titleOf(down)}.`, primary);
  const risk = `Until ${titleOf(down)} has caught up, a majority write is acknowledged with one copy fewer, and is lost if the rest are.`;
  return { repairs: [{ id: `withdraw-vote/${titleOf(down)}`, risk, actions }] };
}

/** The vote comes first, and the priority only once a majority write has had to include the member. */
function restoreVote(seat: Seat, { primary }: Led): PlanPart {
  const { owedPriority } = seat;
  if (owedPriority === undefined) return {};
  const name = titleOf(seat);
  const message = `${name} gets its vote and its priority once it has caught up.`;
  const findings = [finding("VoteWithheld", message, { target: targetFor(seat) })];
  const { state, lagSeconds } = peerOf(primary, seat);
  if (!seesWorking(primary, seat) || (state === "SECONDARY" && lagSeconds > caughtUpSeconds))
    return { findings };
  const step = (id: string, vote: Vote): Repair => ({
    id: `${id}/${name}`,
    actions: setVote(seat, vote, `${name} has caught up.`, primary),
  });
  const vote = seat.votes === 0 ? [step("restore-vote", { votes: 1, priority: 0, owedPriority })] : [];
  return { findings, repairs: [...vote, step("restore-priority", { votes: 1, priority: owedPriority })] };
}
