import { targetOf } from "../../../engine-kit/actions.ts";
import type { Action, Repair } from "../../../model/plan.ts";
import type { Command, RedisCommand, SentinelCommand } from "../commands.ts";
import { containerIdOf } from "../containers.ts";
import type { Address, Memory, Process } from "../snapshot.ts";
import { portOf } from "../spec.ts";
import { formatAddress, isPlaceholder } from "./addresses.ts";
import { settingsFor } from "./election.ts";
import { hasSynced, isUnwritten } from "./history.ts";
import { addressOf, type Redis, type Sentinel, type View, type Watcher } from "./view.ts";

export function processOf({ name, runId }: Redis): Process {
  return { pod: name, runId };
}

export function masterOf(view: View, master: Redis): Process & Address {
  return { ...processOf(master), ...addressOf(view, master) };
}

/** What to remember of a cluster that has this master. */
export function memoryOf(view: View, master: Redis): Memory {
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
    },
    data,
    kept,
    givenUp,
    foreignSeenAt,
    settings: knowsSettings ? settingsFor(view) : undefined,
  };
}

export function toSentinel(
  { pod, runId, group }: Sentinel,
  reason: string,
): Omit<Action, "verb"> & Pick<SentinelCommand, "runId" | "monitored"> {
  const monitored = group && { host: group.master.host, port: group.master.port };
  return { target: targetOf("Pod", pod), reason, runId, monitored };
}

export function toRedis(
  server: Redis,
  reason: string,
): Omit<Action, "verb"> & Pick<RedisCommand, "runId" | "was"> {
  const { pod, runId, keys, replid, upstream } = server;
  // A master takes a new replid when its first replica attaches, which changes none of its data.
  const was = {
    master: !upstream,
    empty: keys === 0,
    replid: upstream && keys > 0 ? replid : undefined,
    unwritten: (keys > 0 && !hasSynced(server) && isUnwritten(server)) || undefined,
  };
  return { target: targetOf("Pod", pod), reason, runId, was };
}

/** A master that Sentinel has just replaced still calls itself one. Only its `replicas` show the change. */
export function monitor(
  view: View,
  sentinel: Sentinel,
  master: Redis,
  { epoch, replicas = [] }: { epoch?: number; replicas?: Redis[] },
): Command {
  const reason = `The sentinel ${describeMonitoring(sentinel)}, and the master is ${master.name}.`;
  const settings = settingsFor(view, sentinel);
  return {
    verb: "monitor",
    ...toSentinel(sentinel, reason),
    master: masterOf(view, master),
    settings,
    replicas: replicas.map(processOf),
    epoch,
  };
}

/** A blank sentinel has nothing to keep and no client to tell, unless it has scripts. */
export function hasGroupToKeep({ group }: Sentinel): boolean {
  return group !== undefined && (!isPlaceholder(group.master) || group.hasScripts === true);
}

/** Cuts a server off from clients, replicas and its master. Its data stays as it is. */
export function fence({ name, pod, runId }: Redis, reason: string): Repair {
  const command: Command = { verb: "fence", target: targetOf("Pod", pod), reason, runId };
  return { id: `fence/${name}`, protects: true, actions: [command] };
}

/** A sentinel can neither elect nor attach a replica that it does not list. It finds only those of a live master. */
export function forgetReplicas(watcher: Watcher, reason: string): Repair[] {
  if (watcher.group.failover === "promoting") return [];
  const command: Command = { verb: "reset", ...toSentinel(watcher, reason) };
  return [{ id: `forget-replicas/${watcher.name}`, protects: true, actions: [command] }];
}

export function replicate(view: View, server: Redis, master: Redis): Command {
  const reason = `It ${describeFollowing(server)}, and the master is ${master.name}.`;
  return { verb: "replicate", ...toRedis(server, reason), master: masterOf(view, master) };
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
