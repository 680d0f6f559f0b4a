import { createHash } from "node:crypto";
import type { Reply } from "../../shared/engine-kit/redis/client.ts";
import { sentinelSettings, upkeepReply } from "./redis-upkeep.ts";

/** "host:port". */
export type Endpoint = string;

export interface RedisProcess {
  runId: string;
  startedAt: number;
  data: Set<string>;
  replid: string;
  offset: number;
  forkedFrom?: { replid: string; offset: number };
  upstream?: Endpoint;
  linked: boolean;
  linkLostAt?: number;
  priority: number;
  loading?: boolean;
  announces?: string;
  /** Writes that this process has applied, its own or a master's. */
  changes: number;
  hasReplicated?: boolean;
  appendOnly?: boolean;
  wasToldItsRole?: boolean;
  /** Commands that rename-command has taken away. */
  disabled?: string[];
  /** CLIENT PAUSE WRITE holds its clients until then. */
  pausedUntil?: number;
  /** As a replica, it catches up only in `settle`. */
  lags?: boolean;
  /** As the target of a FAILOVER, it cannot be reached, so the old master stays stuck. */
  refusesPsync?: boolean;
  isSwapping?: boolean;
  /** Its last save failed, and the next will too if its disk is still `broken`. */
  failedSave?: "broken" | "mended";
  /** By CLIENT PAUSE WRITE, and for long enough that the sentinels have given up on it. */
  paused?: boolean;
  /** Any of these logs in. Left out if it asks for none. */
  passwords?: string[];
  /** Settings and INFO fields that differ from Redis's defaults. */
  config?: Record<string, string>;
  info?: Record<string, string | number | undefined>;
}

export interface SentinelGroup {
  name: string;
  master: Endpoint;
  epoch: number;
  /** As SENTINEL SET names them. */
  options: Record<string, string>;
  replicas: Set<Endpoint>;
  peers: Set<Endpoint>;
  failoverState?: string;
  /** When it gave up on the master. */
  downSince?: number;
}

export interface SentinelProcess {
  runId: string;
  startedAt: number;
  group?: SentinelGroup;
  tilt?: boolean;
  passwords?: string[];
  /** As SENTINEL CONFIG names them. */
  config?: Record<string, string>;
  /** The masters that it has published with +switch-master. */
  switches?: Endpoint[];
}

/** What a server can know of the world around it. */
export interface Network {
  now(): number;
  newId(): string;
  redisAt(endpoint: Endpoint): RedisProcess | undefined;
  isUp(endpoint: Endpoint): boolean;
  replicasOf(master: RedisProcess): RedisProcess[];
  sentinelAt(endpoint: Endpoint): SentinelProcess | undefined;
  endpointOf(redis: RedisProcess): Endpoint;
  /** The sentinels that listen on this server. */
  listenersOf(redis: RedisProcess): SentinelProcess[];
  /** Whether SENTINEL FAILOVER found a replica. */
  failOver(group: SentinelGroup): boolean;
}

const ok = { value: "OK" };

export function newGroup(name: string, master: Endpoint, options: Record<string, string>): SentinelGroup {
  const defaults = {
    "down-after-milliseconds": "30000",
    "failover-timeout": "180000",
    "parallel-syncs": "1",
  };
  return {
    name,
    master,
    epoch: 0,
    options: { ...defaults, ...options },
    replicas: new Set(),
    peers: new Set(),
  };
}

export function promote(redis: RedisProcess, network: Network) {
  if (redis.upstream === undefined) return;
  const forkedFrom = { replid: redis.replid, offset: redis.offset + 1 };
  Object.assign(redis, {
    forkedFrom,
    replid: network.newId(),
    upstream: undefined,
    linked: false,
    linkLostAt: undefined,
  });
}

export function follow(redis: RedisProcess, upstream: Endpoint, network: Network) {
  if (redis.upstream === upstream) return;
  if (redis.linked) redis.linkLostAt = network.now();
  Object.assign(redis, { upstream, linked: false });
}

/** Whether the master can send just what the replica lacks. If not, it overwrites the replica. */
export function canContinue({ replid, offset }: RedisProcess, master: RedisProcess) {
  if (replid === master.replid) return offset <= master.offset;
  return replid === master.forkedFrom?.replid && offset < master.forkedFrom.offset;
}

/** A replica takes whatever its master has, as a real one does, even if that is nothing. */
export function sync(redis: RedisProcess, network: Network) {
  const master = redis.upstream === undefined ? undefined : network.redisAt(redis.upstream);
  if (!master || master.upstream !== undefined) {
    if (redis.linked) Object.assign(redis, { linked: false, linkLostAt: network.now() });
    return;
  }
  if (!canContinue(redis, master)) redis.forkedFrom = undefined;
  else {
    if (redis.replid !== master.replid) redis.forkedFrom = { replid: redis.replid, offset: redis.offset + 1 };
    redis.changes += Math.abs(master.data.size - redis.data.size);
  }
  const { replid, offset } = master;
  const data = new Set(master.data);
  Object.assign(redis, { data, replid, offset, linked: true, linkLostAt: undefined, hasReplicated: true });
}

