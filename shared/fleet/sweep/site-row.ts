import type { ClusterKey } from "../../model/names.ts";
import { failureOf, type SiteRow } from "../state/rows.ts";
import type { Sweep } from "./context.ts";

// A site that is down or has no cluster gets no pass, so only the sweep can tell the dashboard of it.

const empty = { believedMs: 5 * 60_000, renewWithinMs: 3 * 60_000 };

export async function noteFailure(row: SiteRow, error: unknown, sweep: Sweep): Promise<void> {
  if (row.failing) return;
  const lastError = failureOf(error, new Date(sweep.now()).toISOString());
  await amend(row, { failing: true, emptyUntil: undefined, lastError }, sweep);
}

/** Where there will be passes, they say whether the site still fails. */
export async function noteAnswer(row: SiteRow, clusters: ClusterKey[], sweep: Sweep): Promise<void> {
  const after = (ms: number): string => new Date(sweep.now() + ms).toISOString();
  if (clusters.length === 0) {
    if (row.failing || (row.emptyUntil ?? "") < after(empty.renewWithinMs))
      await amend(row, { failing: false, emptyUntil: after(empty.believedMs) }, sweep);
  } else if (row.failing && sweep.standsBy?.(row.name)) await amend(row, { failing: false }, sweep);
}

/** The row is read again, since a pass may have written it while the site was being asked. */
async function amend({ name }: SiteRow, change: Partial<SiteRow>, { fleet }: Sweep): Promise<void> {
  const row = await fleet.site(name);
  if (row) await fleet.putSite({ ...row, ...change });
}
