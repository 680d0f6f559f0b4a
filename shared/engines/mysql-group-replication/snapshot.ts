import * as z from "zod";
import { answerSchema } from "../../engine-kit/answer.ts";
import type { Snapshot } from "../../engine-kit/concern.ts";
import { groupSchema } from "../../engine-kit/group.ts";
import { nodeReadinessSchema, nodesSchema } from "../../engine-kit/nodes.ts";
import type { MysqlSpec } from "./spec.ts";

export const memberStateSchema = z.enum(["ONLINE", "RECOVERING", "OFFLINE", "ERROR", "UNREACHABLE"]);

/** `endpoint` is the host and SQL port that a server reports to its group. It outlasts a wipe; the UUID does not. */
const peerSchema = z.object({ uuid: z.string(), endpoint: z.string() });
export type Peer = z.infer<typeof peerSchema>;

export const activitySchema = z.enum(["start", "stop", "auto-rejoin", "force", "clone", "fence"]);

const serverSchema = peerSchema.extend({
  /** The UUID and the start time, so it changes with any restart. */
  process: z.string(),
  /** Left out unless the plugin is loaded, and has a group name and a local address. */
  settings: z.object({ groupName: z.string(), localAddress: z.string() }).optional(),
  state: memberStateSchema,
  primary: z.boolean(),
  singlePrimary: z.boolean().optional(),
  /** Its group is changing its primary or its mode, because someone asked. */
  changing: z.boolean().optional(),
  version: z.string().optional(),
  /** Its group_replication_member_weight. */
  weight: z.number().optional(),
  /** A client's connection whose transaction has been open for long. */
  longTransaction: z.int().optional(),
  /** The group as this server sees it, itself included. Empty outside a group. */
  view: z.array(peerSchema.extend({ state: memberStateSchema })),
  /** The first part of the view's id, which changes only when a group is bootstrapped. */
  groupId: z.string().optional(),
  /** A slow command that is still running, whoever sent it. */
  activity: activitySchema.optional(),
  executed: z.string(),
  /** In the relay log, and perhaps not applied yet. */
  received: z.string(),
  purged: z.string(),
  /** Transactions have reached it that have no GTID yet. */
  certifying: z.boolean(),
  /** When the group last agreed on its heartbeat or a write, by its own clock. MySQL 8.0 does not say. */
  lastAgreed: z.string().optional(),
  /** By that clock, the group has agreed on nothing for several heartbeats. */
  heartbeatStopped: z.boolean().optional(),
  /** A client's write has been waiting for its commit, or for a global lock, for some seconds, and nothing else commits. */
  commitsWait: z.boolean().optional(),
  superReadOnly: z.boolean(),
  readOnly: z.boolean().optional(),
  transactionReadOnly: z.boolean().optional(),
  /** max_connections, if clients hold that many. */
  connectionLimit: z.int().optional(),
  /** The connection that holds a global read lock, as FLUSH TABLES WITH READ LOCK takes. */
  readLockHolder: z.int().optional(),
  applierStopped: z.boolean().optional(),
  /** Flow control's threshold, if more transactions than that wait here. */
  backlogOver: z.int().optional(),
  /** A write has just failed for lack of space, or waits for some. */
  diskFull: z.boolean().optional(),
  /** It replicates from a server outside the group, as the primary of a standby cluster does. */
  replicates: z.boolean().optional(),
  bootstrapMode: z.boolean(),
  forcedMembers: z.string(),
  hasRecoveryUser: z.boolean(),
  /** MySQL Shell manages it, as part of an InnoDB Cluster. */
  shellManaged: z.boolean(),
  inClusterSet: z.boolean().optional(),
  applierError: z.string().optional(),
  recoveryError: z.string().optional(),
  /** When its data was last replaced by a clone. */
  clonedAt: z.string().optional(),
  cloneError: z.string().optional(),
  offlineMode: z.enum(["off", "set-by-plugin", "set-by-user"]),
  /** Read only outside a group. */
  hasTables: z.boolean(),
  /** The last replication errors in its log, oldest first. Read only outside a group. */
  loggedErrors: z.array(z.string()),
});
export type Server = z.infer<typeof serverSchema>;

export const seenSchema = z.object({
  group: groupSchema,
  /** The StatefulSets could not be listed, so a member that has no pod may be missing from `group`. */
  statefulSetsUnknown: z.boolean().optional(),
  /** By pod, for each pod that runs. */
  servers: z.record(z.string(), answerSchema(serverSchema)),
  /** Read only while no group has a majority. */
  nodes: nodeReadinessSchema.optional(),
  /** The nodes of its pods. */
  nodeFacts: nodesSchema.optional(),
});
export type Seen = z.infer<typeof seenSchema>;

