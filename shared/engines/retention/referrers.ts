// Every way in which an object can name a claim. Only the names are read, so nothing else can reach a snapshot.

import * as z from "zod";
import type { Resource } from "../../kubernetes/resources.ts";

const sourceSchema = z.object({ kind: z.string(), name: z.string() }).nullish();

/** The claim that a claim with this spec is a clone of. */
export const clonedSchema = z
  .object({ dataSource: sourceSchema, dataSourceRef: sourceSchema })
  .nullish()
  .transform((spec) =>
    [spec?.dataSource, spec?.dataSourceRef].flatMap((source) =>
      source?.kind === "PersistentVolumeClaim" ? [source.name] : [],
    ),
  );

const claimTemplateSchema = z.object({ spec: clonedSchema }).transform(({ spec }) => spec);

const volumeSchema = z
  .object({
    persistentVolumeClaim: z.object({ claimName: z.string() }).nullish(),
    ephemeral: z.object({ volumeClaimTemplate: claimTemplateSchema.nullish() }).nullish(),
  })
  .transform(({ persistentVolumeClaim, ephemeral }) => [
    ...(persistentVolumeClaim ? [persistentVolumeClaim.claimName] : []),
    ...(ephemeral?.volumeClaimTemplate ?? []),
  ]);

const workloadSpecSchema = z
  .object({
    template: z.object({ spec: z.object({ volumes: z.array(volumeSchema).nullish() }).nullish() }).nullish(),
    volumeClaimTemplates: z.array(claimTemplateSchema).nullish(),
  })
  .transform(({ template, volumeClaimTemplates }) =>
    [...(template?.spec?.volumes ?? []), ...(volumeClaimTemplates ?? [])].flat(),
  );

const cronJobSpecSchema = z
  .object({ jobTemplate: z.object({ spec: workloadSpecSchema }) })
  .transform(({ jobTemplate }) => jobTemplate.spec);

function workload(apiVersion: string, kind: string, spec: z.ZodType<string[]>): Resource<{ spec: string[] }> {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s`, schema: z.object({ spec }) };
}

/** Each kind that makes pods, with its spec read as the claims that it names. */
export const workloads = [
  workload("batch/v1", "CronJob", cronJobSpecSchema),
  workload("batch/v1", "Job", workloadSpecSchema),
  workload("apps/v1", "Deployment", workloadSpecSchema),
  workload("apps/v1", "ReplicaSet", workloadSpecSchema),
  workload("apps/v1", "DaemonSet", workloadSpecSchema),
  workload("apps/v1", "StatefulSet", workloadSpecSchema),
  workload("v1", "ReplicationController", workloadSpecSchema),
];
