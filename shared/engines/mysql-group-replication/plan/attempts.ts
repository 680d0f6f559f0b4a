import { digest } from "../../../base/digest.ts";
import { seconds } from "../../../base/duration.ts";
import { remember } from "../../../engine-kit/actions.ts";
import type { PlanPart } from "../../../engine-kit/plan-parts.ts";
import { backOffMs, timeLeft } from "../../../engine-kit/timers.ts";
import type { Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Command, SettingVerb, Witness } from "../commands.ts";
import { formatGtids, isSubset, subtract } from "../gtid-set.ts";
import { isInGroup } from "../server.ts";
import type { Copy, Fork, Memory } from "../snapshot.ts";
import { about } from "./explain.ts";
import { isInnodbCluster } from "./groups.ts";
import {
  aheadOf,
  copyOf,
  isChangingSides,
  lackedBy,
  type Member,
  outsiders,
  type Situation,
} from "./members.ts";

/** The pass backs off from a command that is refused. This pause is for one that fails after its pass has ended. */
const longestPauseMs = seconds(60);
/** By then a command that was recorded and never seen running has been lost on its way. */
const intentLifeMs = seconds(30);

/** The fields that every command has. It runs only if the server is still as it was seen. */
export function command<Verb extends Command["verb"]>(
  verb: Verb,
  member: Member,
  reason: string,
): { verb: Verb } & Pick<Command, "target" | "reason" | "expects"> {
  const { target, process, state, holds, hasTables } = member;
  const blank = !isInGroup(member) && holds.size === 0 && !hasTables;
  return { verb, target, reason, expects: { process, state, ...(blank && { blank }) } };
}

export function witness({ pod, process, state }: Member, covered: boolean): Witness {
  return { pod, process, state, covered };
}

/** Every other member is read again just before a group goes on from `lead`, and no further outsider may be ahead. */
export function witnessesFor(lead: Member, situation: Situation): Witness[] {
  const covered = outsiders(situation).filter(({ holds }) => isSubset(holds, lead.holds));
  const others = situation.members.filter((member) => member !== lead);
  return others.map((member) => witness(member, covered.includes(member)));
}

export function addressesOf(members: Member[]): string[] {
  return members.flatMap(({ settings }) => settings?.localAddress ?? []);
}

/** A repair of one command that needs no record. */
export function simpleRepair(verb: SettingVerb | "stop", member: Member, reason: string): Repair {
  return { id: `${verb}/${member.pod}`, actions: [command(verb, member, reason)], process: member.process };
}

interface Attempt {
  id: string;
  member: Member;
  commands: Command[];
  /** Sentences. With any, the repair needs approval. */
  risks?: (string | false)[];
  /** Remembered together with the attempt. */
  records?: Memory;
  /** The processes that it mends: all of them, unless given. Once one has restarted, the breaker counts afresh. */
  mends?: string;
}

/**
 * A repair whose outcome only a later pass can see. It is recorded first, and repeated with a growing pause.
 * A plan holds one at most, since each replaces the whole memory.
 */
export function attempt(situation: Situation, wanted: Attempt): PlanPart {
  const { id, member, commands, risks = [], records, mends = processesOf(situation) } = wanted;
  const { memory, now, cluster } = situation;
  if (isChangingSides(situation)) return {};

  const { pod, process } = member;
  const { count, at } = pastAttempts(situation, id, member);
  const pauseLeft = timeLeft(at, backOffMs(count, longestPauseMs), now);
  if (pauseLeft > 0) return { lookAgainMs: pauseLeft };

  // Either of these makes a group. Sent to two servers, they would make two.
  const verb = commands
    .map((each) => each.verb)
    .find((each) => each === "bootstrap" || each === "force-quorum");
  const rivalLeft = verb ? rivalIntentLeft(situation, member) : 0;
  if (rivalLeft > 0) {
    const message = `Not acting on ${pod} yet: a command that was sent to ${memory.intent?.pod} may still arrive. Reknit gives it ${intentLifeMs / 1000} seconds.`;
    return { findings: [finding("EarlierCommandPending", message, about(member))], lookAgainMs: rivalLeft };
  }

  const others = memory.attempts?.filter(({ repair }) => repair !== id) ?? [];
  const next: Memory = {
    ...memory,
    ...records,
    attempts: [...others, { repair: id, process, count: count + 1, at: now }],
    ...(verb && { intent: { command: verb, pod, process, at: now, ...leftOutBy(member, situation) } }),
  };
  const actions = [remember(cluster, next, `Record the attempt on ${pod} before it is made.`), ...commands];
  const risk = risks.filter(Boolean).join(" ") || undefined;
  // Only a first attempt counts for the breaker: a repeat means that it failed, not that it was undone.
  return { repairs: [{ id, actions, risk, ...(count === 0 ? { process: mends } : { resumes: true }) }] };
}

function processesOf({ members }: Situation): string {
  return digest(members.map(({ process }) => process));
}

/** What a group that goes on from `lead` does without. It is noted now, since the group may reuse the same numbers. */
function leftOutBy(lead: Member, situation: Situation): { leftBehind: Fork[]; lacks?: string } {
  const agreed = formatGtids(lead.holds);
  const fork = (copy: Copy): Fork => ({ ...copyOf(copy), cause: "left-behind", agreed });
  const ahead = aheadOf(lead, situation).map((member) => ({
    ...fork(member),
    extra: formatGtids(subtract(member.holds, lead.holds)),
  }));
  return {
    leftBehind: [...ahead, ...situation.absent.map(fork)],
    lacks: lead.certifying ? undefined : formatGtids(lackedBy([lead], situation)) || undefined,
  };
}

export function pastAttempts(
  { memory }: Situation,
  id: string,
  { process }: Member,
): { count: number; at?: string } {
  return memory.attempts?.find((past) => past.repair === id && past.process === process) ?? { count: 0 };
}

/** How long a command that was sent to another server may still arrive. */
function rivalIntentLeft({ memory: { intent }, now }: Situation, { process }: Member): number {
  return intent?.process === process ? 0 : timeLeft(intent?.at, intentLifeMs, now);
}

/** An operator may heal the same fault at the same time, and each would start a group. */
export function shellRisk(situation: Situation, instead: string): string | false {
  const risk = `This is an InnoDB Cluster: if its operator acts too, there will be two groups. Prefer MySQL Shell's ${instead}.`;
  return isInnodbCluster(situation) && risk;
}
