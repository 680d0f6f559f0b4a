import * as z from "zod";
import { durationSchema, minutes } from "../base/duration.ts";

/** How many losses a status keeps. */
export const mostLosses = 20;

/** The part of a spec that says whether Reknit may act. */
export const policySchema = z.strictObject({
  mode: z
    .enum(["observe", "approve", "heal"])
    .default("observe")
    .describe("observe: report only. approve: wait for a yes to each plan. heal: repair at once."),
  paused: z.boolean().default(false).describe("Keep reporting, but change nothing."),
  actAfter: durationSchema
    .default("0s")
    .describe("How long a fault must stand first, to let an operator try."),
  approvedPlan: z
    .string()
    .max(64)
    .optional()
    .describe("The id of the one waiting plan that may run. It is used once."),
  acknowledgedLosses: z
    .array(z.string().max(64))
    .max(mostLosses)
    .optional()
    .describe("The ids of the losses in the status that a person has read."),
});
export type Policy = z.infer<typeof policySchema>;

/** A repair that has succeeded this often on one process, in this time, is being undone. */
export const breaker = { repairs: 3, windowMs: minutes(10) };
