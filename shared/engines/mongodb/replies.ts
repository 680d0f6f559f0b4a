import * as z from "zod";
import type { Config, Optime, State, View } from "./snapshot.ts";

// The servers' replies, cut down to what Reknit reads.

const idSchema = z.object({ $oid: z.string() }).transform(({ $oid }) => $oid);

const oplogPlaceSchema = z
  .object({ ts: z.object({ $timestamp: z.object({ t: z.int(), i: z.int() }) }), t: z.int().default(-1) })
  .transform(({ ts: { $timestamp }, t }): Optime => ({
    term: t,
    seconds: $timestamp.t,
    increment: $timestamp.i,
  }));

export const foundSchema = z.object({ cursor: z.object({ firstBatch: z.array(oplogPlaceSchema) }) });

export const helloSchema = z.object({
  topologyVersion: z.object({ processId: idSchema }),
  isWritablePrimary: z.boolean().default(false),
  secondary: z.boolean().default(false),
  arbiterOnly: z.boolean().default(false),
  setName: z.string().optional(),
  setVersion: z.int().optional(),
  primary: z.string().optional(),
  me: z.string().optional(),
  /** A mongos says "isdbgrid". */
  msg: z.string().optional(),
  configsvr: z.number().optional(),
});
export type Hello = z.infer<typeof helloSchema>;

const states: Record<number, State> = {
  1: "PRIMARY",
  2: "SECONDARY",
  3: "RECOVERING",
  5: "STARTUP2",
  7: "ARBITER",
  8: "DOWN",
  9: "ROLLBACK",
  10: "REMOVED",
};
const stateSchema = z.int().transform((code) => states[code] ?? "UNKNOWN");

export const statusSchema = z
  .object({
    myState: stateSchema,
    term: z.int(),
    tooStale: z.boolean().optional(),
    writeMajorityCount: z.int(),
    optimes: z.object({
      lastCommittedOpTime: oplogPlaceSchema,
      appliedOpTime: oplogPlaceSchema,
      /** Since 8.0, a member acknowledges a write before it has applied it. */
      writtenOpTime: oplogPlaceSchema.optional(),
    }),
    members: z.array(z.object({ _id: z.int(), state: stateSchema, optime: oplogPlaceSchema.optional() })),
  })
  .transform(({ myState: state, term, tooStale, writeMajorityCount, optimes, members }) => {
    const optime = optimes.writtenOpTime ?? optimes.appliedOpTime;
    const behind = (other: Optime = optime): number => Math.max(optime.seconds - other.seconds, 0);
    const view: View = {
      term,
      writeMajority: writeMajorityCount,
      committed: optimes.lastCommittedOpTime,
      commitLagSeconds: behind(optimes.lastCommittedOpTime),
      awaitsFirstCommit: optimes.lastCommittedOpTime.term < optime.term || undefined,
      peers: members.map((peer) => ({ id: peer._id, state: peer.state, lagSeconds: behind(peer.optime) })),
    };
    return { state, optime, tooStale, view };
  });

/** A tag changes in the same step as the vote, and outlives Reknit's own memory. */
export const owedPriorityTag = "reknitPriority";
const prioritySchema = z.coerce.number().optional();

const rawEntrySchema = z.looseObject({
  _id: z.int(),
  host: z.string(),
  votes: z.int(),
  priority: z.number(),
  arbiterOnly: z.boolean(),
  hidden: z.boolean().optional(),
  secondaryDelaySecs: z.number().optional(),
  /** Its name in 4.4. */
  slaveDelay: z.number().optional(),
  tags: z.record(z.string(), z.string()).default({}),
});
export type RawEntry = z.infer<typeof rawEntrySchema>;

/** It keeps the fields that Reknit does not know, since a reconfiguration sends them all back. */
export const rawConfigSchema = z.object({
  config: z.looseObject({
    _id: z.string(),
    version: z.int(),
    term: z.int().optional(),
    members: z.array(rawEntrySchema),
    settings: z.looseObject({ replicaSetId: z.object({ $oid: z.string() }).optional() }),
  }),
});

export const configSchema = rawConfigSchema.transform(({ config }): Config => ({
  name: config._id,
  // A set that was initiated before 3.2 has no id.
  setId: config.settings.replicaSetId?.$oid ?? config._id,
  version: config.version,
  term: config.term === -1 ? undefined : config.term,
  members: config.members.map((entry) => ({
    id: entry._id,
    host: entry.host,
    votes: entry.votes,
    priority: entry.priority,
    arbiter: entry.arbiterOnly || undefined,
    hidden: entry.hidden || undefined,
    delayed: Boolean(entry.secondaryDelaySecs ?? entry.slaveDelay) || undefined,
    owedPriority: prioritySchema.safeParse(entry.tags[owedPriorityTag]).data,
  })),
}));

export const optionsSchema = z.object({
  parsed: z.object({
    replication: z.object({ replSet: z.string(), replSetName: z.string() }).partial().optional(),
    sharding: z.object({ clusterRole: z.unknown().optional() }).optional(),
  }),
});

export const serverStatusSchema = z.object({
  catalogStats: z.object({ collections: z.int(), timeseries: z.int().default(0) }).optional(),
  repl: z.object({ rbid: z.int().optional() }).optional(),
  metrics: z.object({ repl: z.object({ stateTransition: z.object({ lastStateTransition: z.string() }) }) }),
});

export const defaultsSchema = z.object({
  defaultWriteConcern: z.object({ w: z.union([z.number(), z.string()]).optional() }).optional(),
  /** Since 5.0. */
  defaultWriteConcernSource: z.string().optional(),
});

export const operationsSchema = z.object({ fsyncLock: z.boolean().optional() });
