import * as z from "zod";
import { milliseconds } from "../../base/duration.ts";
import { messageOf } from "../../base/errors.ts";
import type { ClusterKey } from "../../model/names.ts";
import { down, isOutage, type Trouble, siteOutageSchema } from "../sites/outage.ts";
import type { Site } from "../sites/site.ts";
import { answers, clustersAt, wake } from "../sites/wake.ts";
import type { SiteRow } from "../state/rows.ts";
import { viewOfSite } from "../state/views.ts";
import type { Sweep } from "./context.ts";
import { isDue } from "./due.ts";
import { endUnreachable } from "./site-page.ts";
import { noteAnswer, noteFailure } from "./site-row.ts";

const installMs = 3_600_000;

/** Since when sweeps have found a site as it is. A site that is well has none. */
export const siteSilenceSchema = z.object({
  site: z.string(),
  state: z.enum(["unreachable", "silent"]),
  since: z.number(),
});
export type Vigil = z.infer<typeof siteSilenceSchema>;

export interface Known {
  row?: SiteRow;
  trouble?: Trouble;
  vigil?: Vigil;
}

/** A site that is heard from, and whose passes succeed, costs one small read at most. */
export async function sweepSite(row: SiteRow, site: Site, known: Known, sweep: Sweep): Promise<void> {
  const { name } = row;
  const now = new Date(sweep.now()).toISOString();
  const isSilent = viewOfSite({ ...row, failing: false }, now).state !== "ok";
  const downSince = known.trouble?.state === "down" ? known.trouble.since : undefined;
  const isDown = downSince !== undefined;
  const standsBy = sweep.standsBy?.(name);
  const seemsWell = ![isSilent, isDown, row.failing, standsBy].includes(true);
  if (seemsWell && (!sweep.probesSites || (await answers(site)))) return allClear(name, known, sweep);

  let clusters: ClusterKey[];
  try {
    clusters = await clustersAt(site, name);
  } catch (error) {
    await noteFailure(row, error, sweep);
    return unreachable(row, error, known, sweep);
  }
  await noteAnswer(row, clusters, sweep);
  if (standsBy) return standBy(name, known, sweep);
  const troubles = sweep.records("trouble", siteOutageSchema);
  if (isDown) await troubles.change(name, (last) => (last?.state === "down" ? undefined : last));
  // With no cluster, a forwarder has nothing to say.
  if (isSilent && clusters.length > 0) await silent(row, sweep);
  else await allClear(name, known, sweep);
  if (isSilent || isDown) await wake(sweep.queue, clusters, "Sweep", downSince);
}

async function unreachable(row: SiteRow, error: unknown, { trouble }: Known, sweep: Sweep): Promise<void> {
  const site = row.name;
  const cause = messageOf(error);
  // A retry is on its way to a site that is known to be down. Were its time put off, it would be dropped as too early.
  // None is on its way yet if the sweep is the first to know, so the next event must not be dropped.
  const found = { ...down(undefined, site, cause, sweep.now()), nextTry: sweep.now() };
  if (isOutage(error))
    await sweep
      .records("trouble", siteOutageSchema)
      .change(site, (last) => (last?.state === "down" ? last : found));
  const noticed = trouble?.state === "down" ? trouble.since : sweep.now();
  const since = await keepVigil({ site, state: "unreachable", since: noticed }, sweep);
  if (isBeingInstalled(row, sweep) || !isDue(since, milliseconds(sweep.config.unreachableAfter), sweep))
    return;
  const message = `Reknit cannot list this site's StatefulClusters, so it heals nothing there: ${cause}`;
  const fault = { code: "SiteUnreachable", message, since: new Date(since).toISOString() };
  await sweep.alerts.set({ kind: "SiteUnreachable", site }, fault);
}

/** A site is added before its chart is installed and its token stored. */
function isBeingInstalled({ addedAt, heardAt }: SiteRow, sweep: Sweep): boolean {
  return heardAt === undefined && addedAt !== undefined && sweep.now() - Date.parse(addedAt) < installMs;
}

async function silent({ name: site, heardAt }: SiteRow, sweep: Sweep): Promise<void> {
  await endUnreachable(site, sweep);
  // Counted from here, since a site that was just added, or is just back, has had no chance to speak.
  const since = await keepVigil({ site, state: "silent", since: sweep.now() }, sweep);
  if (sweep.now() - since < milliseconds(sweep.config.silentAfter)) return;
  const message =
    `Its forwarder ${heardAt ? `was last heard from at ${heardAt}` : "has never been heard from"}. ` +
    "Reknit still heals its clusters, but looks only once a minute. Check the forwarder's pods and their log.";
  const fault = { code: "SiteSilent", message, since: new Date(since).toISOString() };
  await sweep.alerts.set({ kind: "SiteSilent", site }, fault);
}

async function allClear(site: string, { vigil }: Known, sweep: Sweep): Promise<void> {
  await endUnreachable(site, sweep);
  for (const { topic } of sweep.open)
    if (topic.site === site && topic.kind === "SiteSilent") await sweep.alerts.set(topic, undefined);
  if (vigil) await sweep.records("vigil", siteSilenceSchema).change(site, () => undefined);
}

/** Whoever has the Lease raises and resolves the clusters' alerts. Repeated from here, they would never end. */
async function standBy(site: string, known: Known, sweep: Sweep): Promise<void> {
  for (const { topic } of sweep.open) if (topic.site === site && topic.name) await sweep.alerts.disown(topic);
  await sweep.records("trouble", siteOutageSchema).change(site, () => undefined);
  await allClear(site, known, sweep);
}

async function keepVigil(found: Vigil, { records }: Sweep): Promise<number> {
  const kept = await records("vigil", siteSilenceSchema).change(found.site, (last) =>
    last?.state === found.state ? last : found,
  );
  return (kept ?? found).since;
}
