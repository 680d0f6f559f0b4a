import * as z from "zod";
import { answerSchema } from "../../engine-kit/answer.ts";
import type { Snapshot } from "../../engine-kit/concern.ts";
import { groupSchema } from "../../engine-kit/group.ts";
import { nodeReadinessSchema, nodesSchema } from "../../engine-kit/nodes.ts";
import { refusalSchema } from "../../engine-kit/redis/refusals.ts";
import { rangeSchema, slotSchema } from "./slots.ts";
import type { RedisClusterSpec } from "./spec.ts";

// Redis calls each server a node. In this engine's code it is a server, and a node is Kubernetes' own.

/** One line of CLUSTER NODES: what a server believes of itself or of another. */
const peerSchema = z.object({
  /** It is kept in nodes.conf, so it outlives a restart only if that file does. */
  id: z.string(),
  /** Empty if another id has answered at its address. */
  ip: z.string(),
  port: z.int(),
  busPort: z.int(),
  /** The id of its master. */
  follows: z.string().optional(),
  /** Of two claims to a slot, the higher epoch wins. */
  epoch: z.number(),
  slots: z.array(rangeSchema),
  /** It has been silent for the node timeout, or has no address. */
  failing: z.boolean().optional(),
  /** The server has no connection to it just now, and drops what it would send. */
  disconnected: z.boolean().optional(),
  /** It has `cluster-replica-no-failover`, so it never stands for election by itself. */
  noFailover: z.boolean().optional(),
});
export type Peer = z.infer<typeof peerSchema>;

const openSlotSchema = z.object({
  slot: slotSchema,
  direction: z.enum(["migrating", "importing"]),
  peer: z.string(),
  /** How many keys this server holds in it. */
  keys: z.int(),
});
export type OpenSlot = z.infer<typeof openSlotSchema>;

const serverSchema = z.object({
  runId: z.string(),
  uptimeSeconds: z.int(),
  self: peerSchema,
  peers: z.array(peerSchema),
  /** The addresses with which a handshake is under way. */
  meeting: z.array(z.string()),
  /** Whether any peer has spoken to this process. */
  hasHeard: z.boolean(),
  /** `cluster_state:ok`. Without it a server refuses writes, but it is no proof of health. */
  serves: z.boolean(),
  nodeTimeoutMs: z.number(),
  openSlots: z.array(openSlotSchema),
  keys: z.int(),
  /** Those with no expiry. The others can go while it restarts. */
  lastingKeys: z.int(),
  /** Changes since its last snapshot. */
  changes: z.number(),
  appendOnly: z.boolean(),
  /** The replication history that it is on, and how far along. */
  replid: z.string(),
  offset: z.number(),
  /** The history that this one continues, and the last offset that the two share. */
  forkedFrom: z.object({ replid: z.string(), offset: z.number() }).optional(),
  /** Whether this process has ever copied from a master, which tells a promotion from a restart. */
  hasReplicated: z.boolean(),
  /** How many replicas asked to go on from a position that it does not have. */
  refusedSyncs: z.int(),
  /** The address that a replica dials. */
  upstream: z.object({ host: z.string(), linked: z.boolean(), silentSeconds: z.int() }).optional(),
  refusesWrites: refusalSchema.optional(),
});
export type ServerState = z.infer<typeof serverSchema>;

export const seenSchema = z.object({
  group: groupSchema,
  /** Null for a server that runs without cluster-enabled. */
  servers: z.record(z.string(), answerSchema(serverSchema.nullable())),
  nodeFacts: nodesSchema.optional(),
  // The rest is read only while the cluster has no slots, or lists an id that does not answer.
  nodes: nodeReadinessSchema.optional(),
  /** The pods for which a StatefulSet's claim exists, whether or not the pod does. */
  podsWithClaims: z.array(z.string()).optional(),
  /** By such an id, the highest replication offset that it is known to have reached. */
  lastOffsets: z.record(z.string(), z.number()).optional(),
});
export type Seen = z.infer<typeof seenSchema>;

/** How an id was last seen. */
const sightingSchema = z.object({
  pod: z.string(),
  node: z.string().optional(),
  container: z.string().optional(),
  runId: z.string(),
  /** Its master's id. Left out for a master. */
  follows: z.string().optional(),
  /** For a master, one of its slots. By it, its shard is found after another server has replaced it. */
  slot: slotSchema.optional(),
  /** The epoch of its claim to that slot. */
  epoch: z.number().optional(),
  /** The history on which it held all of its shard's data. Left out for a replica that did not. */
  inSyncOn: z.string().optional(),
  /** The history of another shard, if that is what this replica held. */
  foreignOn: z.string().optional(),
  hadKeys: z.boolean().optional(),
  hadLastingKeys: z.boolean().optional(),
  appendOnly: z.boolean().optional(),
  /** When this process was first seen as a promoted master. */
  promotedAt: z.string().optional(),
  /** Its count when it was last a replica. */
  refusedSyncs: z.int().optional(),
  /** Set while it is a master that came back without its data: with nothing, or from an old snapshot. */
  lostData: z
    .object({ since: z.string(), tookWrites: z.boolean(), hadSnapshot: z.boolean().optional() })
    .optional(),
});
export type Sighting = z.infer<typeof sightingSchema>;

/** The move of an open slot between two ids. */
const migrationSchema = z.object({
  from: z.string(),
  to: z.string(),
  /** A slot of the target, by which its successor is found. */
  beside: slotSchema.optional(),
  /** Since when no key has left the source, and how many it held then. */
  since: z.string(),
  keys: z.int(),
  /** It stalled before any key was moved, so it is over once its marks have gone. */
  neverBegan: z.boolean().optional(),
});
export type Migration = z.infer<typeof migrationSchema>;

export const memorySchema = z.object({
  servers: z.record(z.string(), sightingSchema).default({}),
  /** By pod, the id with which it last had a place in a shard. Empty for a pod that is owed one. */
  placed: z.record(z.string(), z.string()).optional(),
  /** While a cluster is being formed: each master's slots, by its id. */
  forming: z.record(z.string(), rangeSchema).optional(),
  /** By slot. */
  migrations: z.record(z.string(), migrationSchema).optional(),
  /** The process that the last switchover was to, while it is still a replica. */
  switchoverTo: z.string().optional(),
});
export type Memory = z.infer<typeof memorySchema>;

export type ClusterSnapshot = Snapshot<RedisClusterSpec, Seen, Memory>;
