import * as z from "zod";
import type { Snapshot } from "../../engine-kit/concern.ts";
import { claimSchema, statefulSetSchema } from "../../kubernetes/objects.ts";
import { deletedSetSchema } from "../../model/event.ts";
import type { RetentionSpec } from "./spec.ts";

const seenClaimSchema = claimSchema.extend({
  /** Who created it, as the API server recorded. Left out if there is no record, as in kubectl's usual output. */
  creator: z.enum(["controller", "other"]).optional(),
  volume: z.string().optional(),
});
export type SeenClaim = z.infer<typeof seenClaimSchema>;

export const seenSchema = z.object({
  /** The selected ones, and any other in the namespace that would use one of these claims. */
  statefulSets: z.array(statefulSetSchema),
  /** The selected ones, and any other that a selected StatefulSet would use or owns. */
  claims: z.array(seenClaimSchema),
  /** Every pod of the namespace, in any phase, that is a selected StatefulSet's or mounts one of these claims. */
  pods: z.array(z.object({ name: z.string(), mounts: z.array(z.string()) })),
  /** Those of these claims that a workload's template mounts, or that anything clones. */
  referred: z.array(z.string()).default([]),
  /** By name, the latest event of each StatefulSet that left one of these claims. */
  lastEvents: z.record(z.string(), z.string()).default({}),
  /** The volumes of the claims that Reknit deleted, by name. One that could not be read is left out. */
  volumes: z.record(z.string(), z.enum(["freed", "retained", "reused"])).default({}),
  /** What the files being diagnosed leave out, or Reknit could not list. These lists are empty, and prove nothing. */
  unread: z.array(z.enum(["claims", "pods", "referrers"])),
  /** StatefulSets that the watch saw deleted with the keep annotation, and that no earlier pass has heard of. */
  keptAndDeleted: z.array(deletedSetSchema).optional(),
  /** What the engine judges holds from. It is asked only when something could be deleted. */
  engine: z.object({ seen: z.unknown(), memory: z.unknown() }).optional(),
});
export type Seen = z.infer<typeof seenSchema>;

export const memorySchema = z.object({
  /** So that claims are still known for orphans after the last StatefulSet with their template has gone. */
  claimTemplates: z.array(z.string()).default([]),
  /** The UIDs of claims that were seen to be a revision's, and that carry no proof of it themselves. */
  adopted: z.array(z.string()).optional(),
  /** The UIDs of a kept revision's claims, until they have the annotation too. */
  toKeep: z.array(z.string()).optional(),
  /** The UIDs of the last such StatefulSets. Events go on naming them after a person has let their claims go. */
  keptAndDeleted: z.array(z.string()).optional(),
  /** Revisions that had been stamped before this memory began, so that what was known of them is lost. */
  forgotten: z.array(z.string()).optional(),
  /** By UID, since when each object has been waiting for its deletion. */
  waitingSince: z.record(z.string(), z.string()).optional(),
  /** About when Reknit last made sure that no waiting claim's StatefulSet had come back. */
  watchedAt: z.string().optional(),
  /** The bytes of each claim that is due, by UID, until it and its volume are seen gone. */
  reclaiming: z.record(z.string(), z.number()).default({}),
  /** The volume of each of those that has one. */
  volumes: z.record(z.string(), z.string()).optional(),
  reclaimedBytes: z.number().default(0),
});
export type Memory = z.infer<typeof memorySchema>;

export type RetentionSnapshot = Snapshot<RetentionSpec, Seen, Memory>;
export type Facts = Pick<RetentionSnapshot, "spec" | "seen" | "memory">;
