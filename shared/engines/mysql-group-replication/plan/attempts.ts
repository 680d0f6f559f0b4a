import { elapsed, seconds } from "../../../base/duration.ts";
import { remember } from "../../../engine-kit/actions.ts";
import type { Command } from "../commands.ts";
import { formatGtids } from "../gtid-set.ts";
import type { Fork, Memory } from "../snapshot.ts";
import { lackedBy } from "./losses.ts";
import type { Member } from "./roster.ts";
import { isChangingSides, type Situation, type Step, warning } from "./situation.ts";

/** The core backs off from a command that is refused. This pause is for one that fails after its pass has ended. */
const pause = { growth: 1.5, longestMs: seconds(60) };
/** By then a command that was recorded and never seen running has been lost on its way. */
const intentLifeMs = seconds(30);

interface Attempt {
  id: string;
  member: Member;
  commands: Command[];
  risk?: string;
  /** Those whose data may differ from the group's once a bootstrap or a forced quorum takes effect. */
  leftBehind?: Fork[];
}

export function pastAttempts(
  { memory }: Situation,
  id: string,
  { process }: Member,
): { count: number; at?: string } {
  return memory.attempts?.find((past) => past.repair === id && past.process === process) ?? { count: 0 };
}

/**
 * A repair whose outcome only a later pass can see. It is recorded first, and repeated with a growing pause.
 * A plan holds one at most, since each replaces the whole memory.
 */
export function attempt(situation: Situation, wanted: Attempt): Step {
  const { id, member, commands, risk, leftBehind = [] } = wanted;
  const { memory, now, cluster } = situation;
  if (isChangingSides(situation)) return {};

  const { pod, process } = member;
  const { count, at } = pastAttempts(situation, id, member);
  const pauseMs = Math.min(Math.round(seconds(pause.growth ** (count - 1))), pause.longestMs);
  const pauseLeft = at === undefined ? 0 : pauseMs - elapsed(at, now);
  if (pauseLeft > 0) return { lookAgainMs: pauseLeft };

  const command = commands
    .map(({ verb }) => verb)
    .find((verb) => verb === "bootstrap" || verb === "force-quorum");
  const rivalLeft = command ? rivalIntentLeft(situation, member) : 0;
  if (rivalLeft > 0) {
    const message = `Not acting on ${pod} yet: a command that was sent to ${memory.intent?.pod} may still arrive. Reknit gives it ${intentLifeMs / 1000} seconds.`;
    return { findings: [warning("EarlierCommandPending", message, member)], lookAgainMs: rivalLeft };
  }

  const others = memory.attempts?.filter(({ repair }) => repair !== id) ?? [];
  // The group may use the same numbers again before the next pass, so what it starts without is noted now.
  const lacks = member.certifying ? undefined : formatGtids(lackedBy([member], situation)) || undefined;
  const next: Memory = {
    ...memory,
    attempts: [...others, { repair: id, process, count: count + 1, at: now }],
    ...(command && { intent: { command, pod, process, at: now, leftBehind, lacks } }),
  };
  const actions = [remember(cluster, next, `Record the attempt on ${pod} before it is made.`), ...commands];
  // Only a first attempt counts for the breaker: a repeat means that it failed, not that it was undone.
  return {
    repairs: [{ id, actions, risk, ...(count === 0 ? { process } : { resumes: true }) }],
  };
}

/** How long a command that was sent to another server may still arrive. */
function rivalIntentLeft({ memory: { intent }, now }: Situation, { process }: Member): number {
  return intent && intent.process !== process ? intentLifeMs - elapsed(intent.at, now) : 0;
}
