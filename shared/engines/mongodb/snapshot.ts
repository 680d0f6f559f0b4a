import * as z from "zod";
import { answerSchema } from "../../engine-kit/answer.ts";
import type { Snapshot } from "../../engine-kit/concern.ts";
import { groupSchema } from "../../engine-kit/group.ts";
import { nodesSchema } from "../../engine-kit/nodes.ts";
import { metadataSchema } from "../../kubernetes/objects.ts";
import type { MongodbSpec } from "./spec.ts";

/**
 * MongoDB's own words for a member, and a few more. BLANK: it has no configuration. DOWN: its peer cannot reach it.
 * ELECTED: it calls itself the primary, and takes no writes until it has caught up.
 */
const stateSchema = z.enum([
  "PRIMARY",
  "SECONDARY",
  "ARBITER",
  "STARTUP2",
  "RECOVERING",
  "ROLLBACK",
  "REMOVED",
  "UNKNOWN",
  "ELECTED",
  "BLANK",
  "DOWN",
  "STANDALONE",
  "SHARDED",
]);
export type State = z.infer<typeof stateSchema>;

/** A place in the oplog. */
export const optimeSchema = z.object({ term: z.int(), seconds: z.int(), increment: z.int() });
export type Optime = z.infer<typeof optimeSchema>;

/** One member's line in the configuration. */
const entrySchema = z.object({
  id: z.int(),
  host: z.string(),
  votes: z.int(),
  priority: z.number(),
  arbiter: z.boolean().optional(),
  hidden: z.boolean().optional(),
  delayed: z.boolean().optional(),
  /** The priority that Reknit is to give it once it has caught up and votes. It is kept in one of the member's tags. */
  owedPriority: z.number().optional(),
});
export type Entry = z.infer<typeof entrySchema>;

const configSchema = z.object({
  name: z.string(),
  /** Each initiation makes a new one. */
  setId: z.string(),
  version: z.int(),
  /** A forced configuration has none. */
  term: z.int().optional(),
  members: z.array(entrySchema),
});
export type Config = z.infer<typeof configSchema>;

/** The set as one member sees it. */
const viewSchema = z.object({
  term: z.int(),
  /** How many members must store a majority write. It leaves out those whose vote does not count yet. */
  writeMajority: z.int(),
  /** The last write that it knows a majority to have. */
  committed: optimeSchema.optional(),
  /** How far the last majority write is behind this member's last write. */
  commitLagSeconds: z.int(),
  /** No majority has yet stored a write of the term in which this member last wrote. */
  awaitsFirstCommit: z.boolean().optional(),
  peers: z.array(z.object({ id: z.int(), state: stateSchema, lagSeconds: z.int() })),
});
export type View = z.infer<typeof viewSchema>;

const serverSchema = z.object({
  process: z.string(),
  state: stateSchema,
  /** The host by which it has found itself in its configuration. */
  me: z.string().optional(),
  setName: z.string().optional(),
  /** Left out if it has none, or does not show it because nobody can log in there yet. */
  config: configSchema.optional(),
  view: viewSchema.optional(),
  /** Its last write. */
  optime: optimeSchema.optional(),
  /** Whether a blank server has collections, as one does that used to run alone. Left out if it does not tell. */
  hasData: z.boolean().optional(),
  tooStale: z.boolean().optional(),
  /** The id of the rollback that this process has just been through. */
  rollback: z.int().optional(),
  /** It is a primary under fsyncLock. */
  locked: z.boolean().optional(),
  /** It is a primary, and by default acknowledges a write that only it has. */
  acknowledgesAlone: z.boolean().optional(),
  /** Its set has an arbiter, and nobody has chosen a default write concern. */
  hasImplicitDefault: z.boolean().optional(),
});
export type Server = z.infer<typeof serverSchema>;

export const seenSchema = z.object({
  group: groupSchema,
  servers: z.record(z.string(), answerSchema(serverSchema)),
  /** For each REMOVED member, whether the primary's oplog has its last write. Left out if that could not be read. */
  inHistory: z.record(z.string(), z.boolean()).default({}),
  /** Whether a new primary's oplog shows that it lacks the remembered majority write. Left out if that could not be read. */
  lacksCommit: z.boolean().optional(),
  /** The members' claims, those of pods that were scaled away too. Left out if they could not be read. */
  claims: z.array(metadataSchema).optional(),
  nodeFacts: nodesSchema.optional(),
});
export type Seen = z.infer<typeof seenSchema>;

export const memorySchema = z.object({
  /** The set that these pods were last seen to be. */
  setId: z.string().optional(),
  /** A digest of the selector that found it. */
  selector: z.string().optional(),
  /** The pods that had its last writes. Left out if it had a member outside them. */
  pods: z.array(z.string()).optional(),
  /** A recent majority write, the process that made it, and whether the set was whole then. */
  commit: z.object({ optime: optimeSchema, primary: z.string(), whole: z.boolean() }).optional(),
  /** Reknit has initiated the set and has yet to log in to it, so the first user is Reknit's to create. */
  initiated: z.boolean().optional(),
  /** The process whose volume a person has agreed to give up, until it has ended. */
  emptying: z.string().optional(),
  /** The process that the last switchover was to, until it is the primary. */
  switchoverTo: z.string().optional(),
});
export type Memory = z.infer<typeof memorySchema>;

export type MongodbSnapshot = Snapshot<MongodbSpec, Seen, Memory>;
