// A container's environment can hold secrets, so a Pod as Reknit reads it has none. An engine that needs a variable
// reads it apart, through this file, and puts in its snapshot only what is safe to store.

import * as z from "zod";
import { metadataSchema } from "../kubernetes/objects.ts";
import { pods } from "../kubernetes/resources.ts";

const sizeSchema = z.object({ cpu: z.coerce.string().optional(), memory: z.coerce.string().optional() });

const containerSchema = z.object({
  name: z.string().optional(),
  /** A variable has no value here if that comes from a ConfigMap or a Secret. */
  env: z.array(z.object({ name: z.string(), value: z.coerce.string().optional() })).nullish(),
  resources: z.object({ limits: sizeSchema.nullish(), requests: sizeSchema.nullish() }).nullish(),
});
export type ContainerSpec = z.infer<typeof containerSchema>;

export const podSpecSchema = z.object({ containers: z.array(containerSchema).default([]) }).prefault({});

/** Give this to `kubernetes.list` in place of `pods`. */
export const podSpecs = { ...pods, schema: z.object({ metadata: metadataSchema, spec: podSpecSchema }) };
