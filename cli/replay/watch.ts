import * as z from "zod";
import { toDotPath } from "zod/v4/core";
import { BadFile, parseAt, type Place } from "../../shared/base/bad-file.ts";
import { Classifier, type Hint } from "../../shared/forwarder/classifier/classifier.ts";
import { type ClusterEvent, eventSchema, newEvent } from "../../shared/model/event.ts";
import { workloadClassifier } from "./workloads.ts";

const timeSchema = z.string().transform(Date.parse).pipe(z.number()).default(0).catch(0);
const objectSchema = z.looseObject({
  kind: z.string(),
  metadata: z
    .looseObject({
      namespace: z.string().optional(),
      creationTimestamp: timeSchema,
      deletionTimestamp: timeSchema,
      deletionGracePeriodSeconds: z.number().default(0).catch(0),
      managedFields: z
        .array(z.object({ time: timeSchema }))
        .default([])
        .catch([]),
    })
    .prefault({}),
  status: z
    .object({ conditions: z.array(z.object({ lastTransitionTime: timeSchema })) })
    .catch({ conditions: [] }),
});

export interface WatchReader {
  /** The events that the forwarder would send for one change to an object. */
  take(type: unknown, object: unknown, place: Place): ClusterEvent[];
}

export interface WatchOptions {
  site: string;
  /** For a manifest that names none. */
  namespace: string;
  /** Called once for each namespace that has pods before any StatefulCluster. */
  onUndescribed: (namespace: string) => void;
}

/** Passes saved watch events through the forwarder's own classifier. */
export function watchReader({ site, namespace: usual, onUndescribed }: WatchOptions): WatchReader {
  const classifier = new Classifier();
  const byWorkload = workloadClassifier();
  const described = new Set<string>();
  const undescribed = new Set<string>();
  let latest = 0;
  let lastFile: string | undefined;

  function classify(type: unknown, object: { kind: string }, namespace: string): Hint[] {
    if (object.kind === "StatefulCluster") described.add(namespace);
    if (described.has(namespace)) return classifier.classify({ type, object });
    if (object.kind !== "Pod" && object.kind !== "StatefulSet") return [];
    if (!undescribed.has(namespace)) onUndescribed(namespace);
    undescribed.add(namespace);
    return byWorkload(type, object);
  }

  return {
    take(type, given, place) {
      const { kind, metadata, status } = parseAt(place, "the object", objectSchema, given);
      // A watch event has no time of its own, so the newest in any object so far stands for it.
      latest = Math.max(
        place.file === lastFile ? latest : 0,
        metadata.creationTimestamp,
        metadata.deletionTimestamp - metadata.deletionGracePeriodSeconds * 1000,
        ...metadata.managedFields.map(({ time }) => time),
        ...status.conditions.map(({ lastTransitionTime }) => lastTransitionTime),
      );
      lastFile = place.file;
      const namespace = metadata.namespace ?? usual;
      // As in Kubernetes, a null field is an absent one.
      const fields = JSON.parse(JSON.stringify(given, (_, value: unknown) => value ?? undefined)) as {
        metadata?: object;
      };
      const object = { ...fields, kind, metadata: { ...fields.metadata, namespace } };
      try {
        return classify(type, object, namespace).map(({ to, name, data }) =>
          eventSchema.parse(newEvent(to, { site, namespace, name }, data, latest)),
        );
      } catch (error) {
        const [issue] = error instanceof z.ZodError ? error.issues : [];
        if (!issue) throw error;
        throw new BadFile(
          place,
          `the ${kind} has a bad ${toDotPath(issue.path) || "name"}: ${issue.message}`,
        );
      }
    },
  };
}
