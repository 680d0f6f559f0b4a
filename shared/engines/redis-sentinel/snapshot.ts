import * as z from "zod";
import { answerSchema } from "../../engine-kit/answer.ts";
import type { Snapshot } from "../../engine-kit/concern.ts";
import { groupSchema } from "../../engine-kit/group.ts";
import { nodeReadinessSchema, nodesSchema } from "../../engine-kit/nodes.ts";
import { refusalSchema } from "../../engine-kit/redis/refusals.ts";
import { addressSchema } from "./address.ts";
import type { RedisSpec } from "./spec.ts";

/** A place in a replication history. Offsets can be compared only within one history. */
const positionSchema = z.object({ replid: z.string(), offset: z.number() });
export type Position = z.infer<typeof positionSchema>;

const redisStateSchema = z.object({
  runId: z.string(),
  uptimeSeconds: z.int(),
  loading: z.boolean(),
  keys: z.int(),
  /** The replication history that it is on, and how far along. */
  replid: z.string(),
  offset: z.number(),
  /** The history that this one continues, and the first offset that the two do not share. */
  forkedFrom: positionSchema.optional(),
  /** Whether this process has ever received data from a master, which tells a promotion from a restart. */
  hasReplicated: z.boolean().optional(),
  /** At most how many writes this process has applied, its own or a master's. Left out if that is unknown. */
  writes: z.number().optional(),
  /** Changes to the data since the last snapshot. */
  changes: z.number().optional(),
  appendOnly: z.boolean().optional(),
  /** Why it would refuse a write as a master. */
  refusesWrites: refusalSchema.optional(),
  /** Some client waits for its command, as in a BLPOP or during a pause. */
  hasBlockedClients: z.boolean().optional(),
  /** It logs in to its master with a password that the Secret had before. */
  sendsPreviousPassword: z.boolean().optional(),
  /** The setting that makes it overwrite a replica at once, as a master. Left out if it waits first. */
  syncsAtOnce: z.enum(["diskless-off", "short-delay", "max-replicas"]).optional(),
  /** It listens where a port-forward ends, so a refusal there means that it has stopped. */
  onLoopback: z.boolean().optional(),
  attachedReplicas: z.int(),
  /** How far its own FAILOVER command has got. Left out before Redis 6.2, which has none. */
  failover: z.enum(["none", "waiting", "swapping"]).optional(),
  /** An empty host stands for its own IP. */
  announces: addressSchema.optional(),
  /** Left out on a master. */
  upstream: addressSchema
    .extend({
      linked: z.boolean(),
      /** It is linked, but has missed its master's ping. Redis drops such a link only after repl-timeout. */
      silent: z.boolean().optional(),
      /** Left out while linked, and if this process has never been. */
      downSeconds: z.int().optional(),
      promotable: z.boolean(),
      priority: z.int().optional(),
    })
    .optional(),
});
export type RedisState = z.infer<typeof redisStateSchema>;

export const settingsSchema = z.object({
  quorum: z.int(),
  downAfterMs: z.int(),
  failoverTimeoutMs: z.int(),
  parallelSyncs: z.int(),
});
export type Settings = z.infer<typeof settingsSchema>;

/** A server as one sentinel sees it. It is `silent` from the first lost contact, and `down` after down-after. */
const contactSchema = addressSchema.extend({
  health: z.enum(["up", "silent", "down"]),
  /** A peer's sentinel id, or a Redis's run id. */
  id: z.string().optional(),
  /** A replica that last said it was linked to its master. */
  linked: z.boolean().optional(),
});
export type Contact = z.infer<typeof contactSchema>;

const monitoredSchema = z.object({
  master: contactSchema,
  epoch: z.int(),
  failover: z.enum(["electing", "promoting"]).optional(),
  settings: settingsSchema,
  /** It has a notification or reconfiguration script, which no client may set again once it is removed. */
  hasScripts: z.boolean().optional(),
  replicas: z.array(contactSchema),
  peers: z.array(contactSchema),
});
export type Monitored = z.infer<typeof monitoredSchema>;

const sentinelStateSchema = z.object({
  runId: z.string(),
  uptimeSeconds: z.int(),
  tilt: z.boolean(),
  /** It logs in to its peers with a password that the Secret had before. */
  sendsPreviousPassword: z.boolean().optional(),
  /** The id by which its peers know it. */
  id: z.string().optional(),
  /** An empty host stands for its own IP. */
  announces: addressSchema.optional(),
  /** Left out if it has no group of the spec's name. */
  group: monitoredSchema.optional(),
  otherGroups: z.array(addressSchema.extend({ name: z.string() })),
});
export type SentinelState = z.infer<typeof sentinelStateSchema>;

