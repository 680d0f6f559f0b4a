import { targetOf } from "../../../engine-kit/actions.ts";
import { awaitsVolume, isDead } from "../../../engine-kit/dead-nodes.ts";
import { nodeOf } from "../../../engine-kit/nodes.ts";
import type { PlanPart } from "../../../engine-kit/plan-parts.ts";
import type { Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Command } from "../commands.ts";
import { compareOptimes } from "../optime.ts";
import { hostOf } from "./hosts.ts";
import {
  claimsOf,
  compareConfigs,
  type Configured,
  isConfigured,
  majorityOf,
  type Member,
  namesOf,
  peerOf,
  type Seat,
  type Situation,
  votersIn,
  witness,
} from "./members.ts";
import { wouldChangeDefault } from "./write-concern.ts";

// With no primary, only a forced reconfiguration changes anything. MongoDB checks nothing about one, and it can discard
// writes that a majority acknowledged. So each one here either has a proof that it cannot, or a risk.

/** Whether members that should vote cannot find themselves in the configuration, and will not by waiting. */
export function areRemoved(seats: Seat[]): boolean {
  const answering = seats.filter(({ member }) => member && member.state !== "BLANK");
  const removed = answering.filter(({ member }) => member?.state === "REMOVED");
  // The rest can elect a primary, which then needs no force.
  if (votersIn(answering).length - votersIn(removed).length >= majorityOf(seats)) return false;
  // A member that could not look up its own name tries again when a peer calls, and a REMOVED peer never calls.
  return (
    removed.some(({ oldName }) => oldName) || (removed.length > 0 && removed.length === answering.length)
  );
}

/** Gives each member its present name. The ids and votes stay, so the next election is an ordinary one. */
export function forceNames(seats: Seat[], situation: Situation): PlanPart {
  const removed = seats.filter(({ member }) => member?.state === "REMOVED");
  const hosts = removed.map(({ host }) => host).slice(0, 3);
  const message = `There is no primary, and ${namesOf(removed)} cannot find themselves in the configuration, which calls them ${hosts.join(", ")}.`;
  const unseen = seats.filter(({ member, arbiter }) => !member || (!arbiter && !isConfigured(member)));
  const guessed = seats.filter(({ oldName }) => oldName === "guessed");
  const doubts = [
    unseen.length > 0 &&
      `Reknit cannot see the data of ${namesOf(unseen)}, which may have acknowledged writes or a configuration that the others lack.`,
    guessed.length > 0 &&
      `Nothing proves that the old addresses were those of ${namesOf(guessed)}. If servers still run there, this makes a second set.`,
  ];
  const repairs = force("force-names", seats, doubts, situation);
  return { findings: [finding("MembersRemoved", message)], repairs };
}

/** The members that will not return by themselves. A pod that is only down or silent is waited for. */
export function goneSeats(seats: Seat[], { members, absent, seen }: Situation): Seat[] {
  return seats.filter((seat) => {
    if (seat.member || members.some((member) => !["DOWN", "UNKNOWN"].includes(peerOf(member, seat).state)))
      return false;
    const pod = absent.find(({ name }) => name === seat.name)?.pod;
    return seat.scaledAway || (pod && (isDead(nodeOf(seen.nodeFacts, pod)) || awaitsVolume(pod)));
  });
}