function configReply({ announces = "", config }: RedisProcess, pattern = ""): Reply {
  const settings = Object.entries({
    bind: "* -::*",
    "replica-announce-ip": announces,
    "replica-announce-port": "0",
    "repl-diskless-sync": "yes",
    "repl-diskless-sync-delay": "5",
    "min-replicas-to-write": "0",
    save: "3600 1",
    masteruser: "",
    masterauth: "",
    ...config,
  });
  return { value: settings.filter(([name]) => name.startsWith(pattern.replace("*", ""))).flat() };
}

function aclReply({ config }: RedisProcess): Reply {
  const password = config?.["requirepass"];
  const rule = password ? `#${createHash("sha256").update(password).digest("hex")}` : "nopass";
  return { value: [`user default on ${rule} ~* &* +@all`] };
}

function statsReply({ changes, wasToldItsRole }: RedisProcess): Reply {
  const told = wasToldItsRole ? "cmdstat_replicaof:calls=1\r\n" : "";
  return { value: `cmdstat_ping:calls=9\r\ncmdstat_set:calls=${changes}\r\n${told}` };
}

/** The answers that follow from which commands and users it has. */
function commandTableReply(redis: RedisProcess, [name, ...args]: string[]): Reply | undefined {
  const has = (command = "") => !redis.disabled?.includes(command.toUpperCase());
  if (!has(name)) return { error: `ERR unknown command '${name}'` };
  if (name === "COMMAND") return { value: args.slice(1).map((command) => (has(command) ? [command] : null)) };
  if (name === "ACL" && args[0] === "LIST") return aclReply(redis);
  return undefined;
}

export function redisReply(redis: RedisProcess, [name, ...args]: string[], network: Network): Reply {
  const known = commandTableReply(redis, [name!, ...args]);
  if (known) return known;
  if (args[0] === "commandstats") return statsReply(redis);
  if (args[0] === "replication" && redis.linked && !redis.lags) sync(redis, network);
  if (name === "INFO") return { value: redisInfo(redis, network) };
  const own = upkeepReply(redis, [name!, ...args]);
  if (own) return own;
  if (name === "PING") return { value: "PONG" };
  if (name === "CONFIG") return configReply(redis, args[1]);
  if (name !== "REPLICAOF") return switchoverReply(redis, [name!, ...args], network);
  if (redis.isSwapping) return { error: "ERR REPLICAOF not allowed while failing over." };
  redis.wasToldItsRole = true;
  if (args[0] === "NO") promote(redis, network);
  else follow(redis, args.join(":"), network);
  return ok;
}

function switchoverReply(redis: RedisProcess, [name, ...args]: string[], network: Network): Reply {
  switch (name) {
    case "CLIENT":
      if (args[0] === "PAUSE") redis.pausedUntil = network.now() + Number(args[1]);
      if (args[0] === "UNPAUSE") redis.pausedUntil = undefined;
      return { value: 0 };
    case "PUBLISH":
      for (const sentinel of network.listenersOf(redis))
        if (args[1] && !args[1].includes(sentinel.runId)) hear(sentinel, args[1]);
      return { value: 1 };
    case "FAILOVER":
      return failOverTo(redis, args, network);
    default:
      return name === "REPLCONF" ? ok : { error: `ERR unknown command '${name}'` };
  }
}

/** Redis's own FAILOVER: the target gets every write, the master steps down, and then the target is promoted. */
function failOverTo(redis: RedisProcess, [option, host, port]: string[], network: Network): Reply {
  if (option === "ABORT" && redis.isSwapping) {
    redis.isSwapping = false;
    promote(redis, network);
    return ok;
  }
  const target = option === "TO" ? network.redisAt(`${host}:${port}`) : undefined;
  if (redis.upstream || !target || !network.replicasOf(redis).includes(target))
    return { error: "ERR FAILOVER target HOST and PORT is not a replica." };
  sync(target, network);
  follow(redis, `${host}:${port}`, network);
  redis.isSwapping = target.refusesPsync;
  if (redis.isSwapping) return ok;
  promote(target, network);
  sync(redis, network);
  return ok;
}

export function sentinelReply(
  sentinel: SentinelProcess,
  [name, verb, groupName, ...args]: string[],
  network: Network,
): Reply {
  if (name === "INFO") {
    return {
      value: info(sentinel, network, {
        sentinel_masters: sentinel.group ? 1 : 0,
        sentinel_tilt: sentinel.tilt ? 1 : 0,
      }),
    };
  }
  if (name === "PUBLISH") return hear(sentinel, groupName!);
  if (["CONFIG", "SETUSER"].includes(verb!))
    return sentinelSettings(sentinel, [name!, verb!, groupName!, ...args]);
  if (verb === "MYID") return { value: sentinel.runId };
  if (verb === "MASTERS") return { value: sentinel.group ? [groupFields(sentinel.group, network)] : [] };
  if (verb === "MONITOR") {
    if (sentinel.group) return { error: "ERR Duplicate master name." };
    sentinel.group = newGroup(groupName!, `${args[0]}:${args[1]}`, { quorum: args[2]! });
    return ok;
  }
  if (!sentinel.group || sentinel.group.name !== groupName)
    return { error: "ERR No such master with that name" };
  if (verb !== "REMOVE") return groupReply(sentinel.group, [verb!, ...args], network);
  sentinel.group = undefined;
  return ok;
}

