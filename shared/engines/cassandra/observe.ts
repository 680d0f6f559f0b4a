import * as z from "zod";
import { type Answer, valueOf } from "../../engine-kit/answer.ts";
import type { Context } from "../../engine-kit/concern.ts";
import type { Group } from "../../engine-kit/group.ts";
import { isNewlyMade } from "../../engine-kit/newly-made.ts";
import { readNodes } from "../../engine-kit/nodes.ts";
import { probe } from "../../engine-kit/probe.ts";
import { orUnknown, readClaims, readGroup } from "../../engine-kit/read-group.ts";
import { claimsMountedBy, claimStemsOf } from "../../kubernetes/declared.ts";
import { isRunning, withoutOrdinal } from "../../kubernetes/pod-state.ts";
import { askTimeoutMs, type CqlClient, type DialCql } from "./client.ts";
import { type Heartbeat, readHeartbeats, unheardOf } from "./heartbeats.ts";
import { readSeedsAreOwn } from "./seed-lists.ts";
import type { Disk, Peer, Seen, View } from "./snapshot.ts";
import { type CassandraSpec, cqlPort } from "./spec.ts";

const gossipTimeoutMs = 2000;

const localRowSchema = z.object({
  host_id: z.string(),
  broadcast_address: z.string(),
  cluster_name: z.string(),
  partitioner: z.string(),
  data_center: z.string(),
  rack: z.string(),
  release_version: z.string(),
  schema_version: z.string().nullable(),
  bootstrapped: z.string().nullable(),
});

const peerRowSchema = z.object({
  peer: z.string(),
  host_id: z.string().nullable(),
  data_center: z.string().nullable(),
  tokens: z.array(z.string()).nullable(),
});

const selectLocal = `SELECT ${Object.keys(localRowSchema.shape).join(", ")} FROM system.local WHERE key='local'`;
// Every release has system.peers. Only 4.0 and later have peers_v2, which adds nothing needed here.
const selectPeers = `SELECT ${Object.keys(peerRowSchema.shape).join(", ")} FROM system.peers`;

/** A node's whole answer, before it is condensed into a View. */
type Reply = Omit<View, "peers" | "unheard"> & { peers: Peer[]; heartbeats?: Heartbeat[] };

export async function observe(dial: DialCql, context: Context<CassandraSpec>): Promise<Seen> {
  const group = await readGroup(context, context.spec.nodes.selector);
  // The claims are read first. Otherwise a new, empty volume could be credited with its predecessor's answer.
  const disks = await readDisks(context, group);
  const asking = group.pods
    .filter(isRunning)
    .map(async ({ metadata: { name } }) => [name, await ask(dial, context, name)] as const);
  const [replies, nodeFacts] = await Promise.all([Promise.all(asking), readNodes(context, group.pods)]);
  const mayBeNew = replies.every(([, { kind }]) => kind !== "answered") && isNewlyMade(group, disks ?? []);
  const seedsAreOwn = mayBeNew ? await orUnknown(readSeedsAreOwn(context, group)) : undefined;
  return { group, nodeFacts, claims: disks, seedsAreOwn, ...condense(replies) };
}

async function ask(dial: DialCql, context: Context<CassandraSpec>, pod: string): Promise<Answer<Reply>> {
  const { tls, credentials } = context.spec.nodes;
  const dialling = dial(context, { pod, port: cqlPort(context.spec), tls, credentials });
  const answer = await probe(context, () => dialling.then(readTables), askTimeoutMs);
  if (answer.kind !== "answered") return answer;
  // Asked apart, so that a node that refuses this or is slow at it has still answered.
  const heartbeats = valueOf(await probe(context, () => dialling.then(readHeartbeats), gossipTimeoutMs));
  return { ...answer, value: { ...answer.value, heartbeats } };
}

async function readTables(client: CqlClient): Promise<Reply> {
  const [[row], peers] = await Promise.all([client.query(selectLocal), client.query(selectPeers)]);
  const local = localRowSchema.safeParse(row).data;
  if (!local) throw new Error("its row in system.local is missing or incomplete");
  return {
    hostId: local.host_id,
    address: local.broadcast_address,
    clusterName: local.cluster_name,
    partitioner: local.partitioner,
    dataCenter: local.data_center,
    rack: local.rack,
    release: local.release_version,
    schemaVersion: local.schema_version,
    bootstrapped: local.bootstrapped,
    peers: peers.map(readPeer),
  };
}

function readPeer(row: unknown): Peer {
  const { peer, host_id, data_center, tokens } = peerRowSchema.parse(row);
  return { address: peer, hostId: host_id, dataCenter: data_center, hasTokens: Boolean(tokens?.length) };
}

/** Each node has rows for every other, which is too much to store. So each distinct row is kept once. */
function condense(replies: (readonly [string, Answer<Reply>])[]): Pick<Seen, "answers" | "peers"> {
  const peers: Peer[] = [];
  const indexes = new Map<string, number>();
  function indexOf(peer: Peer): number {
    const key = JSON.stringify(peer);
    const index = indexes.get(key) ?? peers.push(peer) - 1;
    indexes.set(key, index);
    return index;
  }

  const own = new Map<string, Heartbeat>();
  for (const [pod, answer] of replies) {
    const node = valueOf(answer);
    const heartbeat = node?.heartbeats?.find(({ address }) => address === node.address);
    if (heartbeat) own.set(pod, heartbeat);
  }

  const answers = replies.map(([pod, answer]): [string, Answer<View>] => {
    if (answer.kind !== "answered") return [pod, answer];
    const { heartbeats, ...view } = answer.value;
    const unheard = heartbeats ? unheardOf(heartbeats, own) : null;
    const diskFull = own.get(pod)?.disk_usage === "FULL" || undefined;
    const gossipStopped = own.get(pod)?.status_with_port?.startsWith("shutdown") || undefined;
    return [
      pod,
      { ...answer, value: { ...view, peers: view.peers.map(indexOf), unheard, diskFull, gossipStopped } },
    ];
  });
  return { answers: Object.fromEntries(answers), peers };
}

/** The claims that the pods mount, and those that a pool has left behind on scaling in. */
async function readDisks(context: Context, group: Group): Promise<Disk[] | undefined> {
  const mounted = new Set(group.pods.flatMap(claimsMountedBy));
  const stems = new Set(group.statefulSets.flatMap(claimStemsOf));
  const own = await readClaims(
    context,
    ({ name }) => mounted.has(name) || stems.has(withoutOrdinal(name) ?? ""),
  );
  return own?.map(({ name, uid, created }) => ({ name, uid, created }));
}
