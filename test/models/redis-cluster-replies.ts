import type { Reply } from "../../shared/engine-kit/redis/client.ts";
import {
  blockOf,
  blocks,
  blockStarts,
  type Bus,
  type ClusterServer,
  follow,
  isSuspected,
  owns,
  pingAll,
  promote,
  replicate,
  serves,
  shakeHands,
  winsVote,
} from "./redis-cluster.ts";

const ok = { value: "OK" };
const refuse = (why: string) => ({ error: `ERR ${why}` });
const keysOfSlot0 = ({ data }: ClusterServer) => [...data].filter((key) => blockOf(key) === 0);

function info(server: ClusterServer, bus: Bus) {
  const { forkedFrom, upstream, data } = server;
  const link = `master_link_status:${server.source ? "up" : "down"}`;
  const silence = server.source ? Math.floor((bus.now() - server.heardMasterAt!) / 1000) : -1;
  return [
    `run_id:${server.runId}`,
    `uptime_in_seconds:${Math.floor((bus.now() - server.startedAt) / 1000)}`,
    `loading:0\r\naof_enabled:${Number(server.appendOnly)}`,
    `rdb_changes_since_last_save:${server.changes}`,
    `total_net_repl_input_bytes:${Number(server.hasReplicated ?? 0)}`,
    `sync_partial_err:${server.refusedSyncs}`,
    ...(upstream === undefined
      ? []
      : [`master_host:${upstream}`, link, `master_last_io_seconds_ago:${silence}`]),
    `master_replid:${server.replid}\r\nmaster_replid2:${forkedFrom?.replid ?? 0}`,
    `master_repl_offset:${server.offset}\r\nsecond_repl_offset:${forkedFrom ? forkedFrom.offset + 1 : -1}`,
    "cluster_enabled:1",
    ...(data.size > 0 ? [`db0:keys=${data.size},expires=${bus.keysExpire ? data.size : 0},avg_ttl=0`] : []),
  ].join("\r\n");
}

function nodes(server: ClusterServer, now: number) {
  function slotsOf(id: string) {
    const ranges = blocks
      .filter((block) => server.owners[block] === id)
      .map((block) => ` ${blockStarts[block]}-${(blockStarts[block + 1] ?? 16_384) - 1}`);
    return ranges
      .join("")
      .replaceAll(/-(\d+) (\d+)(?=-)/g, (all, end, next) => (Number(end) + 1 === Number(next) ? "" : all));
  }
  const line = (
    id: string,
    ip: string,
    flags: string,
    { follows, epoch, disconnected }: { follows?: string; epoch: number; disconnected?: boolean },
  ) =>
    `${id} ${ip}:${ip ? "6379@16379" : "0@0"} ${follows ? "slave" : "master"}${flags} ${follows ?? "-"} 0 0 ${epoch} ${disconnected ? "dis" : ""}connected${slotsOf(id)}`;
  const open = `${server.migrating ? ` [0->-${server.migrating}]` : ""}${server.importing ? ` [0-<-${server.importing}]` : ""}`;
  return [
    `${line(server.id, server.ownIp || server.ip, ",myself", server)}${open}`,
    ...Array.from(server.peers, ([id, belief]) => {
      const failure = isSuspected(belief, now) ? `,fail${belief.failed ? "" : "?"}` : "";
      return line(id, belief.ip, belief.ip ? failure : `${failure},noaddr`, belief);
    }),
    ...Array.from(server.meeting.keys(), (ip) => `0 ${ip}:6379@16379 handshake - 0 0 0 disconnected`),
  ].join("\n");
}

export function clusterReply(server: ClusterServer, [name, ...words]: string[], bus: Bus): Reply {
  if (name === "INFO") return { value: info(server, bus) };
  if (name === "PING") return { value: "PONG" };
  if (name === "CONFIG") return { value: [words[1], "15000"] };
  if (name === "CLUSTER") return cluster(server, words, bus);
  if (name === "FLUSHALL") {
    server.data.clear();
    return ok;
  }
  const target = bus.at(server, words[0]!);
  if (!target?.importing) return { error: "IOERR error or timeout connecting to the client" };
  for (const key of words.slice(words.indexOf("KEYS") + 1)) {
    target.data.add(key);
    server.data.delete(key);
  }
  for (const each of [server, target]) each.offset += 100;
  for (const each of bus.all()) replicate(each, bus);
  return ok;
}