/** A hello message makes its sender a peer, and its master the group's if its epoch is higher. */
function hear(sentinel: SentinelProcess, hello: string): Reply {
  const [host, port, , , name, masterHost, masterPort, epoch] = hello.split(",");
  const { group } = sentinel;
  if (group && group.name === name) {
    group.peers.add(`${host}:${port}`);
    switchMaster(sentinel, `${masterHost}:${masterPort}`, Number(epoch));
  }
  return { value: 1 };
}

export function switchMaster(sentinel: SentinelProcess, master: Endpoint, epoch: number) {
  const { group } = sentinel;
  if (!group || epoch <= group.epoch) return;
  group.epoch = epoch;
  if (master === group.master) return;
  group.replicas.add(group.master).delete(master);
  Object.assign(group, { master, failoverState: undefined });
  (sentinel.switches ??= []).push(master);
}

function groupReply(group: SentinelGroup, [verb, ...args]: string[], network: Network): Reply {
  switch (verb) {
    case "REPLICAS":
      return { value: [...group.replicas].map((endpoint) => contactFields(endpoint, "slave", network)) };
    case "SENTINELS":
      return { value: [...group.peers].map((endpoint) => contactFields(endpoint, "sentinel", network)) };
    case "SET":
      for (let at = 0; at < args.length; at += 2) group.options[args[at]!] = args[at + 1]!;
      return ok;
    case "RESET":
      group.replicas.clear();
      group.peers.clear();
      group.failoverState = undefined;
      return { value: 1 };
    case "FAILOVER":
      // Valkey can reply OK and then find no replica.
      network.failOver(group);
      return ok;
    default:
      return { error: `ERR unknown subcommand '${verb}'` };
  }
}

function contactFields(endpoint: Endpoint, flags: string, network: Network) {
  const [ip, port] = endpoint.split(":");
  const id = (network.sentinelAt(endpoint) ?? network.redisAt(endpoint))?.runId ?? "";
  const { failedSave, paused, linked } = network.redisAt(endpoint) ?? {};
  const answering = failedSave || paused ? `s_down,${flags}` : flags;
  const shown = network.isUp(endpoint) ? answering : `s_down,${flags},disconnected`;
  return ["ip", ip, "port", port, "runid", id, "flags", shown, "master-link-status", linked ? "ok" : "err"];
}

function groupFields({ name, master, epoch, options, failoverState }: SentinelGroup, network: Network) {
  const { "auth-pass": _password, ...shown } = options;
  return [
    ...contactFields(master, failoverState ? "master,failover_in_progress" : "master", network),
    ...Object.entries({ name, "config-epoch": String(epoch), ...shown }).flat(),
    ...(failoverState ? ["failover-state", failoverState] : []),
  ];
}

function counters({ hasReplicated, appendOnly, data, changes }: RedisProcess) {
  return {
    total_net_repl_input_bytes: hasReplicated ? 100 : 0,
    // Each command in an append-only file counts as a change.
    rdb_changes_since_last_save: appendOnly ? data.size : changes,
    rdb_saves: 0,
    aof_enabled: appendOnly ? 1 : 0,
  };
}

function redisInfo(redis: RedisProcess, network: Network) {
  const [host, port] = redis.upstream?.split(":") ?? [];
  const downSeconds =
    redis.linkLostAt === undefined ? -1 : Math.floor((network.now() - redis.linkLostAt) / 1000);
  const link = redis.linked
    ? { master_link_status: "up" }
    : { master_link_status: "down", master_link_down_since_seconds: downSeconds };
  return info(redis, network, {
    loading: redis.loading ? 1 : 0,
    role: host ? "slave" : "master",
    ...(host && { master_host: host, master_port: port, slave_priority: redis.priority, ...link }),
    connected_slaves: network.replicasOf(redis).length,
    ...Object.fromEntries(
      network
        .replicasOf(redis)
        .map((replica, at) => [
          `slave${at}`,
          `ip=${network.endpointOf(replica).replace(":", ",port=")},state=online`,
        ]),
    ),
    master_failover_state: redis.isSwapping ? "failover-in-progress" : "no-failover",
    master_replid: redis.replid,
    master_replid2: redis.forkedFrom?.replid ?? "0".repeat(40),
    master_repl_offset: redis.offset,
    second_repl_offset: redis.forkedFrom?.offset ?? -1,
    ...counters(redis),
    ...(redis.data.size > 0 && { db0: `keys=${redis.data.size},expires=0` }),
    ...redis.info,
  });
}

function info({ runId, startedAt }: RedisProcess | SentinelProcess, network: Network, fields: object) {
  const all = { run_id: runId, uptime_in_seconds: Math.floor((network.now() - startedAt) / 1000), ...fields };
  return Object.entries(all)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}:${value}\r\n`)
    .join("");
}
