import { isIP } from "node:net";
import { AccessDenied, insist } from "../../base/errors.ts";
import { containerRuns } from "../../engine-kit/container.ts";
import { isDead } from "../../engine-kit/dead-nodes.ts";
import { nodeOf, readNodes } from "../../engine-kit/nodes.ts";
import { valueOf } from "../../engine-kit/redis/reply.ts";
import { isTerminating } from "../../kubernetes/pod-state.ts";
import { pods } from "../../kubernetes/resources.ts";
import { matches } from "../../model/selector.ts";
import { isPlaceholder, sameAddress } from "./address.ts";
import {
  closeClients,
  type Command,
  type CommandOf,
  helloChannel,
  helloOf,
  type RedisCommand,
  type SentinelCommand,
} from "./commands.ts";
import { isUnwritten } from "./plan/copies.ts";
import { runUpkeep } from "./run-upkeep.ts";
import type { RedisContext, Servers } from "./servers.ts";
import type { Monitored, Process, RedisState } from "./snapshot.ts";
import { type Part, portOf } from "./spec.ts";
import { switchOver } from "./switchover.ts";

/** Sends to the command's target in one write, and rejects if any reply is an error. */
type Send = (part: Part, ...words: string[][]) => Promise<void>;

/** Reads again all that a command rests on, and sends it only if that still holds. */
export async function run(command: Command, context: RedisContext, servers: Servers): Promise<void> {
  const send: Send = async (part, ...words) =>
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
      return monitor(command, group, context, send);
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
    case "save":
    case "unpause":
    case "add-password":
    case "send-password":
    case "set-auth-pass":
      return runUpkeep(command, context, servers);
    case "switchover":
      return switchOver(command, context, servers);
    case "hold":
      await confirmRole({ pod: command.target.name, runId: command.runId }, "master", servers);
      return send("redis", ["CLIENT", "PAUSE", String(command.pauseMs), "WRITE"]);
    case "disconnect":
      await confirmRole({ pod: command.target.name, runId: command.runId }, "replica", servers);
      return send("redis", closeClients);
    case "fence": {
      const { failover = "none" } = await confirmFence(command, servers);
      return send(
        "redis",
        // Redis refuses REPLICAOF during its own FAILOVER.
        ...(failover === "none" ? [] : [["FAILOVER", "ABORT"]]),
        ["REPLICAOF", "127.0.0.1", String(portOf(context.spec, "redis"))],
        // Demoting it is not enough: a sync that is already queued would still go out.
        ["CLIENT", "KILL", "TYPE", "replica"],
        closeClients,
      );
    }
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
  const now = await readSameProcess({ pod: name, runId }, servers);
  insist(was.master || now.upstream !== undefined, `${name} has become a master`);
  insist(!now.loading, `${name} is loading data`);
  insist(!was.empty || now.keys === 0, `${name} is no longer empty`);
  insist(was.replid === undefined || was.replid === now.replid, `${name} has synced with another master`);
  insist(!was.unwritten || isUnwritten(now), `${name} has taken a write`);
  const isFed = now.upstream?.linked && !now.upstream.silent;
  insist(verb !== "promote" || !isFed, `${name} is in contact with a master again`);
}

/** A fence discards nothing, so a write that has arrived since is no reason to stop. */
async function confirmFence({ target, runId }: CommandOf<"fence">, servers: Servers): Promise<RedisState> {
  const now = await readSameProcess({ pod: target.name, runId }, servers);
  insist(!now.upstream?.linked, `${target.name} has synced with a master`);
  return now;
}

async function confirmRole(server: Process, role: "master" | "replica", servers: Servers): Promise<void> {
  const { upstream } = await readSameProcess(server, servers);
  insist((upstream ? "replica" : "master") === role, `${server.pod} is no longer a ${role}`);
}

async function readSameProcess({ pod, runId }: Process, servers: Servers): Promise<RedisState> {
  const now = await servers.readRedis(pod);
  insist(now.runId === runId, `Redis in ${pod} has restarted`);
  return now;
}

