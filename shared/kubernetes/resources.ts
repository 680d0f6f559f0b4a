import * as z from "zod";
import { statusSchema } from "../model/status.ts";
import {
  claimSchema,
  coreEventSchema,
  deploymentSchema,
  metadataSchema,
  nodeSchema,
  podSchema,
  serviceSchema,
  statefulSetSchema,
  volumeSchema,
} from "./objects.ts";

/** A kind of object, and the fields to read of it. Spread one with another schema to read other fields. */
export interface Resource<Item = unknown> {
  apiVersion: string;
  kind: string;
  plural: string;
  schema: z.ZodType<Item>;
}

function resource<Item>(apiVersion: string, kind: string, schema: z.ZodType<Item>): Resource<Item> {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s`, schema };
}

const secretSchema = z.object({
  metadata: metadataSchema,
  data: z.record(z.string(), z.string()).default({}),
});

// The spec is parsed apart, so that a bad one can be reported in its own status.
const statefulClusterSchema = z.object({
  metadata: metadataSchema,
  spec: z.unknown(),
  status: statusSchema.default({}),
});
export type StatefulCluster = z.infer<typeof statefulClusterSchema>;

export const pods = resource("v1", "Pod", podSchema);
export const services = resource("v1", "Service", serviceSchema);
export const claims = resource("v1", "PersistentVolumeClaim", claimSchema);
export const volumes = resource("v1", "PersistentVolume", volumeSchema);
export const nodes = resource("v1", "Node", nodeSchema);
export const coreEvents = resource("v1", "Event", coreEventSchema);
export const secrets = resource("v1", "Secret", secretSchema);
export const statefulSets = resource("apps/v1", "StatefulSet", statefulSetSchema);
export const deployments = resource("apps/v1", "Deployment", deploymentSchema);
export const statefulClusters = resource("reknit.dev/v1alpha1", "StatefulCluster", statefulClusterSchema);

export function pathOf({ apiVersion, plural }: Resource, namespace?: string, name?: string): string {
  const scope = namespace === undefined ? [] : ["namespaces", namespace];
  const parts = [...scope, plural, ...(name === undefined ? [] : [name])];
  // An empty name would address the whole collection, and a delete would then take all of it.
  if (parts.some((part) => /^\.{0,2}$/.test(part)))
    throw new Error(`Refusing to address ${plural} without a name.`);
  return `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion}/${parts.map(encodeURIComponent).join("/")}`;
}
