import * as z from "zod";
import { stepActionSchema } from "../../inspect/timeline/step.ts";
import { changeEntrySchema, onsetSchema } from "../../model/journal.ts";
import { clusterKeySchema } from "../../model/names.ts";
import { findingSchema, lossSchema } from "../../model/plan.ts";

const phaseSchema = z.object({
  from: z.string(),
  to: z.string(),
  state: z.string().describe("Unseen, until Reknit found the fault, and once it can no longer look."),
  ready: z.boolean(),
  writable: z.boolean().optional(),
  endedUnseen: z.literal(true).optional().describe("It ended before `to`, while Reknit could not look."),
});
export type Phase = z.infer<typeof phaseSchema>;

export const incidentSchema = clusterKeySchema
  .extend({
    id: z.string(),
    kind: z.enum(["fault", "switchover"]),
    state: z.string().describe("As Reknit first found it."),
    summary: z.string(),
    startedAt: z.string(),
    noticedAt: z.string().describe("When Reknit first saw it."),
    endedAt: z.string().optional().describe("Left out while it is open."),
    unseenSince: z
      .string()
      .optional()
      .describe("It is open, and Reknit has not seen the cluster since then."),
    durationMs: z.number().describe("So far, if it is open."),
    bound: onsetSchema.shape.bound,
    writesDownMs: z.number().optional().describe("Left out if no pass checked whether a client can write."),
    causes: z.array(z.object({ time: z.string(), message: z.string() })).describe("What Kubernetes showed."),
    findings: z.array(findingSchema).describe("The first of each code and target."),
    phases: z.array(phaseSchema),
    actions: z.array(stepActionSchema.extend({ time: z.string(), count: z.int() })),
    requests: z
      .array(
        changeEntrySchema.pick({ time: true, change: true, plan: true, error: true }).extend({
          by: z.string().optional().describe("Left out if the journal does not say who."),
          message: z.string(),
        }),
      )
      .describe("What people approved, or asked for. One with an error was not carried out."),
    losses: z.array(lossSchema),
    kept: z.array(z.string()).describe("What Reknit did to keep data from being discarded."),
    partial: z
      .boolean()
      .describe("Some of its passes are left out, since they have expired or are too many."),
  })
  .meta({ id: "Incident" });
export type Incident = z.infer<typeof incidentSchema>;
