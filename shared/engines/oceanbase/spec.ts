import * as z from "zod";
import { durationSchema } from "../../base/duration.ts";
import { dnsLabelSchema, labelKeySchema } from "../../model/names.ts";
import { podGroupSchema, portSchema } from "../../model/pod-group.ts";

// The agent pastes names and parameters into a shell command unescaped, so only what is harmless there gets through.
export const wordSchema = z
  .string()
  .regex(
    /^[A-Za-z0-9][-_A-Za-z0-9]{0,127}$/,
    "must be at most 128 letters, digits, dashes and underscores, starting with a letter or a digit",
  );

const parameterSchema = z.strictObject({
  name: z
    .string()
    .regex(/^[_a-z][_a-z0-9]{0,127}$/, "must be lower-case letters, digits and underscores")
    .describe("A parameter, such as log_disk_size."),
  value: z
    .string()
    .regex(/^[-_.:/%A-Za-z0-9]{1,256}$/, "must be letters, digits and any of - _ . : / %")
    .describe("Its value, as a string."),
});

export const agentSchema = z.strictObject({
  port: portSchema
    .optional()
    .describe("The agent's port. By default, the container port named cable or numbered 19001."),
  clusterName: wordSchema.optional().describe("OceanBase's cluster name. By default, the StatefulCluster's."),
  clusterId: z.int().min(1).max(4_294_901_759).default(1).describe("OceanBase's cluster id."),
  parameters: z.array(parameterSchema).max(100).default([]).describe("Given to each server at each start."),
});

export const oceanbaseSpecSchema = z
  .strictObject({
    servers: podGroupSchema.describe("The pods that run an observer. The port is the SQL port, 2881."),
    serverCount: z
      .int()
      .min(1)
      .max(1000)
      .optional()
      .describe(
        "How many servers there should be. By default the workloads' replicas; for bare pods, at least 3.",
      ),
    zoneLabel: labelKeySchema
      .optional()
      .describe(
        "The pod label that holds the zone. By default the label subset, the variable ZONE_NAME, or a zone for each pod of a lone StatefulSet.",
      ),
    region: wordSchema.optional().describe("The region that a bootstrap gives to every zone."),
    rpcPort: portSchema.default(2882).describe("The port on which servers reach each other."),
    bootstrapTimeout: durationSchema
      .default("1000s")
      .describe(
        "How long a BOOTSTRAP may run, and so how long Reknit sends no other. Less than 10m counts as 10m.",
      ),
    serviceName: dnsLabelSchema.optional().describe("The client Service. By default, svc-<name>."),
    agent: agentSchema.prefault({}).describe("How to start a server, in pods that have the cable agent."),
  })
  .describe("An OceanBase cluster.");
export type OceanbaseSpec = z.infer<typeof oceanbaseSpecSchema>;

export function sqlPortOf({ servers }: OceanbaseSpec): number {
  return servers.port ?? 2881;
}
