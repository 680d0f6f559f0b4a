import * as z from "zod";
import { KubernetesError } from "../../base/errors.ts";

/** A site that is well has no record. Every function reads the same one, so only the first pays to find out. */
export const siteOutageSchema = z.discriminatedUnion("state", [
  z.object({
    state: z.literal("down"),
    site: z.string(),
    since: z.number(),
    cause: z.string(),
    /** No function calls the site before this. */
    nextTry: z.number(),
    trier: z.string().optional(),
  }),
  z.object({
    state: z.literal("slow"),
    site: z.string(),
    /** When each running turn is surely over. */
    turns: z.record(z.string(), z.number()),
  }),
]);
export type Trouble = z.infer<typeof siteOutageSchema>;

/** Whether every cluster of the site would meet this error. A 403, a 429 or a 500 may be about one object. */
export function isOutage(error: unknown): boolean {
  if (error instanceof KubernetesError) return [401, 502, 503, 504].includes(error.status);
  return !(error instanceof z.ZodError);
}

/** A blip is tried again within a second, and a long outage holds one invocation every so often. */
export function down(last: Trouble | undefined, site: string, cause: string, now: number): Trouble {
  const since = last?.state === "down" ? last.since : now;
  const waitMs = Math.min(Math.max((now - since) / 4, 1000), 15_000);
  return { state: "down", site, since, cause, nextTry: now + Math.round(waitMs) };
}