function cluster(server: ClusterServer, [verb, ...words]: string[], bus: Bus): Reply {
  const [first = ""] = words;
  switch (verb) {
    case "INFO":
      return {
        value: `cluster_state:${serves(server, bus.now()) ? "ok" : "fail"}\r\ncluster_stats_messages_received:${Number(server.hasHeard ?? 0)}`,
      };
    case "NODES":
      return { value: nodes(server, bus.now()) };
    case "SHARDS":
      return {
        value: Array.from(server.peers, ([id, { offset }]) => [
          "nodes",
          [["id", id, "replication-offset", offset]],
        ]),
      };
    case "COUNTKEYSINSLOT":
      return { value: keysOfSlot0(server).length };
    case "GETKEYSINSLOT":
      return { value: keysOfSlot0(server) };
    case "MEET":
      server.meeting.set(first, bus.now());
      shakeHands(server, bus);
      return ok;
    case "REPLICATE":
      if (!server.peers.has(first)) return refuse(`Unknown node ${first}`);
      if (server.peers.get(first)!.follows) return refuse("I can only replicate a master, not a replica.");
      if (!server.follows && (owns(server) || server.data.size > 0))
        return refuse("To set a master the node must be empty and without assigned slots.");
      follow(server, first);
      return ok;
    case "FAILOVER":
      return failOver(server, first, bus);
    default:
      return changeTable(server, [verb!, ...words], bus);
  }
}

function changeTable(server: ClusterServer, [verb, ...words]: string[], bus: Bus): Reply {
  const [first = ""] = words;
  switch (verb) {
    case "FORGET":
      if (server.follows === first) return refuse("Can't forget my master!");
      if (!server.peers.delete(first)) return refuse(`Unknown node ${first}`);
      server.owners = server.owners.map((id) => (id === first ? undefined : id));
      server.banned.set(first, bus.now() + 60_000);
      if (server.migrating === first) server.migrating = undefined;
      if (server.importing === first) server.importing = undefined;
      return ok;
    case "ADDSLOTS": {
      const slots = new Set(words);
      const added = blocks.filter((block) => slots.has(String(blockStarts[block])));
      if (added.some((block) => server.owners[block])) return refuse("Slot is already busy");
      for (const block of added) server.owners[block] = server.id;
      return ok;
    }
    case "SET-CONFIG-EPOCH":
      if (server.peers.size > 0 || server.epoch > 0) return refuse("Node config epoch is already non-zero");
      server.epoch = server.currentEpoch = Number(first);
      return ok;
    case "BUMPEPOCH":
      server.epoch = ++server.currentEpoch;
      return ok;
    case "RESET":
      if (!server.follows && server.data.size > 0)
        return refuse("CLUSTER RESET can't be called with master nodes containing keys");
      Object.assign(server, {
        id: bus.newId(),
        follows: undefined,
        upstream: undefined,
        source: undefined,
        epoch: 0,
        data: new Set(),
      });
      Object.assign(server, { peers: new Map(), owners: blocks.map(() => undefined) });
      return ok;
    default:
      return setSlot(server, words, bus);
  }
}

/** It answers OK whether or not the vote is won. */
function failOver(server: ClusterServer, how: string, bus: Bus): Reply {
  if (!server.follows) return refuse("You should send CLUSTER FAILOVER to a replica");
  if (!how) {
    const master = bus.at(server, server.upstream!);
    replicate(server, bus);
    if (master?.id !== server.follows || master.replid !== server.replid) return ok;
    if (master.peers.get(server.id)?.follows !== master.id) return ok;
  }
  if (how === "TAKEOVER" || winsVote(server, bus)) promote(server, how || "switchover", bus);
  return ok;
}

function setSlot(server: ClusterServer, [, how, id]: string[], bus: Bus): Reply {
  if (server.follows) return refuse("Please use SETSLOT only with masters.");
  const isOwner = server.owners[0] === server.id;
  if (id && id !== server.id && !server.peers.has(id)) return refuse(`I don't know about node ${id}`);
  if (how === "MIGRATING" && !isOwner) return refuse("I'm not the owner of hash slot 0");
  if (how === "IMPORTING" && isOwner) return refuse("I'm already the owner of hash slot 0");
  if (how === "NODE") return nameOwner(server, id!, bus);
  server.migrating = how === "MIGRATING" ? id : undefined;
  server.importing = how === "IMPORTING" ? id : undefined;
  pingAll(server, bus);
  return ok;
}

function nameOwner(server: ClusterServer, id: string, bus: Bus): Reply {
  if (server.owners[0] === server.id && id !== server.id && keysOfSlot0(server).length > 0)
    return refuse("Can't assign hashslot 0 to a different node while I still hold keys for this hash slot.");
  server.owners[0] = id;
  server.migrating = undefined;
  if (server.importing && id === server.id)
    Object.assign(server, { importing: undefined, epoch: ++server.currentEpoch });
  pingAll(server, bus);
  return ok;
}
