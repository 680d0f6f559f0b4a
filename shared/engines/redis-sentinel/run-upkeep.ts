import { setTimeout as sleep } from "node:timers/promises";
import { Stale } from "../../base/errors.ts";
import { valueOf } from "../../engine-kit/redis/reply.ts";
import type { UpkeepCommand } from "./commands.ts";
import { peerLoginQuestions, peerPasswordIn, setPeerPassword } from "./peer-login.ts";
import type { RedisContext, Servers } from "./servers.ts";
import type { Part } from "./spec.ts";

/** A save that cannot open its file fails at once. A later pass sees how a slower one ends. */
const saveChecks = { count: 20, everyMs: 100 };

/** Runs a command that changes neither a server's role nor its data. */
export async function runUpkeep(
  command: UpkeepCommand,
  context: RedisContext,
  servers: Servers,
): Promise<void> {
  const { name } = command.target;
  const part = partOf(command);
  const { runId } = await (part === "redis" ? servers.readRedis(name) : servers.readSentinel(name));
  if (runId !== command.runId) throw new Stale(`the server in ${name} has restarted`);
  const send = async (...words: string[]): Promise<unknown> =>
    valueOf((await servers.send(part, name, [words]))[0]);

  switch (command.verb) {
    case "unpause":
      await send("CLIENT", "UNPAUSE");
      return;
    case "save":
      await send("BGSAVE", "SCHEDULE");
      return awaitSave(name, servers);
    case "set-auth-pass": {
      const password = await currentPassword(context, "redis");
      await send("SENTINEL", "SET", context.spec.masterName, "auth-user", "default", "auth-pass", password);
      return;
    }
    case "add-password":
      await send("ACL", "SETUSER", "default", `>${await currentPassword(context, part)}`);
      return;
    case "send-password": {
      const password = await currentPassword(context, part);
      const sent = peerPasswordIn(await servers.send(part, name, peerLoginQuestions(part)));
      if (sent !== undefined) await send(...setPeerPassword(part, password));
    }
  }
}

function partOf(command: UpkeepCommand): Part {
  if ("part" in command) return command.part;
  return command.verb === "set-auth-pass" ? "sentinel" : "redis";
}

async function currentPassword(context: RedisContext, part: Part): Promise<string> {
  const { credentials } = context.spec[part];
  if (!credentials) throw new Stale("the spec names no password");
  const { password } = await context.credentials(credentials);
  // A template or a secret store that fails can leave it so, and Redis would then let anyone in.
  if (password === "")
    throw new Error(`key ${credentials.passwordKey} of Secret ${credentials.secret} is empty`);
  return password;
}

/** Rejects if the save fails, so that the pass backs off before it tries again. */
async function awaitSave(pod: string, servers: Servers): Promise<void> {
  for (let check = 0; check < saveChecks.count; check += 1) {
    const { refusesWrites } = await servers.readRedis(pod);
    if (refusesWrites?.cause !== "snapshot") return;
    if (!refusesWrites.retrying) throw new Error("the save failed again");
    await sleep(saveChecks.everyMs);
  }
}