export const seenSchema = z.object({
  // A running pod has no answer only if the pass did not wait for it.
  redis: groupSchema.extend({ answers: z.record(z.string(), answerSchema(redisStateSchema)) }),
  sentinel: groupSchema.extend({ answers: z.record(z.string(), answerSchema(sentinelStateSchema)) }),
  /** Services that each lead to one pod. */
  podServices: z.array(
    z.object({
      name: z.string(),
      clusterIP: z.string().optional(),
      pod: z.string(),
      /** Its load balancer's addresses, and its external IPs. */
      outsideHosts: z.array(z.string()).optional(),
      nodePorts: z.array(z.int()).optional(),
    }),
  ),
  /** What core Events say of finished sentinel pods, by pod name. */
  evictions: z.record(z.string(), z.string()),
  /** IPs that the servers are in contact with, and that belong to pods outside this cluster. */
  foreignIps: z.array(z.string()),
  nodes: nodeReadinessSchema.optional(),
  /** The nodes of its pods. */
  nodeFacts: nodesSchema.optional(),
});
export type Seen = z.infer<typeof seenSchema>;

export const processSchema = z.object({ pod: z.string(), runId: z.string() });
export type Process = z.infer<typeof processSchema>;

/** The cluster's data as it was last seen on a master. It shows later whether the cluster has gone backwards. */
const dataSchema = positionSchema.extend({
  master: processSchema,
  seenAt: z.string(),
  keys: z.int(),
  changes: z.number().optional(),
  /** The histories that this one continues, newest first, each up to where the next took over. */
  ancestors: z.array(positionSchema),
  /** The pods whose data came from this history, and whether each was in sync when it was last seen. */
  replicas: z.array(processSchema.extend({ linked: z.boolean() })),
  /** The master before this one, until it is a replica. It may have run on if Sentinel replaced it with no proof. */
  formerMaster: processSchema
    .extend({
      replid: z.string(),
      mayHaveRunOn: z.boolean(),
      changes: z.number().optional(),
      successorKeys: z.int(),
      wasIdle: z.boolean().optional(),
    })
    .optional(),
  /** Writes were lost, so a pod that has not synced since may still hold them. */
  wentBack: z.boolean().optional(),
});
export type Data = z.infer<typeof dataSchema>;

/** A server that holds writes which the master lacks. It is kept apart until a person decides. */
const keptSchema = processSchema.extend({ holds: z.string(), few: z.boolean() });
export type Kept = z.infer<typeof keptSchema>;

export const memorySchema = z.object({
  formed: z.boolean().optional(),
  /** The last master that was seen or chosen. Its node and container tell whether it can still run. */
  master: processSchema
    .extend({
      ip: z.string().optional(),
      node: z.string().optional(),
      container: z.string().optional(),
      onLoopback: z.boolean().optional(),
      /** Its `forkedFrom` before Reknit promoted it, since Redis remembers only one. */
      forkedFrom: positionSchema.optional(),
      /** It was promoted only so that its StatefulSet would start the pods whose data may be newer. */
      provisional: z.boolean().optional(),
      /** Its process was proven to have ended before any other became the master. */
      ended: z.boolean().optional(),
    })
    .optional(),
  /** The `forkedFrom` of a provisional master that has been replaced, until it has synced. */
  replacedFork: positionSchema.extend({ copy: z.string() }).optional(),
  data: dataSchema.optional(),
  kept: z.array(keptSchema).optional(),
  /** The copies that may be replaced by the master's, as run id and history, until they have been. */
  givenUp: z.array(z.string()).optional(),
  /** For a sentinel that has lost its group when all of its peers have too. */
  settings: settingsSchema.optional(),
  /** A change of master that has begun. `followers` are the run ids whose data is given up for the target's. */
  intent: z
    .object({
      target: processSchema,
      /** The address that the target followed. Left out if it was a master already. */
      followed: z.string().optional(),
      oldMaster: z.string().optional(),
      followers: z.array(z.string()),
      /** The histories that the replicas were on. A replica on any other has followed a later master. */
      histories: z.array(z.string()).optional(),
    })
    .optional(),
  /** A switchover that has begun, by run ids. With no `to`, the writes are only held for a preStop hook's failover. */
  switchover: z
    .object({
      from: z.string(),
      to: z.string().optional(),
      at: z.string(),
      requested: z.boolean().optional(),
      /** The pod was terminating already, so a hook has had its time. */
      afterHook: z.boolean().optional(),
    })
    .optional(),
  failingOverSince: z.string().optional(),
  foreignSeenAt: z.string().optional(),
  // Nothing reads these two. They are in snapshots that 0.1.0 stored.
  masterUnknownSince: z.string().optional(),
  forcedFailoverAt: z.string().optional(),
});
export type Memory = z.infer<typeof memorySchema>;

export type RedisSnapshot = Snapshot<RedisSpec, Seen, Memory>;
