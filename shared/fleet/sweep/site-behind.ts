import * as z from "zod";
import { listNames } from "../../base/list-names.ts";
import { pageAfterMs } from "../../model/plan.ts";
import type { ClusterRow } from "../state/rows.ts";
import { isDue, resolveAlerts, type Sweep } from "./context.ts";

const clustersNamed = 5;

/** By site, since when each sweep has had to wake a stale cluster there. */
const wakingSchema = z.object({ since: z.record(z.string(), z.number()) });

/**
 * Pages for a site whose stale clusters get no pass although the sweep wakes them, since a fault there would go unseen.
 * The time counts from when the sweep first woke one, because every row is stale after Reknit or the site has been down.
 */
export async function pageIfBehind(stale: ClusterRow[], unseen: Set<string>, sweep: Sweep): Promise<void> {
  const sites = new Set(stale.map(({ site }) => site));
  const waking = await sweep.records("sweep", wakingSchema).change("waking", (last) => {
    const known = new Map(Object.entries(last?.since ?? {}));
    const since = [...sites].map((site) => [site, known.get(site) ?? sweep.now()] as const);
    return since.length > 0 ? { since: Object.fromEntries(since) } : undefined;
  });

  for (const [site, since] of Object.entries(waking?.since ?? {})) {
    const overdue = stale
      .filter((row) => row.site === site)
      .filter(({ staleAt }) => isDue(Math.max(since, Date.parse(staleAt)), pageAfterMs, sweep))
      .map(({ namespace, name }) => `${namespace}/${name}`);
    if (overdue.length === 0) continue;
    const message =
      `Reknit has asked for a check of ${listNames(overdue, clustersNamed)}, and none has finished, so a fault there goes unseen. ` +
      "The site's API server may be slow, or Reknit short of CPU or of Lambda's concurrency.";
    const fault = { code: "SiteBehind", message, since: new Date(since).toISOString() };
    await sweep.alerts.set({ kind: "SiteBehind", site }, fault);
  }
  await resolveAlerts(
    sweep,
    ({ kind, site = "" }) => kind === "SiteBehind" && !sites.has(site) && !unseen.has(site),
  );
}
