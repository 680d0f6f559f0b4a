import * as z from "zod";
import { actionSchema } from "../../model/plan.ts";
import { portSchema } from "../../model/pod-group.ts";
import { memorySchema, processSchema } from "./snapshot.ts";
import { agentSchema, wordSchema } from "./spec.ts";

export const hostSchema = z.ipv4();

const endpointSchema = z.object({ host: hostSchema, port: portSchema });
export type Endpoint = z.infer<typeof endpointSchema>;

/** The cluster knows a server only by this address. */
export function formatAddress({ host, port }: Endpoint): string {
  return `${host}:${port}`;
}

/** `pods` must still be as they were seen when the command runs. */
const baseSchema = actionSchema.extend({ pods: z.array(processSchema.extend({ ip: z.string() })).min(1) });

const placeSchema = endpointSchema.extend({ zone: wordSchema });

/** Parsed again just before a command runs, so that no unchecked value reaches a shell or a statement. */
export const commandSchema = z.discriminatedUnion("verb", [
  baseSchema.extend({
    verb: z.literal("start"),
    agentPort: portSchema,
    clusterName: wordSchema,
    clusterId: z.int().positive(),
    zone: wordSchema,
    rootServers: z.array(endpointSchema).min(1),
    cpu: z.int().positive(),
    memoryGiB: z.int().positive(),
    parameters: agentSchema.shape.parameters,
  }),
  baseSchema.extend({ verb: z.literal("mark-ready"), agentPort: portSchema }),
  baseSchema.extend({ verb: z.literal("set-timeout"), timeoutMs: z.int().positive() }),
  baseSchema.extend({
    verb: z.literal("bootstrap"),
    region: wordSchema.optional(),
    servers: z.array(placeSchema).min(1),
    /** As recorded just before. */
    memory: memorySchema,
  }),
  baseSchema.extend({ verb: z.literal("add-server"), through: z.string(), server: placeSchema }),
  baseSchema.extend({
    verb: z.literal("delete-server"),
    through: z.string(),
    server: placeSchema,
    successors: z.array(endpointSchema).min(1),
  }),
]);
export type Command = z.infer<typeof commandSchema>;
export type CommandOf<Verb extends Command["verb"]> = Extract<Command, { verb: Verb }>;
