import { type Answer, valueOf } from "../../../engine-kit/answer.ts";
import { desiredCount } from "../../../engine-kit/group.ts";
import type { Pod } from "../../../kubernetes/objects.ts";
import { isLive, isTerminating, ordinalOf } from "../../../kubernetes/pod-state.ts";
import { serverRuns } from "../containers.ts";
import type { Address, Monitored, RedisSnapshot, RedisState, SentinelState } from "../snapshot.ts";
import { portOf } from "../spec.ts";
import { addressBook, isPlaceholder, type PodAt } from "./addresses.ts";

interface InPod {
  name: string;
  pod: Pod;
}

export type Redis = InPod & RedisState;
export type Replica = Redis & Required<Pick<RedisState, "upstream">>;
export type Sentinel = InPod & SentinelState;
export type Watcher = Sentinel & { group: Monitored };

/** The live pods of one kind. */
interface Roll<Server> {
  desired: number;
  /** Those that gave an answer that can be relied on. */
  known: Server[];
  /** Those that run, and may be in any state. */
  unknown: Pod[];
  stopped: Pod[];
}

/** A snapshot, sorted for judging. */
export interface View extends RedisSnapshot {
  redis: Roll<Redis>;
  sentinels: Roll<Sentinel>;
  masters: Redis[];
  replicas: Replica[];
  /** Those that answer in a terminating pod. They are no members, but a master among them still takes writes. */
  leaving: Redis[];
  /** The sentinels that have been given a master. */
  watchers: Watcher[];
  redisAt: PodAt;
  sentinelAt: PodAt;
}

export function viewOf(snapshot: RedisSnapshot): View {
  const { seen, spec } = snapshot;
  const redis = rollOf(seen.redis, portOf(spec, "redis"), ({ loading }) => !loading);
  const sentinels = rollOf(seen.sentinel, portOf(spec, "sentinel"), () => true);
  return {
    ...snapshot,
    redis,
    sentinels,
    ...byRole(redis.known),
    leaving: seen.redis.pods.filter(isTerminating).flatMap((pod) => {
      const state = valueOf(seen.redis.answers[pod.metadata.name]);
      return state ? [{ ...state, name: pod.metadata.name, pod }] : [];
    }),
    watchers: sentinels.known.filter(
      (sentinel): sentinel is Watcher =>
        sentinel.group !== undefined && !isPlaceholder(sentinel.group.master),
    ),
    redisAt: addressBook(snapshot, "redis"),
    sentinelAt: addressBook(snapshot, "sentinel"),
  };
}

/** The same view, with these servers in place of those that answered. */
export function withRedis(view: View, known: Redis[]): View {
  return { ...view, redis: { ...view.redis, known }, ...byRole(known) };
}

function byRole(known: Redis[]): Pick<View, "masters" | "replicas"> {
  return {
    masters: known.filter(({ upstream }) => !upstream),
    replicas: known.filter((server): server is Replica => server.upstream !== undefined),
  };
}

function rollOf<State>(
  group: Omit<RedisSnapshot["seen"]["redis"], "answers"> & { answers: Record<string, Answer<State>> },
  port: number,
  isReliable: (state: State) => boolean,
): Roll<InPod & State> {
  const roll: Roll<InPod & State> = { desired: desiredCount(group), known: [], unknown: [], stopped: [] };
  for (const pod of group.pods.filter(isLive).toSorted(byOrdinal)) {
    const { name } = pod.metadata;
    const answer = group.answers[name];
    if (answer?.kind === "answered" && isReliable(answer.value))
      roll.known.push({ ...answer.value, name, pod });
    else if (serverRuns(pod, port)) roll.unknown.push(pod);
    else roll.stopped.push(pod);
  }
  return roll;
}

function byOrdinal({ metadata: a }: Pod, { metadata: b }: Pod): number {
  return ordinalOf(a.name) - ordinalOf(b.name) || a.name.localeCompare(b.name);
}

export function runningCount({ known, unknown }: Roll<unknown>): number {
  return known.length + unknown.length;
}

/** Whether it is pointed at this master, linked or not. */
export function follows(view: View, { upstream }: Redis, master: Pick<Redis, "name">): boolean {
  return upstream !== undefined && view.redisAt(upstream) === master.name;
}

export function linkedReplicas(view: View, master: Pick<Redis, "name">): Replica[] {
  return view.replicas.filter((replica) => replica.upstream.linked && follows(view, replica, master));
}

export function watchersOf(view: View, master: Redis): Watcher[] {
  return view.watchers.filter(({ group }) => view.redisAt(group.master) === master.name);
}

export function isForeign(view: View, { host }: Address): boolean {
  return view.seen.foreignIps.includes(host);
}

/** The address to give out for a server: the one that the cluster already uses, so that sentinels can agree on it. */
export function addressOf(view: View, server: Redis): Address {
  const inUse = [
    ...view.watchers.map(({ group }) => group.master),
    ...(server.announces ? [server.announces] : []),
    ...view.watchers.flatMap(({ group }) => group.replicas),
    ...view.replicas.map(({ upstream }) => upstream),
  ].find((address) => view.redisAt(address) === server.name);
  return {
    host: inUse?.host ?? server.pod.status.podIP ?? "",
    port: inUse?.port ?? portOf(view.spec, "redis"),
  };
}

export function namesOf(servers: ({ name: string } | Pod)[]): string {
  return servers.map((server) => ("name" in server ? server.name : server.metadata.name)).join(", ");
}