async function confirmAbsent(name: string, context: RedisContext): Promise<void> {
  const { kubernetes, cluster, spec } = context;
  const pod = await kubernetes.get(pods, { namespace: cluster.namespace, name });
  const isMember =
    pod !== undefined && !isTerminating(pod) && matches(spec.redis.selector, pod.metadata.labels);
  if (!isMember || !containerRuns(pod, portOf(spec, "redis"))) return;
  insist(isDead(nodeOf(await readNodes(context, [pod]), pod)), `Redis in ${name} has started`);
}

type Monitor = CommandOf<"monitor">;

/** The sender of a hello to a sentinel that knows no peer. The RESET that follows removes it again. */
const noPeer = { host: "127.0.0.1", port: 0, id: "0".repeat(40) };

/** Gives a sentinel its master, in one write: one that first meets it without the password is slow to try again. */
async function monitor(
  command: Monitor,
  group: Monitored | undefined,
  context: RedisContext,
  send: Send,
): Promise<void> {
  const { masterName } = context.spec;
  const { master, epoch } = command;
  const login = await loginOptions(context);
  const resolve = isIP(master.host) ? [] : [["SENTINEL", "CONFIG", "SET", "resolve-hostnames", "yes"]];

  if (group && epoch !== undefined) {
    try {
      return await send(
        "sentinel",
        ...resolve,
        ...switchMaster(masterName, { ...command, epoch }, group, login),
      );
    } catch (error) {
      // A login that may not PUBLISH can still replace the group, though no client is told of that.
      if (!(error instanceof AccessDenied) || group.hasScripts) throw error;
    }
  }
  const remove = group ? [["SENTINEL", "REMOVE", masterName]] : [];
  return send("sentinel", ...resolve, ...remove, ...newGroup(masterName, command, login));
}

async function loginOptions(context: RedisContext): Promise<string[]> {
  const { monitorCredentials = context.spec.redis.credentials } = context.spec;
  if (!monitorCredentials) return [];
  const { username, password } = await context.credentials(monitorCredentials);
  return [...(username === undefined ? [] : ["auth-user", username]), "auth-pass", password];
}

function newGroup(name: string, { master, settings }: Monitor, login: string[]): string[][] {
  const timings = Object.entries({
    "down-after-milliseconds": settings.downAfterMs,
    "failover-timeout": settings.failoverTimeoutMs,
    "parallel-syncs": settings.parallelSyncs,
  }).flatMap(([option, value]) => [option, String(value)]);
  return [
    ["SENTINEL", "MONITOR", name, master.host, String(master.port), String(settings.quorum)],
    ["SENTINEL", "SET", name, ...login, ...timings],
  ];
}

/**
 * Sentinels tell each other of a new master with a hello message. One that hears a higher epoch switches at once,
 * publishes +switch-master, runs its reconfiguration script, and keeps all of its settings.
 */
function switchMaster(
  name: string,
  { master, epoch }: Monitor & { epoch: number },
  group: Monitored,
  login: string[],
): string[][] {
  const isBlank = isPlaceholder(group.master);
  // A sentinel takes an unknown sender for a new peer, so the message bears the name of one that it knows.
  const peer = group.peers.find(({ health, id }) => health === "up" && id !== undefined);
  const { host, port, id } = peer ?? noPeer;
  const hello = helloOf({ host, port, id: id ?? noPeer.id }, name, { master, epoch });
  // It would list the placeholder as a replica. And if the address stays the same, only RESET clears its down flag.
  const mayStayDown = sameAddress(group.master, master) && group.epoch < epoch;
  return [
    ...(isBlank && login.length > 0 ? [["SENTINEL", "SET", name, ...login]] : []),
    ["PUBLISH", helloChannel, hello],
    ...(isBlank || mayStayDown || !peer ? [["SENTINEL", "RESET", name]] : []),
  ];
}
