import * as z from "zod";

export const dnsLabelSchema = z
  .string()
  .max(63)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, "must be lower-case letters, digits and dashes");

export const objectNameSchema = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$/, "must be a Kubernetes object name");

export const labelKeySchema = z
  .string()
  .max(317)
  .regex(
    /^([a-z0-9]([-.a-z0-9]*[a-z0-9])?\/)?[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$/,
    "must be a label key",
  );

export const labelValueSchema = z
  .string()
  .max(63)
  .regex(/^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$/, "must be a label value");

export const clusterKeySchema = z.object({
  site: dnsLabelSchema,
  namespace: dnsLabelSchema,
  name: objectNameSchema,
});
export type ClusterKey = z.infer<typeof clusterKeySchema>;

export function formatKey({ site, namespace, name }: ClusterKey): string {
  return `${site}/${namespace}/${name}`;
}

export const clusterRefSchema = z.object({ namespace: z.string(), name: z.string(), uid: z.string() });
export type ClusterRef = z.infer<typeof clusterRefSchema>;
