import { Stale } from "../../base/errors.ts";
import { pods } from "../../kubernetes/resources.ts";
import { matches } from "../../model/selector.ts";
import type { Command, CommandOf, RedisCommand, SentinelCommand } from "./commands.ts";
import { containerRuns } from "./containers.ts";
import { monitor } from "./monitor.ts";
import { isPlaceholder, sameAddress } from "./plan/addresses.ts";
import { isUnwritten } from "./plan/history.ts";
import { valueOf } from "./replies.ts";
import type { RedisContext, Servers } from "./servers.ts";
import type { Monitored, Process } from "./snapshot.ts";
import { type Part, portOf } from "./spec.ts";

/** A client that finds its connection closed asks Sentinel for the master again. */
const closeClients = ["CLIENT", "KILL", "TYPE", "normal"];

/** Reads again all that a command rests on, and sends it only if that still holds. */
export async function run(command: Command, context: RedisContext, servers: Servers): Promise<void> {
  const send = async (part: Part, ...words: string[][]): Promise<void> =>
    (await servers.send(part, command.target.name, words)).forEach(valueOf);
  const confirmReplicas = (replicas: Process[]): Promise<void>[] =>
    replicas.map((replica) => confirmRole(replica, "replica", servers));

  switch (command.verb) {
    case "monitor": {
      const [group] = await Promise.all([
        confirmSentinel(command, servers),
        confirmRole(command.master, "master", servers),
        ...confirmReplicas(command.replicas),
      ]);
      return monitor(command, group, context, servers);
    }
    case "reset":
      await Promise.all([
        confirmSentinel(command, servers),
        command.master && confirmRole(command.master, "master", servers),
      ]);
      return send("sentinel", ["SENTINEL", "RESET", context.spec.masterName]);
    case "promote":
      await Promise.all([
        confirmRedis(command, servers),
        ...confirmReplicas(command.replicas),
        ...command.sentinels.map((name) => confirmNoFailover(name, servers)),
        ...(command.absent ?? []).map((name) => confirmAbsent(name, context)),
      ]);
      return send("redis", ["REPLICAOF", "NO", "ONE"]);
    case "replicate": {
      const { master, was } = command;
      await Promise.all([confirmRedis(command, servers), confirmRole(master, "master", servers)]);
      const follow = ["REPLICAOF", master.host, String(master.port)];
      return was.master ? send("redis", follow, closeClients) : send("redis", follow);
    }
    case "fence":
      await confirmFence(command, servers);
      return send(
        "redis",
        ["REPLICAOF", "127.0.0.1", String(portOf(context.spec, "redis"))],
        // Demoting it is not enough: a sync that is already queued would still go out.
        ["CLIENT", "KILL", "TYPE", "replica"],
        closeClients,
      );
  }
}

async function confirmSentinel(command: SentinelCommand, servers: Servers): Promise<Monitored | undefined> {
  const { target, runId, monitored, master, verb } = command;
  const { name } = target;
  const { group, ...now } = await servers.readSentinel(name);
  insist(now.runId === runId, `the sentinel in ${name} has restarted`);
  if (!group) {
    insist(verb === "monitor", `the sentinel in ${name} has lost its group`);
    return undefined;
  }
  // A sentinel may hear of the new master from a peer before Reknit gets to it.
  const expected = [monitored, verb === "monitor" && command.epoch === group.epoch ? master : undefined];
  const isAsExpected = expected.some((address) => address && sameAddress(group.master, address));
  insist(isAsExpected, `${name} has changed its master`);
  insist(group.failover !== "promoting" || isPlaceholder(group.master), `${name} has begun a failover`);
  const needsContact = verb === "reset" && master !== undefined;
  insist(!needsContact || group.master.health === "up", `${name} has lost contact with the master`);
  return group;
}

async function confirmNoFailover(name: string, servers: Servers): Promise<void> {
  const { group } = await servers.readSentinel(name);
  insist(group?.failover !== "promoting", `${name} has begun a failover`);
}

async function confirmRedis({ target, runId, was, verb }: RedisCommand, servers: Servers): Promise<void> {
  const { name } = target;
  const now = await servers.readRedis(name);
  insist(now.runId === runId, `Redis in ${name} has restarted`);
  insist(was.master || now.upstream !== undefined, `${name} has become a master`);
  insist(!now.loading, `${name} is loading data`);
  insist(!was.empty || now.keys === 0, `${name} is no longer empty`);
  insist(was.replid === undefined || was.replid === now.replid, `${name} has synced with another master`);
  insist(!was.unwritten || isUnwritten(now), `${name} has taken a write`);
  insist(verb !== "promote" || !now.upstream?.linked, `${name} is in contact with a master again`);
}

/** A fence discards nothing, so a write that has arrived since is no reason to stop. */
async function confirmFence(
  { target: { name }, runId }: CommandOf<"fence">,
  servers: Servers,
): Promise<void> {
  const now = await servers.readRedis(name);
  insist(now.runId === runId, `Redis in ${name} has restarted`);
  insist(!now.upstream?.linked, `${name} has synced with a master`);
}

async function confirmRole(
  { pod, runId }: Process,
  role: "master" | "replica",
  servers: Servers,
): Promise<void> {
  const now = await servers.readRedis(pod);
  insist(now.runId === runId, `Redis in ${pod} has restarted`);
  insist((now.upstream ? "replica" : "master") === role, `${pod} is no longer a ${role}`);
}

async function confirmAbsent(name: string, { kubernetes, cluster, spec }: RedisContext): Promise<void> {
  const pod = await kubernetes.get(pods, { namespace: cluster.namespace, name });
  const isMember = pod !== undefined && matches(spec.redis.selector, pod.metadata.labels);
  insist(!isMember || !containerRuns(pod, portOf(spec, "redis")), `Redis in ${name} has started`);
}

function insist(holds: boolean, otherwise: string): void {
  if (!holds) throw new Stale(otherwise);
}
