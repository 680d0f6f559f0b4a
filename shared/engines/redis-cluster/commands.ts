import * as z from "zod";
import { actionSchema } from "../../model/plan.ts";
import { rangeSchema, slotSchema } from "./slots.ts";

/** Each command is for the process that the plan saw. */
const base = actionSchema.extend({ runId: z.string() });
const otherSchema = z.object({ pod: z.string(), id: z.string(), runId: z.string() });
export type Other = z.infer<typeof otherSchema>;
const addressSchema = z.object({ pod: z.string(), ip: z.string(), port: z.int(), busPort: z.int() });

export const commandSchema = z.discriminatedUnion("verb", [
  base.extend({ verb: z.literal("meet"), peers: z.array(addressSchema) }),
  base.extend({ verb: z.literal("replicate"), master: otherSchema }),
  base.extend({ verb: z.literal("relink"), masterId: z.string() }),
  base.extend({
    verb: z.literal("promote"),
    /** FORCE needs the votes of most masters, and TAKEOVER none. */
    how: z.enum(["FORCE", "TAKEOVER"]),
    masterId: z.string(),
    /** The history that the replica must still be on. */
    replid: z.string(),
    /** It must first show that it reaches one of these. */
    witnesses: z.array(addressSchema).optional(),
    /** Where the master ended. No other container may have started there since. */
    ended: z.object({ pod: z.string(), container: z.string().optional() }).optional(),
  }),
  base.extend({ verb: z.literal("switchover"), master: otherSchema }),
  base.extend({ verb: z.literal("forget"), id: z.string() }),
  base.extend({
    verb: z.literal("assign"),
    slots: z.array(rangeSchema),
    /** For a new cluster's master. Any other takes an epoch above all that it knows. */
    epoch: z.int().optional(),
  }),
  base.extend({ verb: z.literal("reset") }),
  base.extend({ verb: z.literal("finish-migration"), slot: slotSchema, to: otherSchema }),
  base.extend({ verb: z.literal("name-owner"), slot: slotSchema, owner: otherSchema }),
  base.extend({ verb: z.literal("undo-migration"), slot: slotSchema, keys: z.int() }),
]);
export type Command = z.infer<typeof commandSchema>;
export type CommandOf<Verb extends Command["verb"]> = Extract<Command, { verb: Verb }>;
