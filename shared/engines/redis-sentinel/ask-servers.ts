import { setTimeout as sleep } from "node:timers/promises";
import { type Answer, valueOf } from "../../engine-kit/answer.ts";
import { probe } from "../../engine-kit/probe.ts";
import type { Pod } from "../../kubernetes/objects.ts";
import { isTerminating } from "../../kubernetes/pod-state.ts";
import { containerRuns, isRestarting, serverRuns } from "./containers.ts";
import { isPlaceholder } from "./plan/addresses.ts";
import type { RedisContext, Servers } from "./servers.ts";
import type { RedisState, SentinelState } from "./snapshot.ts";
import { type Part, portOf } from "./spec.ts";

/** How long the others may still take once a new sentinel and its master have both answered. */
const stragglerMs = 75;
/** Past this age a blank sentinel hurries nobody, so that a slow server is not passed over for ever. */
const newSentinelSeconds = 15;
/** How long a server that may not run at all gets once the others have answered. A refusal can take a second to come. */
const doubtfulMs = 20;

export interface Answers {
  redis: Record<string, Answer<RedisState>>;
  sentinel: Record<string, Answer<SentinelState>>;
}

/** Asks every running server at once. A silent one does not keep a new sentinel waiting: it is left out. */
export async function askServers(
  context: RedisContext,
  servers: Servers,
  pods: Record<Part, Pod[]>,
): Promise<Answers> {
  const answers: Answers = { redis: {}, sentinel: {} };
  let hurry: () => void;
  const hurried = new Promise<void>((resolve) => (hurry = resolve)).then(() => sleep(stragglerMs));

  function askEach<State>(
    part: Part,
    into: Record<string, Answer<State>>,
    read: (pod: string) => Promise<State>,
  ): Promise<void>[] {
    const running = pods[part].filter((pod) => serverRuns(pod, portOf(context.spec, part)));
    return running.map(async ({ metadata: { name } }) => {
      into[name] = await probe(context, () => read(name));
      if (newSentinelWaits(answers)) hurry();
    });
  }

  const asking = [
    ...askEach("sentinel", answers.sentinel, (pod) => servers.readSentinel(pod)),
    ...askEach("redis", answers.redis, (pod) => servers.readRedis(pod)),
  ];
  const doubtful = pods.redis
    .filter((pod) => mayRunUnannounced(pod, portOf(context.spec, "redis")))
    .map(async ({ metadata: { name } }) => {
      const answer = await probe(context, () => servers.readRedis(name));
      if (answer.kind === "answered") answers.redis[name] = answer;
    });
  await Promise.race([Promise.all(asking), hurried]);
  if (doubtful.length > 0) await Promise.race([Promise.all(doubtful), sleep(doubtfulMs)]);
  // A copy, since a server that was not waited for may still answer.
  return { redis: { ...answers.redis }, sentinel: { ...answers.sentinel } };
}

/**
 * Charts fail over as a master's pod terminates, and it runs on meanwhile. And the kubelet reports a restarted
 * container up to a second late. Either may be a master that takes writes, but its silence is no news.
 */
function mayRunUnannounced(pod: Pod, port: number): boolean {
  return isTerminating(pod) ? containerRuns(pod, port) : isRestarting(pod, port);
}

export function statesIn<State>(answers: Record<string, Answer<State>>): State[] {
  return Object.values(answers).flatMap((answer) => valueOf(answer) ?? []);
}

export function hasWorkingMaster({ redis }: Answers): boolean {
  return statesIn(redis).some(({ upstream, attachedReplicas }) => !upstream && attachedReplicas > 0);
}

function newSentinelWaits(answers: Answers): boolean {
  const isNew = ({ group, uptimeSeconds }: SentinelState): boolean =>
    uptimeSeconds < newSentinelSeconds && (!group || isPlaceholder(group.master));
  return hasWorkingMaster(answers) && statesIn(answers.sentinel).some(isNew);
}
