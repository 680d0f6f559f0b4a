import { targetOf } from "../../../engine-kit/actions.ts";
import { unreachableFinding } from "../../../engine-kit/answer.ts";
import { commonFinding } from "../../../engine-kit/findings.ts";
import type { Pod } from "../../../kubernetes/objects.ts";
import { describePod, isLive } from "../../../kubernetes/pod-state.ts";
import type { Finding, Member } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { RedisState } from "../snapshot.ts";
import type { Part } from "../spec.ts";
import type { Sentinel, View } from "./view.ts";

const titles = { redis: "Redis", sentinel: "Sentinel" };

/** What is wrong with single pods, whatever the state of the cluster. */
export function podFindings(view: View): Finding[] {
  const parts = [["redis", view.redis] as const, ["sentinel", view.sentinels] as const];
  return [
    ...parts.flatMap(([part, roll]) => [
      ...roll.unknown.flatMap((pod) => whyUnknown(view, part, pod)),
      ...roll.stopped.map((pod) => notRunning(part, pod)),
      ...tooFewPods(view, part, roll.desired),
    ]),
    ...view.sentinels.known.filter(({ tilt }) => tilt).map(tilted),
    ...syncFindings(view),
  ];
}

function whyUnknown(view: View, part: Part, pod: Pod): Finding[] {
  const { name } = pod.metadata;
  const answer = view.seen[part].answers[name];
  if (!answer) return [];
  if (answer.kind === "unreachable") return [unreachableFinding(name, answer)];
  const message = `Redis in ${name} is loading its data. It counts as unknown, not as empty.`;
  return [finding("RedisLoading", message, { target: targetOf("Pod", pod) })];
}

function tilted({ name, pod }: Sentinel): Finding {
  const message = `Sentinel ${name} is in TILT mode, and will not act until it has run smoothly for 30 seconds. The usual causes are DNS lookups that block, for the name of a pod that is gone, and a lack of CPU. Resetting it would not help.`;
  return finding("SentinelTilted", message, { target: targetOf("Pod", pod) });
}

function notRunning(part: Part, pod: Pod): Finding {
  const message = `${titles[part]} does not run in pod ${pod.metadata.name}, which is ${describePod(pod)}.`;
  return commonFinding("MemberNotRunning", message, { target: targetOf("Pod", pod) });
}

function tooFewPods(view: View, part: Part, desired: number): Finding[] {
  const live = view.seen[part].pods.filter(isLive).length;
  if (live > 0 && live >= desired) return [];
  const message =
    desired === 0
      ? `No ${titles[part]} pod exists or is wanted. Check spec.redisSentinel.${part}.selector, and the workload's replicas.`
      : `Only ${live} of ${desired} ${titles[part]} pods exist. If this lasts, check the Events of their workload.`;
  return [finding(part === "redis" ? "RedisPodsMissing" : "SentinelPodsMissing", message)];
}

const syncFixes: Record<NonNullable<RedisState["syncsAtOnce"]>, string> = {
  "diskless-off": "repl-diskless-sync yes",
  "short-delay": "repl-diskless-sync-delay 5",
  "max-replicas": "repl-diskless-sync-max-replicas 0",
};

function syncFindings({ redis }: View): Finding[] {
  const fixes = new Set(
    redis.known.flatMap(({ syncsAtOnce }) => (syncsAtOnce ? syncFixes[syncsAtOnce] : [])),
  );
  if (fixes.size === 0 || redis.desired < 2) return [];
  const message = `A master that comes back empty or stale would overwrite its replicas before Reknit can cut it off. Add to the configuration of every Redis: ${[...fixes].toSorted().join(", ")}.`;
  return [finding("NoTimeToFence", message)];
}

export function membersOf(view: View): Member[] {
  const absent = (role: string, health: Member["health"], pods: Pod[]): Member[] =>
    pods.map((pod) => ({
      name: pod.metadata.name,
      role,
      health,
      note: health === "down" ? describePod(pod) : undefined,
    }));
  return [
    ...view.redis.known.map(({ name, upstream }): Member => {
      if (!upstream) return { name, role: "master", health: "ok" };
      return {
        name,
        role: "replica",
        health: upstream.linked ? "ok" : "degraded",
        follows: view.redisAt(upstream),
      };
    }),
    ...absent("redis", "unknown", view.redis.unknown),
    ...absent("redis", "down", view.redis.stopped),
    ...view.sentinels.known.map(({ name, group }): Member => {
      const follows = group && view.redisAt(group.master);
      return {
        name,
        role: "sentinel",
        health: follows && group?.master.health !== "down" ? "ok" : "degraded",
        follows,
      };
    }),
    ...absent("sentinel", "unknown", view.sentinels.unknown),
    ...absent("sentinel", "down", view.sentinels.stopped),
  ];
}
