import * as z from "zod";
import type { Metadata } from "../kubernetes/objects.ts";
import type { ClusterRef } from "../model/names.ts";
import { actionSchema, type Target, targetSchema } from "../model/plan.ts";

const writableKindSchema = z.enum(["Pod", "Service", "StatefulSet", "PersistentVolumeClaim"]);
export type WritableKind = z.infer<typeof writableKindSchema>;

const objectActionSchema = actionSchema.extend({ target: targetSchema.extend({ kind: writableKindSchema }) });

/** A null removes the key. */
const changesSchema = z.record(z.string(), z.string().nullable());
const metadataChangeSchema = z.object({
  labels: changesSchema.optional(),
  annotations: changesSchema.optional(),
});

export const objectChangeSchema = z.discriminatedUnion("verb", [
  objectActionSchema.extend({ verb: z.literal("create"), object: z.record(z.string(), z.unknown()) }),
  objectActionSchema.extend({
    verb: z.literal("patch"),
    resourceVersion: z.string(),
    ...metadataChangeSchema.shape,
  }),
  objectActionSchema.extend({
    verb: z.literal("delete"),
    resourceVersion: z.string(),
    propagation: z.enum(["Orphan", "Background"]).optional(),
  }),
]);
export type ObjectChange = z.infer<typeof objectChangeSchema>;

export const rememberSchema = actionSchema.extend({
  verb: z.literal("patch"),
  target: targetSchema.extend({ kind: z.literal("StatefulCluster") }),
  memory: z.unknown(),
});

interface Seen {
  metadata: Metadata;
}

export function targetOf<Kind extends string>(kind: Kind, { metadata }: Seen): Target & { kind: Kind } {
  return { kind, name: metadata.name, uid: metadata.uid };
}

export function createObject(
  kind: WritableKind,
  object: { metadata: { name: string } } & Record<string, unknown>,
  reason: string,
): ObjectChange {
  return { verb: "create", target: { kind, name: object.metadata.name }, reason, object };
}

/** Fails as stale unless the object is still exactly as seen. */
export function patchObject(
  kind: WritableKind,
  seen: Seen,
  change: z.infer<typeof metadataChangeSchema>,
  reason: string,
): ObjectChange {
  return {
    verb: "patch",
    target: targetOf(kind, seen),
    reason,
    resourceVersion: seen.metadata.resourceVersion,
    ...change,
  };
}

/** Fails as stale unless the object is still exactly as seen. */
export function deleteObject(
  kind: WritableKind,
  seen: Seen,
  reason: string,
  propagation?: "Orphan" | "Background",
): ObjectChange {
  return {
    verb: "delete",
    target: targetOf(kind, seen),
    reason,
    resourceVersion: seen.metadata.resourceVersion,
    ...(propagation && { propagation }),
  };
}

/**
 * Replaces the concern's memory, unless the StatefulCluster has changed since the pass read it.
 * Put one before a command that can outlive its sender, to record the intent, and one after, to clear it.
 */
export function remember(
  { name, uid }: ClusterRef,
  memory: unknown,
  reason: string,
): z.infer<typeof rememberSchema> {
  return { verb: "patch", target: { kind: "StatefulCluster", name, uid }, reason, memory };
}
