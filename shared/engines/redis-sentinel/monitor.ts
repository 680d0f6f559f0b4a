import { isIP } from "node:net";
import { AccessDenied } from "../../base/errors.ts";
import type { CommandOf } from "./commands.ts";
import { isPlaceholder, sameAddress } from "./plan/addresses.ts";
import { valueOf } from "./replies.ts";
import type { RedisContext, Servers } from "./servers.ts";
import type { Monitored } from "./snapshot.ts";

type Monitor = CommandOf<"monitor">;

/** The sender of a hello to a sentinel that knows no peer. The RESET that follows removes it again. */
const noPeer = { host: "127.0.0.1", port: 0, id: "0".repeat(40) };

/** Gives a sentinel its master, in one write: one that first meets it without the password is slow to try again. */
export async function monitor(
  command: Monitor,
  group: Monitored | undefined,
  context: RedisContext,
  servers: Servers,
): Promise<void> {
  const { masterName } = context.spec;
  const { master, epoch, target } = command;
  const login = await loginOptions(context);
  const resolve = isIP(master.host) ? [] : [["SENTINEL", "CONFIG", "SET", "resolve-hostnames", "yes"]];
  const send = async (words: string[][]): Promise<void> => {
    const replies = await servers.send("sentinel", target.name, [...resolve, ...words]);
    replies.forEach(valueOf);
  };

  if (group && epoch !== undefined) {
    try {
      return await send(switchMaster(masterName, { ...command, epoch }, group, login));
    } catch (error) {
      // A login that may not PUBLISH can still replace the group, though no client is told of that.
      if (!(error instanceof AccessDenied) || group.hasScripts) throw error;
    }
  }
  return send([
    ...(group ? [["SENTINEL", "REMOVE", masterName]] : []),
    ...newGroup(masterName, command, login),
  ]);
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
  const hello = [host, port, id, epoch, name, master.host, master.port, epoch].join(",");
  // It would list the placeholder as a replica. And where the address stays, only RESET ends its doubts of it.
  const keepsDoubts = sameAddress(group.master, master) && group.epoch < epoch;
  return [
    ...(isBlank && login.length > 0 ? [["SENTINEL", "SET", name, ...login]] : []),
    ["PUBLISH", "__sentinel__:hello", hello],
    ...(isBlank || keepsDoubts || !peer ? [["SENTINEL", "RESET", name]] : []),
  ];
}
