import { targetOf } from "../../../engine-kit/actions.ts";
import { containerIdOf } from "../../../engine-kit/container.ts";
import type { Action, Finding, Repair } from "../../../model/plan.ts";
import { type Address, formatAddress, isPlaceholder } from "../address.ts";
import type { Command, RedisCommand, SentinelCommand } from "../commands.ts";
import type { Memory, Process } from "../snapshot.ts";
import { portOf } from "../spec.ts";
import { copyId, hasSynced, isUnwritten } from "./copies.ts";
import { settingsFor } from "./election.ts";
import type { InPod, Redis, Sentinel, View, Watcher } from "./view.ts";

// The commands and the memory that several repairs are built from.

export function about({ pod }: InPod): Required<Pick<Finding, "target">> {
  return { target: targetOf("Pod", pod) };
}

/** The memory leaves an empty list out. */
export function unlessEmpty<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items : undefined;
}

export function processOf({ name, runId }: Redis): Process {
  return { pod: name, runId };
}

/** With the address that the cluster already uses for it, so that the sentinels can agree on one. */
export function masterOf(view: View, master: Redis): Process & Address {
  const ownIp = master.pod.status.podIP ?? "";
  const inUse = [
    ...view.watchers.map(({ group }) => group.master),
    ...(master.announces ? [{ ...master.announces, host: master.announces.host || ownIp }] : []),
    ...view.watchers.flatMap(({ group }) => group.replicas),
    ...view.replicas.map(({ upstream }) => upstream),
  ].find((address) => view.redisAt(address) === master.name);
  const { host = ownIp, port = portOf(view.spec, "redis") } = inUse ?? {};
  return { ...processOf(master), host, port };
}

/** What to remember of a cluster that has this master. `news` is added to what is remembered of the master. */
export function memoryOf(view: View, master: Redis, news?: Partial<Memory["master"]>): Memory {
  const { master: last, data, kept, givenUp, foreignSeenAt, settings } = view.memory;
  const { pod } = master;
  const knowsSettings = settings ?? view.sentinels.known.some(({ group }) => group);
  return {
    formed: true,
    master: {
      ...(last?.runId === master.runId && last),
      ...processOf(master),
      ended: undefined,
      ip: pod.status.podIP,
      node: pod.spec.nodeName,
      container: containerIdOf(pod, portOf(view.spec, "redis")),
      onLoopback: master.onLoopback,
      ...news,
    },
    replacedFork: replacedForkOf(view, master),
    data,
    kept,
    givenUp,
    foreignSeenAt,
    settings: knowsSettings ? settingsFor(view) : undefined,
  };
}

/** Only its fork shows that a provisional master which took no write holds nothing that its successor lacks. */
function replacedForkOf({ memory, redis }: View, master: Redis): Memory["replacedFork"] {
  const { master: last, replacedFork } = memory;
  const others = redis.known.filter((server) => server !== master);
  const replaced = others.find(({ runId }) => runId === last?.runId);
  if (replaced && last?.provisional && last.forkedFrom) return { ...last.forkedFrom, copy: copyId(replaced) };
  return others.some((server) => copyId(server) === replacedFork?.copy) ? replacedFork : undefined;
}

type ToRedis = Omit<Action, "verb"> & Pick<RedisCommand, "runId" | "was">;
type ToSentinel = Omit<Action, "verb"> & Pick<SentinelCommand, "runId" | "monitored">;

export function toRedis(server: Redis, reason: string): ToRedis {
  const { runId, keys, replid, upstream } = server;
  const was = {
    master: !upstream,
    empty: keys === 0,
    // A master takes a new replid when its first replica attaches, which changes none of its data.
    replid: upstream && keys > 0 ? replid : undefined,
    unwritten: (keys > 0 && !hasSynced(server) && isUnwritten(server)) || undefined,
  };
  return { ...about(server), reason, runId, was };
}

function toSentinel(sentinel: Sentinel, reason: string): ToSentinel {
  const { runId, group } = sentinel;
  const monitored = group && { host: group.master.host, port: group.master.port };
  return { ...about(sentinel), reason, runId, monitored };
}

export function replicate(view: View, server: Redis, master: Redis): Command {
  const reason = `It ${describeFollowing(server)}, and the master is ${master.name}.`;
  return { verb: "replicate", ...toRedis(server, reason), master: masterOf(view, master) };
}

/** Cuts a server off from clients, replicas and its master. Its data stays as it is. */
export function fence(server: Redis, reason: string): Repair {
  const command: Command = { verb: "fence", ...about(server), reason, runId: server.runId };
  return { id: `fence/${server.name}`, protects: true, actions: [command] };
}

/** A master that Sentinel has just replaced still calls itself one. Only its `replicas` show the change. */
export function monitor(
  view: View,
  sentinel: Sentinel,
  master: Redis,
  { epoch, replicas = [] }: { epoch?: number; replicas?: Redis[] },
): Command {
  const reason = `The sentinel ${describeMonitoring(sentinel)}, and the master is ${master.name}.`;
  return {
    verb: "monitor",
    ...toSentinel(sentinel, reason),
    master: masterOf(view, master),
    settings: settingsFor(view, sentinel),
    replicas: replicas.map(processOf),
    epoch,
  };
}

/** A blank sentinel has nothing to keep and no client to tell, unless it has scripts. */
export function hasGroupToKeep({ group }: Sentinel): boolean {
  return group !== undefined && (!isPlaceholder(group.master) || group.hasScripts === true);
}

export function reset(watcher: Watcher, reason: string, master?: Process & Address): Command {
  return { verb: "reset", ...toSentinel(watcher, reason), ...(master && { master }) };
}

/** A sentinel can neither elect nor attach a replica that it does not list. It finds only those of a live master. */
export function forgetReplicas(watcher: Watcher, reason: string): Repair[] {
  if (watcher.group.failover === "promoting") return [];
  return [{ id: `forget-replicas/${watcher.name}`, protects: true, actions: [reset(watcher, reason)] }];
}

export function describeMonitoring({ group }: Sentinel): string {
  if (!group) return "monitors nothing";
  return isPlaceholder(group.master)
    ? `is blank (it monitors ${group.master.host})`
    : `monitors ${formatAddress(group.master)}`;
}

export function describeFollowing({ upstream, keys }: Redis): string {
  if (!upstream) return keys === 0 ? "is an empty master" : "is a second master";
  return isPlaceholder(upstream)
    ? `is unattached (it follows ${upstream.host})`
    : `follows ${formatAddress(upstream)}`;
}
