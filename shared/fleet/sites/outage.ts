import * as z from "zod";
import { KubernetesError } from "../../base/errors.ts";
import type { Records, RecordStore } from "../records.ts";

/** A site that is down or slow. Every function reads this, so only the first pays to find out. A healthy site has none. */
const siteOutageSchema = z.discriminatedUnion("state", [
  z.object({
    state: z.literal("down"),
    site: z.string(),
    since: z.number(),
    cause: z.string(),
    /** No function calls the site before this. */
    nextTry: z.number(),
    /** The id of the task that is trying it now. */
    trier: z.string().optional(),
  }),
  z.object({
    state: z.literal("slow"),
    site: z.string(),
    /** The slots in use: by the id of each running task, when it will surely be over. The name is a stored key. */
    turns: z.record(z.string(), z.number()),
  }),
]);
export type SiteOutage = z.infer<typeof siteOutageSchema>;

/** Since when sweeps have had no answer from a site's API server, or no event from its forwarder. It times the alert. */
const siteSilenceSchema = z.object({
  site: z.string(),
  state: z.enum(["unreachable", "silent"]),
  since: z.number(),
});
export type SiteSilence = z.infer<typeof siteSilenceSchema>;

export const siteOutages = (records: RecordStore): Records<SiteOutage> =>
  records("trouble", siteOutageSchema);
export const siteSilences = (records: RecordStore): Records<SiteSilence> =>
  records("vigil", siteSilenceSchema);

/** Whether every cluster of the site would meet this error. A 403, a 429 or a 500 may be about one object. */
export function isOutage(error: unknown): boolean {
  if (error instanceof KubernetesError) return [401, 502, 503, 504].includes(error.status);
  return !(error instanceof z.ZodError);
}

/** The wait for the next try grows with the outage, from 1 s to 15 s, so a long one uses few invocations. */
export function down(last: SiteOutage | undefined, site: string, cause: string, now: number): SiteOutage {
  const since = last?.state === "down" ? last.since : now;
  const waitMs = Math.min(Math.max((now - since) / 4, 1000), 15_000);
  return { state: "down", site, since, cause, nextTry: now + Math.round(waitMs) };
}