/** A pod's copy of the data. A wipe changes the UUID, and a clone the time. Both are unknown until the pod answers. */
const copySchema = z.object({
  pod: z.string(),
  uuid: z.string().optional(),
  clonedAt: z.string().optional(),
});
export type Copy = z.infer<typeof copySchema>;

/**
 * A copy whose data may differ from the group's: it took writes of its own, lost a split, or was left behind by a repair.
 * Only its transactions in `agreed` are known to be the group's, even once the group has used the numbers in `extra`.
 */
const forkSchema = copySchema.extend({
  cause: z.enum(["errant", "split", "left-behind"]),
  agreed: z.string(),
  extra: z.string().optional(),
  /** Reknit did not see what the group started with, so the group may have `extra` too. */
  unproven: z.boolean().optional(),
  /** It holds commits that it was not known to hold when a group last served, so it may have joined that group unseen. */
  mayHaveJoined: z.boolean().optional(),
});
export type Fork = z.infer<typeof forkSchema>;

/** Groups that each had a majority. It is `confirmed` once a later pass has ruled out a stale view. */
const splitSchema = z.object({
  sides: z.array(z.array(z.string())),
  copies: z.array(copySchema),
  confirmed: z.boolean(),
});
export type Split = z.infer<typeof splitSchema>;

export const memorySchema = z.object({
  /** The last group that had a majority. */
  formed: z
    .object({
      members: z.array(peerSchema),
      written: z.boolean(),
      inClusterSet: z.boolean().optional(),
      groupId: z.string().optional(),
      /** The absent pods that cannot have joined it since it was seen. */
      shutOut: z.array(z.string()).optional(),
      /** The pods that should have been in it and were not. Any of them may have joined since. */
      outside: z.array(z.string()).optional(),
    })
    .optional(),
  /** By pod, the node on which its server last ran. */
  ranOn: z.record(z.string(), z.string()).optional(),
  /** By UUID, what each server held while it stood outside and no group served. The next group starts from one of these. */
  heldOutside: z.record(z.string(), z.string()).optional(),
  /** The servers were seen before they had ever been a group. Dropped once they are one. */
  firstInstall: z.boolean().optional(),
  /** The transactions that were seen committed. It lags a busy group by some minutes. */
  committed: z.object({ gtids: z.string(), at: z.string() }).optional(),
  /** Committed transactions that a person has just given up, by choosing a side. The next plan reports them. */
  givenUp: z.string().optional(),
  /** A bootstrap or a forced quorum that was sent, and may still be running. */
  intent: z
    .object({
      command: z.enum(["bootstrap", "force-quorum"]),
      pod: z.string(),
      process: z.string(),
      at: z.string(),
      /** They become forks if the command takes effect. */
      leftBehind: z.array(forkSchema),
      /** Committed transactions that are lost if it does. */
      lacks: z.string().optional(),
    })
    .optional(),
  /** A switchover that was begun, from one process to another. */
  switchover: z
    .object({
      from: z.string(),
      to: z.string(),
      at: z.string(),
      requested: z.boolean().optional(),
      /** The transactions that held it up have been ended. */
      interrupted: z.boolean().optional(),
      /** When the target was first seen with the role, and when clients could first reach it. */
      electedAt: z.string().optional(),
      servingAt: z.string().optional(),
    })
    .optional(),
  split: splitSchema.optional(),
  forks: z.array(forkSchema).optional(),
  /** Commands that were sent and have not had their effect yet. */
  attempts: z
    .array(z.object({ repair: z.string(), process: z.string(), count: z.int(), at: z.string() }))
    .optional(),
  /** A group that may hang: a digest of all that would change if it did not, and since when it has not changed. */
  stall: z.object({ signs: z.string(), since: z.string() }).optional(),
  /** The members that were last told to leave a group that has no working majority. */
  stopping: z.object({ pods: z.array(z.string()), at: z.string() }).optional(),
  /** The first attempt of each recent rejoin, however it ended. */
  rejoins: z.array(z.object({ process: z.string(), at: z.string() })).optional(),
});
export type Memory = z.infer<typeof memorySchema>;

export type MysqlSnapshot = Snapshot<MysqlSpec, Seen, Memory>;
