import * as z from "zod";
import { changeEntrySchema, holdSchema, outcomeSchema, triggerSchema } from "../../model/journal.ts";
import { clusterKeySchema } from "../../model/names.ts";
import { actionSchema, concernNameSchema, planSchema } from "../../model/plan.ts";

const momentSchema = clusterKeySchema.extend({ time: z.string() });

const stepActionSchema = actionSchema.extend({
  repair: z.string(),
  risk: z.string().optional(),
  /** `unknown`: it was about to run, and the journal has no outcome for it. */
  result: z.enum([...outcomeSchema.shape.result.options, "held", "unknown"]),
  heldBy: holdSchema.shape.cause.optional(),
  detail: z.string().optional(),
});

/** A step as the API gives it. */
export const stepSchema = z
  .discriminatedUnion("kind", [
    momentSchema.extend({
      kind: z.literal("pass"),
      pass: z.string(),
      concern: concernNameSchema,
      events: z.array(triggerSchema),
      ...planSchema.pick({ state: true, summary: true, ready: true, findings: true, members: true }).shape,
      actions: z.array(stepActionSchema),
    }),
    momentSchema.extend({ kind: z.literal("event"), event: triggerSchema }),
    momentSchema.extend({
      kind: z.literal("healed"),
      afterMs: z.number(),
      lostWrites: z.boolean().optional(),
    }),
    changeEntrySchema.omit({ version: true }),
  ])
  .meta({ id: "Step" });
