import { type Answer, isFromFiles, valueOf } from "../../../engine-kit/answer.ts";
import { serverRuns } from "../../../engine-kit/container.ts";
import { failPodsOfDeadNodes, isDead, showsLife } from "../../../engine-kit/dead-nodes.ts";
import { desiredCount, type Group } from "../../../engine-kit/group.ts";
import { rosterOf } from "../../../engine-kit/roster.ts";
import type { Pod } from "../../../kubernetes/objects.ts";
import { isLive, isTerminating, ordinalOf } from "../../../kubernetes/pod-state.ts";
import { type Address, isPlaceholder } from "../address.ts";
import type { Monitored, RedisSnapshot, RedisState, Seen, SentinelState } from "../snapshot.ts";
import { type Part, portOf } from "../spec.ts";
import { addressBook, type PodAt } from "./address-book.ts";

// The snapshot, sorted into masters, replicas and sentinels. Every other file of the plan reads this `View`.

export interface InPod {
  name: string;
  pod: Pod;
}

export type Redis = InPod & RedisState;
export type Replica = Redis & Required<Pick<RedisState, "upstream">>;
export type Sentinel = InPod & SentinelState;
/** A sentinel that has been given a master. Any other is blank. */
export type Watcher = Sentinel & { group: Monitored };

/** The live pods of one kind, by ordinal. */
export interface Members<State> {
  desired: number;
  /** Their servers gave an answer that can be relied on. */
  known: (InPod & State)[];
  /** Their servers run, and may be in any state. */
  unknown: (InPod & { answer?: Answer<State> })[];
  stopped: InPod[];
}

/** A snapshot, sorted for judging. */
export interface View extends RedisSnapshot {
  fromFiles: boolean;
  redis: Members<RedisState>;
  sentinels: Members<SentinelState>;
  masters: Redis[];
  replicas: Replica[];
  /** Those that answer in a terminating pod. They are no members, but a master among them still takes writes. */
  leaving: Redis[];
  watchers: Watcher[];
  redisAt: PodAt;
  sentinelAt: PodAt;
}

export function viewOf(given: RedisSnapshot): View {
  const snapshot = {
    ...given,
    seen: { ...given.seen, redis: withDeadNodes(given, "redis"), sentinel: withDeadNodes(given, "sentinel") },
  };
  const { seen, spec } = snapshot;
  const redisAt = addressBook(snapshot, "redis");
  const sorted = sortMembers(seen.redis, portOf(spec, "redis"), ({ loading }) => !loading);
  const redis = {
    ...sorted,
    known: sorted.known.map((server) => withoutDeadLink(snapshot, server, redisAt)),
  };
  const sentinels = sortMembers(seen.sentinel, portOf(spec, "sentinel"), () => true);
  const terminating = seen.redis.pods.filter(isTerminating).map(({ metadata }) => metadata.name);
  const leaving = rosterOf(seen.redis, seen.redis.answers, terminating).present;
  return {
    ...snapshot,
    fromFiles: isFromFiles([...Object.values(seen.redis.answers), ...Object.values(seen.sentinel.answers)]),
    redis,
    sentinels,
    ...byRole(redis.known),
    leaving: leaving.map(({ name, pod, state }) => ({ ...state, name, pod })),
    watchers: sentinels.known.filter(
      (sentinel): sentinel is Watcher =>
        sentinel.group !== undefined && !isPlaceholder(sentinel.group.master),
    ),
    redisAt,
    sentinelAt: addressBook(snapshot, "sentinel"),
  };
}

/** A server that a sentinel still reaches is alive, whatever is said of its node. */
function withDeadNodes<Of extends Part>(snapshot: RedisSnapshot, part: Of): Seen[Of] {
  const { seen } = snapshot;
  const isReached = (name: string): boolean =>
    Object.values(seen.sentinel.answers)
      .flatMap((answer) => valueOf(answer)?.group ?? [])
      .flatMap(({ master, replicas, peers }) => [master, ...replicas, ...peers])
      .some((contact) => contact.health === "up" && addressBook(snapshot, part)(contact) === name);
  return failPodsOfDeadNodes(
    seen[part],
    seen.nodeFacts,
    ({ metadata: { name } }) => showsLife(seen[part].answers[name]) || isReached(name),
  );
}

/** A machine that loses power closes no connection, so its replicas take a minute to notice. */
function withoutDeadLink({ seen, memory: { master } }: RedisSnapshot, server: Redis, redisAt: PodAt): Redis {
  const { upstream } = server;
  if (!upstream?.silent || !master || !isDead(seen.nodeFacts?.[master.node ?? ""])) return server;
  const followsMaster = upstream.host === master.ip || redisAt(upstream) === master.pod;
  return followsMaster ? { ...server, upstream: { ...upstream, linked: false, downSeconds: 0 } } : server;
}

export function byRole(known: Redis[]): Pick<View, "masters" | "replicas"> {
  return {
    masters: known.filter(({ upstream }) => !upstream),
    replicas: known.filter((server): server is Replica => server.upstream !== undefined),
  };
}

/** Finer than the kit's roster: a pod may run only its other server, and a Redis that is loading cannot be judged. */
function sortMembers<State>(
  group: Group & { answers: Record<string, Answer<State>> },
  port: number,
  isReliable: (state: State) => boolean,
): Members<State> {
  const members: Members<State> = { desired: desiredCount(group), known: [], unknown: [], stopped: [] };
  for (const pod of group.pods.filter(isLive).toSorted(byOrdinal)) {
    const { name } = pod.metadata;
    const answer = group.answers[name];
    const state = valueOf(answer);
    if (state && isReliable(state)) members.known.push({ ...state, name, pod });
    else if (serverRuns(pod, port)) members.unknown.push({ name, pod, answer });
    else members.stopped.push({ name, pod });
  }
  return members;
}

function byOrdinal({ metadata: a }: Pod, { metadata: b }: Pod): number {
  return ordinalOf(a.name) - ordinalOf(b.name) || a.name.localeCompare(b.name);
}

export function runningCount({ known, unknown }: Members<unknown>): number {
  return known.length + unknown.length;
}

export function named<Server extends InPod>(servers: Server[], name: string | undefined): Server | undefined {
  return servers.find((server) => server.name === name);
}

export function namesOf(servers: InPod[]): string {
  return servers.map(({ name }) => name).join(", ");
}

export function hasKeys({ keys }: Redis): boolean {
  return keys > 0;
}

/** Whether it is pointed at this master, linked or not. */
export function follows(view: View, { upstream }: Redis, master: InPod): boolean {
  return upstream !== undefined && view.redisAt(upstream) === master.name;
}

export function isLinkedTo(view: View, server: Redis, master: InPod): boolean {
  return server.upstream?.linked === true && follows(view, server, master);
}

export function linkedReplicas(view: View, master: InPod): Replica[] {
  return view.replicas.filter((replica) => isLinkedTo(view, replica, master));
}

export function feedsReplica(view: View, master: InPod): boolean {
  return linkedReplicas(view, master).length > 0;
}

export function watchersOf(view: View, master: InPod): Watcher[] {
  return view.watchers.filter(({ group }) => view.redisAt(group.master) === master.name);
}

/** Where the sentinels and the replicas take the master to be. */
export function followedAddresses({ watchers, replicas }: View): Address[] {
  return [...watchers.map(({ group }) => group.master), ...replicas.map(({ upstream }) => upstream)];
}

export function isForeign(view: View, { host }: Address): boolean {
  return view.seen.foreignIps.includes(host);
}
