import * as z from "zod";
import { actionSchema } from "../../model/plan.ts";
import { optimeSchema } from "./snapshot.ts";

/** A server as it was seen. It is read again just before a command, which runs only if it is still the same. */
export const witnessSchema = z.object({
  pod: z.string(),
  process: z.string(),
  state: z.string(),
  /** Its configuration's. */
  version: z.int().optional(),
  /** Given if it must have stored no write since. */
  optime: optimeSchema.optional(),
});
export type Witness = z.infer<typeof witnessSchema>;

/** `on` is the server that gets the command. */
const base = actionSchema.extend({ on: witnessSchema, witnesses: z.array(witnessSchema).default([]) });

const voteSchema = z.object({ votes: z.int(), priority: z.number(), owedPriority: z.number().optional() });
export type Vote = z.infer<typeof voteSchema>;

export const commandSchema = z.discriminatedUnion("verb", [
  base.extend({
    verb: z.literal("initiate"),
    setName: z.string(),
    members: z.array(z.object({ host: z.string(), arbiterOnly: z.boolean() })),
  }),
  base.extend({ verb: z.literal("create-user") }),
  base.extend({ verb: z.literal("add-member"), id: z.int(), host: z.string(), vote: voteSchema }),
  base.extend({ verb: z.literal("remove-member"), id: z.int() }),
  base.extend({ verb: z.literal("rename-member"), id: z.int(), host: z.string() }),
  base.extend({ verb: z.literal("set-vote"), id: z.int(), vote: voteSchema }),
  base.extend({ verb: z.literal("set-write-concern"), w: z.literal(["majority", 1]) }),
  /** `members` are those that stay. */
  base.extend({
    verb: z.literal("force-config"),
    members: z.array(z.object({ id: z.int(), host: z.string() })).min(1),
  }),
  /** It runs `on` the member that takes over. `rivals` are the other pods that could be elected. */
  base.extend({ verb: z.literal("switchover"), from: witnessSchema, rivals: z.array(z.string()) }),
]);
export type Command = z.input<typeof commandSchema>;
