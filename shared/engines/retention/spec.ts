import * as z from "zod";
import { durationSchema } from "../../base/duration.ts";
import { selectorSchema } from "../../model/selector.ts";

export const retentionSpecSchema = z
  .strictObject({
    selector: selectorSchema.describe("Matches the StatefulSets and their claims."),
    revisionHistoryLimit: z
      .int()
      .min(0)
      .max(1000)
      .default(3)
      .describe("How many retired revisions to keep whole."),
    deleteVolumes: z.boolean().default(false).describe("Also delete claims whose StatefulSet is gone."),
    gracePeriod: durationSchema
      .default("1h")
      .describe("How long a retired StatefulSet, and then its claims, wait before deletion."),
  })
  .describe("Cleans up after StatefulSets that are replaced blue-green.");
export type RetentionSpec = z.infer<typeof retentionSpecSchema>;
