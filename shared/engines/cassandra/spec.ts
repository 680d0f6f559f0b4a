import * as z from "zod";
import { durationSchema } from "../../base/duration.ts";
import { dnsLabelSchema, labelKeySchema } from "../../model/names.ts";
import { podGroupSchema } from "../../model/pod-group.ts";

const seedsSchema = z.strictObject({
  perPool: z.int().min(1).max(10).default(1).describe("How many of each pool's lowest ordinals are seeds."),
  label: labelKeySchema
    .optional()
    .describe(
      `The label that is "true" on a seed. By default it is cass-operator's or Navigator's on their pods, and otherwise reknit.dev/seed.`,
    ),
  labelling: z
    .enum(["always", "rescue", "never"])
    .optional()
    .describe(
      "always: keep every pool's seeds labelled. rescue: label only when no pod is a seed. The default is rescue under cass-operator or Navigator, and otherwise always.",
    ),
});

const serviceNamesSchema = z.array(dnsLabelSchema).max(50).default([]);

const loadBalancedSchema = z.strictObject({
  remove: serviceNamesSchema.describe("Delete these, once the headless nodes Service is in place."),
  keep: serviceNamesSchema.describe("Neither delete nor report these."),
});

export const cassandraSpecSchema = z
  .strictObject({
    nodes: podGroupSchema.describe("The Cassandra pods of every pool. A pool is a StatefulSet."),
    seeds: seedsSchema.prefault({}).describe("Which pods the seeds Service leads to."),
    loadBalancedServices: loadBalancedSchema
      .prefault({})
      .describe("What to do with Services that load-balance CQL, by name. Any other is only reported."),
    confirmAfter: durationSchema
      .default("30s")
      .describe("How long nodes may disagree before it counts as a fault, since gossip takes time."),
  })
  .describe("Apache Cassandra: headless Services, seed labels and a check of the ring.");
export type CassandraSpec = z.infer<typeof cassandraSpecSchema>;

export function cqlPort({ nodes }: CassandraSpec): number {
  return nodes.port ?? 9042;
}