/** Drops the members that are gone, so that the rest are a majority again. */
export function forceQuorum(seats: Seat[], gone: Seat[], situation: Situation): PlanPart {
  const kept = seats.filter((seat) => !gone.includes(seat));
  const advice = gone.every(({ scaledAway }) => scaledAway) ? "Scaling back up" : "Bringing them back";
  const message = `No majority is left without ${namesOf(gone)}. ${advice} with their volumes loses nothing.`;
  const findings = [finding("QuorumLost", message)];
  if (kept.some(({ member, scaledAway }) => !member || scaledAway)) return { findings };
  if (kept.some(({ member }) => member && isConfigured(member) && wouldChangeDefault(member, kept))) {
    const refusal =
      "MongoDB refuses to force them out, since that would change its implicit default write concern. An arbiter holds no data, so it can start anywhere on an empty volume.";
    return { findings: [finding("QuorumLost", `${message} ${refusal}`)] };
  }
  const doubt =
    !keepsEveryMajorityWrite(kept, gone, situation) &&
    `Writes that a majority acknowledged may be only on ${namesOf(gone)}, and would be lost. Do not start those members on their old volumes afterwards, since they could elect a second primary.`;
  return { findings, repairs: force("force-quorum", kept, [doubt], situation) };
}

/**
 * The proof. Too few members are unaccounted for to have acknowledged a write or to elect a primary, so the newest
 * survivor has every majority write. And the survivors that are behind it are too few to elect one of themselves.
 */
function keepsEveryMajorityWrite(kept: Seat[], gone: Seat[], situation: Situation): boolean {
  // A member that is still wanted may have had the survivors taken out of a configuration that they never saw.
  if (!gone.every(({ scaledAway }) => scaledAway) || kept.some(({ oldName }) => oldName)) return false;
  // A forced configuration has no term. Its majority need not hold the writes of the configuration before it.
  if (kept.some(({ member }) => member?.config && member.config.term === undefined)) return false;
  const vouches = ({ member, votes }: Seat): boolean =>
    votes > 0 && member !== undefined && hasKeptItsWrites(member, situation);
  const unaccounted = gone.length + kept.filter((seat) => !seat.arbiter && !vouches(seat)).length;
  const writeMajority = Math.min(...kept.map(({ member }) => member?.view?.writeMajority ?? 0));
  const newest = kept
    .map(({ member }) => member?.optime)
    .toSorted(compareOptimes)
    .at(-1);
  const behind = votersIn(kept).filter(
    ({ member, arbiter }) => arbiter || compareOptimes(member?.optime, newest) < 0,
  );
  return unaccounted < writeMajority && behind.length < majorityOf(kept);
}

/** A member on a new volume has forgotten what it acknowledged, unless it has since followed a primary. */
function hasKeptItsWrites(member: Member, situation: Situation): boolean {
  const claims = claimsOf(member, situation);
  if (member.state !== "SECONDARY" || !member.optime || !claims) return false;
  const lastWriteMs = member.optime.seconds * 1000;
  const stores = claims.length > 0 ? claims : [member.pod.metadata];
  return stores.every(({ creationTimestamp = "" }) => Date.parse(creationTimestamp) < lastWriteMs);
}

/** The command goes to the member with the newest configuration, and of those to the one with the newest write. */
function force(id: string, seats: Seat[], doubts: (string | false)[], situation: Situation): Repair[] {
  const present = seats.flatMap(({ member }) => member ?? []);
  const holders = seats.flatMap(({ member, arbiter }): Configured[] =>
    member && !arbiter && isConfigured(member) ? [member] : [],
  );
  const [best] = holders.toSorted(
    (a, b) => compareConfigs(b.config, a.config) || compareOptimes(b.optime, a.optime),
  );
  if (!best || situation.members.some(({ config }) => config && compareConfigs(config, best.config) > 0))
    return [];
  const unmoved = (member: Member): Command["on"] => ({ ...witness(member), optime: member.optime });
  const command: Command = {
    verb: "force-config",
    target: targetOf("Pod", best.pod),
    reason: "The set cannot elect a primary under its configuration.",
    on: unmoved(best),
    witnesses: present.filter((member) => member !== best).map(unmoved),
    members: seats.map((seat) => ({
      id: seat.id,
      host: (seat.oldName && seat.name && hostOf(seat.name, situation, seat.host)) || seat.host,
    })),
  };
  const risk = doubts.filter(Boolean).join(" ") || undefined;
  return [{ id, process: best.process, risk, actions: [command] }];
}
