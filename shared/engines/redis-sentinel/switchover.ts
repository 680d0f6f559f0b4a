import { setTimeout as sleep } from "node:timers/promises";
import { AccessDenied, insist } from "../../base/errors.ts";
import { sameJson } from "../../base/json.ts";
import { orUnknown } from "../../engine-kit/read-group.ts";
import { valueOf } from "../../engine-kit/redis/reply.ts";
import { isTerminating } from "../../kubernetes/pod-state.ts";
import { pods } from "../../kubernetes/resources.ts";
import { type Address, sameAddress } from "./address.ts";
import { closeClients, type CommandOf, helloChannel, helloOf } from "./commands.ts";
import { parseReplication, type Replication } from "./replication-info.ts";
import type { RedisContext, Servers } from "./servers.ts";
import { portOf } from "./spec.ts";

// Reknit may die between any two messages, so one message to the old master does all that cannot be left half done.
// Before it, there is only a pause, which ends by itself. In it:
// - a hello tells the sentinels, which all listen on the master, and would otherwise take a minute to follow;
// - the clients are disconnected, so that they ask the sentinels again;
// - FAILOVER holds writes until the target has every one, steps down, and only then promotes the target.

type Switchover = CommandOf<"switchover">;

/** How long the target may take to reach a recent offset, before any write is held for it. */
const keepUpMs = 1500;
/** A replica reports its offset once a second, and FAILOVER waits for that. */
const swapMs = 3000;
const pollMs = 2;
/** After slower checks, the swap could begin when the pass has stopped waiting for it. */
const checksMs = 5000;

const replicationInfo = ["INFO", "replication"];

export async function switchOver(
  command: Switchover,
  context: RedisContext,
  servers: Servers,
): Promise<void> {
  const { pauseMs, master: target } = command;
  const old = command.target.name;
  const began = Date.now();
  const read = async (pod: string, ...before: string[][]): Promise<Replication> => {
    const replies = await servers.send("redis", pod, [...before, replicationInfo]);
    return parseReplication(replies.map(valueOf).at(-1));
  };
  async function waitFor(
    isSo: (now: Replication) => boolean,
    until: number,
    otherwise: string,
  ): Promise<void> {
    for (;;) {
      const now = await Promise.race([read(target.pod), sleep(Math.max(until - Date.now(), 0))]);
      if (!now || Date.now() > until) throw new Error(otherwise);
      if (isSo(now)) return;
      await sleep(pollMs);
    }
  }
  const lags = `${target.pod} lags too far behind ${old}`;
  const catchUp = ({ replid, offset }: Replication, until: number): Promise<void> =>
    waitFor((now) => now.replid === replid && now.offset >= offset, until, lags);

  const [address, askToReport] = await Promise.all([
    confirmServers(command, context, servers),
    servers.openReporter(target.pod),
    confirmCommands(command, servers),
  ]);
  await catchUp(await read(old), Date.now() + keepUpMs);
  await Promise.all([confirmSentinels(command, servers), confirmPod(command, context)]);

  const pausedAt = Date.now();
  if (pausedAt - began > checksMs) throw new Error("the servers took too long to answer");
  await catchUp(await read(old, ["CLIENT", "PAUSE", String(pauseMs), "WRITE"]), pausedAt + pauseMs / 2);
  const hellos = command.greeters.map((greeter) => helloOf(greeter, context.spec.masterName, command));
  const replies = await servers.send("redis", old, [
    // Redis runs these in one go, so no client's write comes between them.
    ["CLIENT", "UNPAUSE"],
    ...hellos.map((hello) => ["PUBLISH", helloChannel, hello]),
    closeClients,
    ["FAILOVER", "TO", address.host, String(address.port), "TIMEOUT", String(swapMs)],
  ]);
  valueOf(replies.at(-1));

  const isPromoted = (now: Replication): boolean => {
    if (!now.isMaster) askToReport();
    return now.isMaster;
  };
  askToReport();
  await waitFor(isPromoted, Date.now() + swapMs, `${target.pod} did not take over from ${old}`);
  // A client that was quicker than its sentinel has come back to the old master.
  await orUnknown(servers.send("redis", old, [closeClients]));
}

/** Gives the target's address as the master knows it, since FAILOVER takes no other. */
async function confirmServers(
  command: Switchover,
  { spec }: RedisContext,
  servers: Servers,
): Promise<Address> {
  const { target, runId, master: next } = command;
  const [old, replica, [info]] = await Promise.all([
    servers.readRedis(target.name),
    servers.readRedis(next.pod),
    servers.send("redis", target.name, [replicationInfo]),
  ]);
  insist(old.runId === runId && !old.upstream, `${target.name} is no longer the master`);
  insist(old.failover === "none", `${target.name} has begun a failover`);
  insist(replica.runId === next.runId, `Redis in ${next.pod} has restarted`);
  insist(replica.upstream?.linked === true, `${next.pod} is no longer in sync`);
  const own = { host: command.targetIp ?? "", port: portOf(spec, "redis") };
  const listed = parseReplication(valueOf(info)).replicas.find((address) =>
    [next, replica.announces, own].some((known) => known && sameAddress(known, address)),
  );
  if (!listed)
    throw new Error(`${target.name} does not list ${next.pod} among its replicas at any address of that pod`);
  return listed;
}

/** Tries each command in a form that changes nothing. One that fails halfway would leave the sentinels misled. */
async function confirmCommands({ target, master: next }: Switchover, servers: Servers): Promise<void> {
  const login = [
    ["CONFIG", "GET", "masterauth"],
    ["CONFIG", "GET", "masteruser"],
  ];
  const tries = [
    ["FAILOVER", "TIMEOUT", "0"],
    // Every version refuses an unknown type. Redis 6 takes ID 0 for no filter at all.
    ["CLIENT", "KILL", "TYPE", "none"],
    // This also waits out a pause that someone else began, which the switchover would otherwise end.
    ["PUBLISH", helloChannel, ""],
  ];
  const [onOld, onNext] = await Promise.all([
    servers.send("redis", target.name, [replicationInfo, ...login, ...tries]),
    servers.send("redis", next.pod, [replicationInfo, ...login]),
  ]);
  for (const reply of onOld.slice(3)) {
    if ("error" in reply && /^NOPERM|unknown command/.test(reply.error))
      throw new AccessDenied(`a switchover needs FAILOVER, CLIENT and PUBLISH (${reply.error.trim()})`);
  }
  if (!sameJson(onOld.slice(1, 3), onNext.slice(1, 3)))
    throw new Error(
      `${target.name} could not log in as a replica: its masterauth or masteruser is not that of ${next.pod}`,
    );
}

/** One that has stopped answering may be on the node that is being drained. */
async function confirmSentinels({ sentinels }: Switchover, servers: Servers): Promise<void> {
  await Promise.all(
    sentinels.map(async ({ name, epoch }) => {
      const group = (await orUnknown(servers.readSentinel(name)))?.group;
      insist(!group || (!group.failover && group.epoch === epoch), `${name} has begun a failover`);
    }),
  );
}

async function confirmPod({ target, unlessTerminating }: Switchover, context: RedisContext): Promise<void> {
  if (!unlessTerminating) return;
  const pod = await context.kubernetes.get(pods, { namespace: context.cluster.namespace, name: target.name });
  insist(pod !== undefined && !isTerminating(pod), `the preStop hook of ${target.name} has begun`);
}
