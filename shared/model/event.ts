import * as z from "zod";
import { jsonIn } from "../base/json.ts";
import { type ClusterKey, clusterKeySchema } from "./names.ts";
import type { ConcernName } from "./plan.ts";

/** Each function has one queue, takes one type of event, and wakes these concerns. */
export const routes = {
  "pod-deleted": { type: "dev.reknit.pod.deleted", concerns: ["membership"] },
  "sentinel-evicted": { type: "dev.reknit.sentinel.evicted", concerns: ["membership"] },
  "statefulset-replaced": {
    type: "dev.reknit.statefulset.replaced",
    concerns: ["membership", "services", "retention"],
  },
  "cluster-changed": {
    type: "dev.reknit.cluster.changed",
    concerns: ["membership", "services", "retention"],
  },
} as const satisfies Record<string, { type: string; concerns: readonly ConcernName[] }>;

export type FunctionName = keyof typeof routes;
export const functionNames = Object.keys(routes) as FunctionName[];

const subjectSchema = z.string().regex(/^[^/]+\/[^/]+$/, "must be <namespace>/<name>");

export const deletedSetSchema = z.object({ name: z.string().max(253), uid: z.string().max(64) });
export type DeletedSet = z.infer<typeof deletedSetSchema>;
export const maxKeptAndDeleted = 16;

export const eventDataSchema = z.object({
  /** One word for what happened, such as Deleted, Evicted, Started, Resync or Recheck. */
  reason: z.string().max(64).optional(),
  object: z
    .object({ kind: z.string().max(64), name: z.string().max(253), uid: z.string().max(64).optional() })
    .optional(),
  /** The last StatefulSets that had the keep annotation when they were deleted, which no read can show. */
  keptAndDeleted: z.array(deletedSetSchema).max(maxKeptAndDeleted).optional(),
  /** How many rechecks in a row led here. */
  hops: z.int().min(0).optional(),
  forwarderVersion: z.string().max(64).optional(),
  /** How soon the forwarder will speak of this cluster again, so that its silence can be told. */
  resyncMs: z.number().min(0).max(86_400_000).optional(),
  /** Further clusters of the site that are due a resync, named as in `subject`. */
  others: z.array(subjectSchema).max(9).optional(),
});
export type EventData = z.infer<typeof eventDataSchema>;

/** A CloudEvent. It is only a hint: it says which cluster to look at, and why. */
export const eventSchema = z
  .object({
    specversion: z.literal("1.0"),
    id: z.string().min(1).max(128),
    type: z.enum(functionNames.map((name) => routes[name].type)),
    source: z.string().regex(/^\/sites\/[^/]+$/, "must be /sites/<site>"),
    subject: subjectSchema,
    time: z.iso.datetime({ offset: true }).optional(),
    data: eventDataSchema.optional(),
  })
  .refine(
    ({ source, subject, data }) =>
      [subject, ...(data?.others ?? [])].every(
        (each) => clusterKeySchema.safeParse(keyOf({ source, subject: each })).success,
      ),
    "source and subject must hold valid Kubernetes names",
  );
export type ClusterEvent = z.infer<typeof eventSchema>;

export function keyOf({ source, subject }: { source: string; subject: string }): ClusterKey {
  const [namespace = "", name = ""] = subject.split("/");
  return { site: source.slice("/sites/".length), namespace, name };
}

export function functionOf({ type }: Pick<ClusterEvent, "type">): FunctionName {
  return functionNames.find((name) => routes[name].type === type) ?? "cluster-changed";
}

export function newEvent(
  to: FunctionName,
  key: ClusterKey,
  data: EventData,
  now: number = Date.now(),
): ClusterEvent {
  return {
    specversion: "1.0",
    id: crypto.randomUUID(),
    type: routes[to].type,
    source: `/sites/${key.site}`,
    subject: `${key.namespace}/${key.name}`,
    time: new Date(now).toISOString(),
    data,
  };
}

/** The event in a message's body, for a reader that needs no reason if there is none. */
export function eventIn(body: string): ClusterEvent | undefined {
  return eventSchema.safeParse(jsonIn(body.trim())).data;
}

/** Reknit sends these after it has lost sight of a cluster, and gives them the time at which it did. */
export const wakeReasons: (string | undefined)[] = ["SiteReturned", "Sweep"];
