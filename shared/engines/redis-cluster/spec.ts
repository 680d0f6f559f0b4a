import * as z from "zod";
import { podGroupSchema } from "../../model/pod-group.ts";

export const redisClusterSpecSchema = z
  .strictObject({
    nodes: podGroupSchema.describe("Every pod of the cluster, masters and replicas. The usual port is 6379."),
    shards: z
      .int()
      .min(1)
      .max(500)
      .optional()
      .describe(
        "How many masters a new cluster gets. The default is half of the pods, and at least three. Reknit does not reshard.",
      ),
  })
  .describe("A Redis or Valkey cluster, whose masters share the hash slots.");
export type RedisClusterSpec = z.infer<typeof redisClusterSpecSchema>;

export function portOf({ nodes }: RedisClusterSpec): number {
  return nodes.port ?? 6379;
}
