import * as z from "zod";
import type { Reply } from "../../engine-kit/redis/client.ts";
import { refusalInfoSchema, whyWritesFail } from "../../engine-kit/redis/refusals.ts";
import { mapOf, valueOf } from "../../engine-kit/redis/reply.ts";
import type { Range } from "./slots.ts";
import type { OpenSlot, Peer, ServerState } from "./snapshot.ts";

const number = z.coerce.number();
const text = z.string();

const infoSchema = z.object({
  run_id: text,
  uptime_in_seconds: number,
  cluster_enabled: text,
  loading: text,
  aof_enabled: text,
  rdb_changes_since_last_save: number,
  master_replid: text,
  master_replid2: text,
  master_repl_offset: number,
  second_repl_offset: number,
  master_host: text.optional(),
  master_link_status: text.optional(),
  master_last_io_seconds_ago: number.default(0),
  total_net_repl_input_bytes: number.optional(),
  sync_partial_err: number,
  ...refusalInfoSchema.shape,
});
const clusterInfoSchema = z.object({ cluster_state: text, cluster_stats_messages_received: number });

/** INFO has some 200 fields, so only those of the schema are picked out. */
function readerOf<Shape extends z.ZodRawShape>(
  schema: z.ZodObject<Shape>,
): (reply: string) => z.infer<z.ZodObject<Shape>> {
  const line = new RegExp(`^(${Object.keys(schema.shape).join("|")}):(.*)$`, "gm");
  return (reply) =>
    schema.parse(Object.fromEntries(Array.from(reply.matchAll(line), (match) => match.slice(1))));
}
const readInfo = readerOf(infoSchema);
const readClusterInfo = readerOf(clusterInfoSchema);

export const questions = [
  ["INFO"],
  ["CLUSTER", "INFO"],
  ["CLUSTER", "NODES"],
  ["PING"],
  ["CONFIG", "GET", "cluster-node-timeout"],
];

/** A server that refuses CONFIG is taken to have the default. */
const timeoutSchema = z
  .object({ value: z.tuple([text, number]) })
  .transform(({ value }) => value[1])
  .catch(15_000);

/** Null for a server that is not in cluster mode. The keys in its open slots are yet to be counted. */
export function parseServer([
  infoReply,
  clusterReply,
  nodesReply,
  ping,
  timeout,
]: Reply[]): ServerState | null {
  const infoText = text.parse(valueOf(infoReply));
  // A sentinel's INFO has no such field at all.
  if (!/^cluster_enabled:1/m.test(infoText)) return null;
  const info = readInfo(infoText);
  if (info.loading === "1") throw new Error("it is loading its data");
  const cluster = readClusterInfo(text.parse(valueOf(clusterReply)));
  const spaces = Array.from(infoText.matchAll(/^db\d+:keys=(\d+),expires=(\d+)/gm));
  const total = (at: number): number => spaces.reduce((sum, match) => sum + Number(match[at]), 0);
  const hasForked = info.second_repl_offset > 0;
  return {
    runId: info.run_id,
    uptimeSeconds: info.uptime_in_seconds,
    ...parseNodes(text.parse(valueOf(nodesReply))),
    hasHeard: cluster.cluster_stats_messages_received > 0,
    serves: cluster.cluster_state === "ok",
    nodeTimeoutMs: timeoutSchema.parse(timeout),
    keys: total(1),
    lastingKeys: total(1) - total(2),
    changes: info.rdb_changes_since_last_save,
    appendOnly: info.aof_enabled === "1",
    replid: info.master_replid,
    offset: info.master_repl_offset,
    forkedFrom: hasForked ? { replid: info.master_replid2, offset: info.second_repl_offset - 1 } : undefined,
    // Before Redis 7 there is no such count, and only a promotion forks a history.
    hasReplicated: (info.total_net_repl_input_bytes ?? Number(hasForked)) > 0,
    refusedSyncs: info.sync_partial_err,
    upstream:
      info.master_host === undefined
        ? undefined
        : {
            host: info.master_host,
            linked: info.master_link_status === "up",
            silentSeconds: info.master_last_io_seconds_ago,
          },
    // A server in protected mode would also refuse its replicas, which shows by itself.
    refusesWrites: whyWritesFail({
      info,
      ping,
      keys: total(1),
      expiringKeys: total(2),
      isUnderProtectedMode: false,
    }),
  };
}

/** "<id> <ip>:<port>@<bus port>[,<host name>…] <flags> <master> <ping sent> <pong received> <epoch> <link> <slots>…" */
const nodeLine = /^(\w+) (\S*?):(\d+)@(\d+)\S* (\S+) (\S+) \d+ \d+ (\d+) (\w+)(.*)$/gm;

function parseNodes(reply: string): Pick<ServerState, "self" | "peers" | "meeting" | "openSlots"> {
  const lines = Array.from(reply.matchAll(nodeLine), (match) => {
    const [, id = "", ip = "", port, busPort, flags = "", master, epoch, link, slots = ""] = match;
    const peer: Peer = {
      id,
      ip,
      port: Number(port),
      busPort: Number(busPort),
      follows: master === "-" ? undefined : master,
      epoch: Number(epoch),
      slots: Array.from(slots.matchAll(/ (\d+)(?:-(\d+))?/g), ([, first, last]): Range => [
        Number(first),
        Number(last ?? first),
      ]),
      failing: /\b(fail|noaddr)\b/.test(flags) || undefined,
      disconnected: link === "disconnected" || undefined,
      noFailover: flags.includes("nofailover") || undefined,
    };
    return { peer, flags, slots };
  });
  const own = lines.find(({ flags }) => flags.includes("myself"));
  if (!own) throw new Error("its reply to CLUSTER NODES does not list itself");
  const others = lines.filter((line) => line !== own);
  const isMeeting = ({ flags }: typeof own): boolean => flags.includes("handshake");
  const open = Array.from(
    own.slots.matchAll(/\[(\d+)-([<>])-(\w+)\]/g),
    ([, slot, arrow, peer = ""]): OpenSlot => ({
      slot: Number(slot),
      direction: arrow === ">" ? "migrating" : "importing",
      peer,
      keys: 0,
    }),
  );
  return {
    self: own.peer,
    peers: others.filter((line) => !isMeeting(line)).map(({ peer }) => peer),
    meeting: others.filter(isMeeting).map(({ peer }) => peer.ip),
    // Valkey's replicas show their master's open slots too.
    openSlots: own.peer.follows === undefined ? open : [],
  };
}

const mapSchema = z.array(z.unknown()).transform(mapOf);
const gossipSchema = mapSchema.pipe(z.object({ id: text, "replication-offset": number }));
const shardsSchema = z.array(mapSchema.pipe(z.object({ nodes: z.array(gossipSchema) })));

/** The offset that each peer last told this server, from CLUSTER SHARDS. That came with Redis 7. */
export function parseOffsets(reply: Reply | undefined): [id: string, offset: number][] {
  return shardsSchema
    .parse(valueOf(reply))
    .flatMap(({ nodes }) => nodes.map((node): [string, number] => [node.id, node["replication-offset"]]));
}
