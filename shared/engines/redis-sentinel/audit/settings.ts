import { createHash } from "node:crypto";
import * as z from "zod";
import type { ServerSettings } from "../../../engine-kit/audit/contract.ts";
import { orUnknown } from "../../../engine-kit/read-group.ts";
import type { Reply } from "../../../engine-kit/redis/client.ts";
import type { RedisContext, Servers } from "../servers.ts";

/** What only the audit needs of a Redis. Whatever the server would not tell is left out. */
export interface Settings extends ServerSettings {
  /** Of the commands that Sentinel sends. */
  disabled: string[];
  savesSnapshots?: boolean;
  /** Nobody has told this process whom to follow, so its role is the one that it started with. */
  hasStartingRole: boolean;
  backlogBytes?: number;
  minReplicas?: number;
  /** The share of maxmemory in use, if reaching it stops writes. */
  memoryShare?: number;
  /** Each login is a digest, and is never stored. */
  logins?: { accepted: string[]; asReplica: string[]; ofSentinels?: string[] };
}

const sentinelCommands = ["slaveof", "config", "client"];
const parameters = ["save", "min-replicas-to-write", "masteruser", "masterauth"];

const questions = [
  ["INFO"],
  ["INFO", "commandstats"],
  ["COMMAND", "INFO", ...sentinelCommands],
  ["ACL", "LIST"],
  // Before Redis 7, CONFIG GET takes one name.
  ...parameters.map((name) => ["CONFIG", "GET", name]),
];

const textSchema = z.object({ value: z.string() });
const listSchema = z.object({ value: z.array(z.string()) });
const commandsSchema = z.object({ value: z.array(z.unknown()) });
const pairSchema = z.object({ value: z.tuple([z.string(), z.string().nullable()]) });

export async function readSettings(context: RedisContext, servers: Servers, pod: string): Promise<Settings> {
  const [infoReply, stats, commands, acl, ...configReplies] = await servers.send("redis", pod, questions);
  const info = textSchema.parse(infoReply).value;
  const figure = (name: string): number | undefined =>
    numberOf(new RegExp(`^${name}:(\\d+)`, "m").exec(info)?.[1]);
  const [save, minReplicas, user, password] = configReplies.map((reply) => {
    const pair = pairSchema.safeParse(reply).data?.value;
    return pair && (pair[1] ?? "");
  });
  const users = listSchema.safeParse(acl).data?.value;
  const maxmemory = /^maxmemory_policy:noeviction/m.test(info) ? figure("maxmemory") : undefined;
  const { monitorCredentials } = context.spec;
  const monitor = monitorCredentials && (await orUnknown(context.credentials(monitorCredentials)));
  return {
    disabled: disabledCommands(commands, configReplies[0]),
    savesSnapshots: save === undefined ? undefined : save !== "",
    hasStartingRole: !/^cmdstat_(replicaof|slaveof|failover|config\|resetstat):/m.test(
      textSchema.parse(stats).value,
    ),
    backlogBytes: figure("repl_backlog_size"),
    minReplicas: numberOf(minReplicas),
    memoryShare: maxmemory ? (figure("used_memory") ?? 0) / maxmemory : undefined,
    // A rewrite of the append-only file makes a new base before it removes the old one.
    usedBytes: (figure("aof_current_size") ?? 0) + (figure("aof_base_size") ?? 0),
    logins:
      users && password !== undefined
        ? {
            accepted: users.flatMap(loginsOfUser),
            asReplica: loginsThatAdmit(user, password),
            // Reknit's own login is tried in every pass, but this one only in a repair.
            ofSentinels: monitor && loginsThatAdmit(monitor.username, monitor.password),
          }
        : undefined,
  };
}

function numberOf(text: string | undefined): number | undefined {
  return text === undefined ? undefined : Number(text);
}

/** A command that is only denied to Reknit's user may still be open to the sentinels'. */
function disabledCommands(commands: Reply | undefined, config: Reply | undefined): string[] {
  const known = commandsSchema.safeParse(commands).data?.value;
  const lacksConfig = config && "error" in config && config.error.includes("unknown command");
  return sentinelCommands
    .filter((name, index) => known?.[index] === null || (name === "config" && lacksConfig))
    .map((name) => name.toUpperCase());
}

/** Reads a line of ACL LIST: "user default on #<SHA-256 of a password> ~* +@all". */
function loginsOfUser(line: string): string[] {
  const [, name, ...rules] = line.split(" ");
  if (!rules.includes("on")) return [];
  return rules.filter((rule) => rule === "nopass" || rule.startsWith("#")).map((rule) => `${name} ${rule}`);
}

/** Any of these lets the client in. A password with no user is an error to a server that wants none. */
function loginsThatAdmit(user: string | undefined, password: string): string[] {
  if (password === "") return ["default nopass"];
  const hash = createHash("sha256").update(password).digest("hex");
  return user ? [`${user} #${hash}`, `${user} nopass`] : [`default #${hash}`];
}
