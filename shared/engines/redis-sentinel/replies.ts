import * as z from "zod";
import type { Reply } from "../../engine-kit/redis/client.ts";
import { refusalInfoSchema, whyWritesFail } from "../../engine-kit/redis/refusals.ts";
import { mapOf, valueOf } from "../../engine-kit/redis/reply.ts";
import type { Address } from "./address.ts";
import type { Contact, Monitored, RedisState, SentinelState } from "./snapshot.ts";
import { writeInfoSchema, writesOf } from "./write-count.ts";

const number = z.coerce.number();
const text = z.string();
const idReplySchema = z.object({ value: text });

const fieldsSchema = z.array(z.string()).transform(mapOf);

const processInfoSchema = z.object({ run_id: z.string(), uptime_in_seconds: number });

const redisInfoSchema = processInfoSchema.extend({
  loading: z.string(),
  role: z.enum(["master", "slave"]),
  connected_slaves: number,
  master_replid: z.string(),
  master_replid2: z.string(),
  // A replica's own slave_repl_offset falls back to 1 as soon as a full sync begins, while its data is still there.
  master_repl_offset: number,
  second_repl_offset: number,
  master_host: z.string().default(""),
  master_port: number.default(0),
  master_link_status: z.string().optional(),
  master_last_io_seconds_ago: number.default(-1),
  master_link_down_since_seconds: number.default(-1),
  master_failover_state: z.string().optional(),
  slave_priority: number.optional(),
  total_net_repl_input_bytes: number.optional(),
  blocked_clients: number.default(0),
  ...writeInfoSchema.shape,
  ...refusalInfoSchema.shape,
});

/** INFO has some 200 fields, and to keep them all would be a fifteenth of a pass. */
const readFields = [...Object.keys(redisInfoSchema.shape), "db\\d+", "sentinel_masters", "sentinel_tilt"];
const readLine = new RegExp(`^(${readFields.join("|")}):(.*)$`, "gm");
const infoSchema = text.transform((info) =>
  Object.fromEntries(Array.from(info.matchAll(readLine), ([, name = "", value = ""]) => [name, value])),
);

const configSchema = fieldsSchema.pipe(
  z.object({
    bind: z.string().optional(),
    "replica-announce-ip": z.string().optional(),
    "replica-announce-port": number.optional(),
    "repl-diskless-sync": z.string().optional(),
    "repl-diskless-sync-delay": number.optional(),
    "repl-diskless-sync-max-replicas": number.optional(),
    "min-replicas-to-write": number.optional(),
    "protected-mode": z.string().optional(),
  }),
);
type Config = z.infer<typeof configSchema>;

/** Reknit needs about a second to hear of a restart and cut the server off, and more when it is busy. */
const shortestSyncDelaySeconds = 3;
/** The default of repl-ping-replica-period. */
const masterPingSeconds = 10;
/** Sentinel pings once a second. While it dials an address where nothing answers, no flag shows the silence. */
const longestPingGapMs = 3000;

/** Before Redis 6.2, an empty `bind` stands for every address. */
const includesLoopback = /^(|\*|0\.0\.0\.0|127\.0\.0\.1)$/;

const contactFields = z.object({
  ip: z.string(),
  port: number,
  flags: z.string(),
  runid: z.string().optional(),
  "last-ok-ping-reply": number.default(0),
  "master-link-status": z.string().optional(),
});
const groupFields = contactFields.extend({
  name: z.string(),
  "config-epoch": number,
  "failover-state": z.string().optional(),
  quorum: number,
  "down-after-milliseconds": number,
  "failover-timeout": number,
  "parallel-syncs": number,
  "notification-script": z.string().optional(),
  "client-reconfig-script": z.string().optional(),
});
const announceReplySchema = z.object({
  value: fieldsSchema.pipe(z.object({ "announce-ip": text.optional(), "announce-port": number.optional() })),
});
const contactsSchema = z.array(fieldsSchema.pipe(contactFields));
const groupsSchema = z.array(fieldsSchema.pipe(groupFields));

export const redisQuestionsWithLogin = [
  ["INFO"],
  ["INFO", "commandstats"],
  ["PING"],
  // Before Redis 7, CONFIG GET takes one pattern.
  ["CONFIG", "GET", "bind"],
  ["CONFIG", "GET", "replica-announce-*"],
  ["CONFIG", "GET", "repl-diskless-sync*"],
  ["CONFIG", "GET", "min-replicas-to-write"],
];
/** Protected mode turns clients away only from a server that has no password. */
export const redisQuestions = [...redisQuestionsWithLogin, ["CONFIG", "GET", "protected-mode"]];

const failoverStates: Record<string, RedisState["failover"]> = {
  "no-failover": "none",
  "waiting-for-sync": "waiting",
  "failover-in-progress": "swapping",
};

