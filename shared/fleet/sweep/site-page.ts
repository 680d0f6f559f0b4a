import { idOf } from "../alerts/alert.ts";
import { clusterRank, everything } from "../state/rank.ts";
import type { ClusterRow } from "../state/rows.ts";
import type { Sweep } from "./context.ts";

const pageSize = 200;

/**
 * Resolves SiteUnreachable, for a site that answers again. A cluster may have stopped taking writes while nobody could
 * look, and this is then its only page. So it stands until each cluster has been seen to take writes, or has its own.
 */
export async function endUnreachable(site: string, sweep: Sweep): Promise<void> {
  const page = sweep.open.find(({ topic }) => topic.site === site && topic.kind === "SiteUnreachable");
  if (!page) return;
  const open = new Set(sweep.open.map(({ topic }) => idOf(topic)));
  const needsPage = (row: ClusterRow): boolean =>
    mayBeDown(row, page.since) && !open.has(idOf({ ...row, kind: "NeedsAttention" }));
  // A process that stands by runs no pass, so its rows say nothing.
  if (!sweep.standsBy?.(site) && (await someCluster(site, needsPage, sweep))) return;
  await sweep.alerts.set(page.topic, undefined);
}

function mayBeDown(
  { failure, state, checkedAt = "", unwritableSince }: ClusterRow,
  outageBegan: string,
): boolean {
  const isUnseen = failure !== undefined || state === "CheckFailed" || checkedAt < outageBegan;
  return isUnseen || unwritableSince !== undefined;
}

async function someCluster(
  site: string,
  matches: (row: ClusterRow) => boolean,
  sweep: Sweep,
  after: string = everything.after,
): Promise<boolean> {
  const rows = await sweep.fleet.rankedClusters({ ...everything, after, limit: pageSize }, site);
  const last = rows[pageSize - 1];
  return rows.some(matches) || (last !== undefined && someCluster(site, matches, sweep, clusterRank(last)));
}