export function parseRedis(
  [infoReply, stats, ping, ...configReplies]: Reply[],
  port: number,
  hasLogin = false,
): RedisState {
  const fields = infoSchema.parse(valueOf(infoReply));
  if ("sentinel_masters" in fields) throw new Error("this port is a sentinel's, not Redis's");
  const info = redisInfoSchema.parse(fields);
  // CONFIG is often renamed or denied, and no repair depends on it.
  const config = configSchema.parse(configReplies.flatMap((reply) => ("value" in reply ? reply.value : [])));
  const received = info.total_net_repl_input_bytes;
  const [keys, expiringKeys] = [keyspaceTotal(fields, /keys=(\d+)/), keyspaceTotal(fields, /expires=(\d+)/)];
  const downSeconds = info.master_link_down_since_seconds;
  return {
    runId: info.run_id,
    uptimeSeconds: info.uptime_in_seconds,
    loading: info.loading === "1",
    keys,
    replid: info.master_replid,
    offset: info.master_repl_offset,
    forkedFrom:
      info.second_repl_offset < 0
        ? undefined
        : { replid: info.master_replid2, offset: info.second_repl_offset },
    onLoopback: config.bind?.split(" ").some((address) => includesLoopback.test(address)),
    attachedReplicas: info.connected_slaves,
    failover: failoverStates[info.master_failover_state ?? ""],
    announces: announced(config["replica-announce-ip"], config["replica-announce-port"], port),
    hasReplicated: received === undefined ? undefined : received > 0,
    changes: info.rdb_changes_since_last_save,
    writes: writesOf(info, text.parse(valueOf(stats))),
    appendOnly: info.aof_enabled === "1" || undefined,
    refusesWrites: whyWritesFail({
      info,
      ping,
      keys,
      expiringKeys,
      minReplicas: config["min-replicas-to-write"],
      isUnderProtectedMode: config["protected-mode"] === "yes" && !hasLogin,
      bind: config.bind,
    }),
    hasBlockedClients: info.blocked_clients > 0 || undefined,
    syncsAtOnce: whySyncsAtOnce(config),
    upstream:
      info.role === "master"
        ? undefined
        : {
            host: info.master_host,
            port: info.master_port,
            linked: info.master_link_status === "up",
            silent: info.master_last_io_seconds_ago > masterPingSeconds || undefined,
            downSeconds: downSeconds < 0 ? undefined : downSeconds,
            promotable: info.slave_priority !== 0,
            priority: info.slave_priority,
          },
  };
}

function keyspaceTotal(fields: Record<string, string>, count: RegExp): number {
  const databases = Object.entries(fields).filter(([name]) => /^db\d+$/.test(name));
  return databases.reduce((sum, [, line]) => sum + Number(count.exec(line)?.[1] ?? 0), 0);
}

/** Either part may be announced without the other. */
function announced(host: string | undefined, port: number | undefined, ownPort: number): Address | undefined {
  return host || port ? { host: host ?? "", port: port || ownPort } : undefined;
}

function whySyncsAtOnce(config: Config): RedisState["syncsAtOnce"] {
  if (config["repl-diskless-sync"] === "no") return "diskless-off";
  if ((config["repl-diskless-sync-delay"] ?? Infinity) < shortestSyncDelaySeconds) return "short-delay";
  return config["repl-diskless-sync-max-replicas"] ? "max-replicas" : undefined;
}

export function sentinelQuestions(masterName: string): string[][] {
  return [
    ["INFO"],
    ["SENTINEL", "MASTERS"],
    ["SENTINEL", "REPLICAS", masterName],
    ["SENTINEL", "SENTINELS", masterName],
    ["SENTINEL", "MYID"],
    ["SENTINEL", "CONFIG", "GET", "announce-*"],
  ];
}

export function parseSentinel(
  [infoReply, masters, replicas, peers, id, announce]: Reply[],
  masterName: string,
  ownPort: number,
): SentinelState {
  const fields = infoSchema.parse(valueOf(infoReply));
  if (!("sentinel_masters" in fields)) throw new Error("this port is not a sentinel's");
  const info = processInfoSchema.parse(fields);
  const groups = groupsSchema.parse(valueOf(masters));
  const own = groups.find(({ name }) => name === masterName);
  const config = announceReplySchema.safeParse(announce).data?.value;
  return {
    runId: info.run_id,
    uptimeSeconds: info.uptime_in_seconds,
    tilt: fields["sentinel_tilt"] === "1",
    // MYID and CONFIG are new in Redis 6.2.
    id: idReplySchema.safeParse(id).data?.value,
    announces: announced(config?.["announce-ip"], config?.["announce-port"], ownPort),
    group: own && { ...monitoredOf(own), replicas: contactsIn(replicas), peers: contactsIn(peers) },
    otherGroups: groups
      .filter((group) => group !== own)
      .map(({ name, ip, port }) => ({ name, host: ip, port })),
  };
}

function monitoredOf(group: z.infer<typeof groupFields>): Omit<Monitored, "replicas" | "peers"> {
  const stage = group["failover-state"] === "wait_start" ? "electing" : "promoting";
  return {
    master: contactOf(group),
    epoch: group["config-epoch"],
    failover: group.flags.includes("failover_in_progress") ? stage : undefined,
    settings: {
      quorum: group.quorum,
      downAfterMs: group["down-after-milliseconds"],
      failoverTimeoutMs: group["failover-timeout"],
      parallelSyncs: group["parallel-syncs"],
    },
    hasScripts: Boolean(group["notification-script"] ?? group["client-reconfig-script"]) || undefined,
  };
}

function contactsIn(reply: Reply | undefined): Contact[] {
  return contactsSchema.parse(valueOf(reply)).map(contactOf);
}

function contactOf(fields: z.infer<typeof contactFields>): Contact {
  const { ip, port, flags, runid } = fields;
  const isSilent = flags.includes("disconnected") || fields["last-ok-ping-reply"] > longestPingGapMs;
  const reachable = isSilent ? "silent" : "up";
  const health = flags.includes("s_down") ? "down" : reachable;
  const linked = fields["master-link-status"] === "ok" || undefined;
  return { host: ip, port, health, id: runid || undefined, linked };
}
