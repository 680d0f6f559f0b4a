import { formatKey } from "../../model/names.ts";
import { clusterRank, everything, inOrder, siteRank, rangeOfHealth } from "./rank.ts";
import { type ClusterRow, type Health, healthSchema } from "./rows.ts";
import type { FleetStore } from "./store.ts";
import { type ClusterView, isUnhealthy, type SiteView, viewOfCluster, viewOfSite } from "./views.ts";

/** A filter that has no index examines this many clusters for each page. So a short page may not be the last. */
export const mostExamined = 500;
/** A page ends once it has this much JSON. */
const pageBytes = 1_000_000;

export interface Page<Item> {
  items: Item[];
  /** Left out once there is surely no more. */
  next?: string;
}

interface Paging {
  /** Left out for every site. */
  sites?: string[];
  limit: number;
  /** The `next` of the page before. It is only a place in the order, and grants nothing. */
  after?: string;
  now: string;
}

export interface ClusterQuery extends Paging {
  health?: Health | "unwell";
  matches?: (cluster: ClusterView) => boolean;
}

/** One query for the whole fleet, or one for each of the sites. */
export async function listClusters(store: FleetStore, query: ClusterQuery): Promise<Page<ClusterView>> {
  const { sites = [undefined], limit, after = "", now, matches } = query;
  const span = rangeOfHealth(query.health, now);
  const examined = matches ? Math.max(limit, Math.ceil(mostExamined / Math.max(sites.length, 1))) : limit;
  // The extra row shows whether there is a next page.
  const range = { ...span, after: after > span.after ? after : span.after, limit: examined + 1 };
  const found = await Promise.all(sites.map((site) => store.rankedClusters(range, site)));
  const rows = inOrder(found.flat(), clusterRank, range);

  const items: ClusterView[] = [];
  let bytes = 0;
  let last: ClusterRow | undefined;
  for (const row of rows.slice(0, examined)) {
    if (items.length === limit || bytes >= pageBytes) break;
    last = row;
    const view = viewOfCluster(row, now);
    if (matches && !matches(view)) continue;
    items.push(view);
    bytes += JSON.stringify(view).length;
  }
  return {
    items: items.toSorted(worstFirst),
    next: last && last !== rows.at(-1) ? clusterRank(last) : undefined,
  };
}

export async function listSites(store: FleetStore, query: Paging): Promise<Page<SiteView>> {
  const { sites, limit, now } = query;
  const range = { ...everything, after: query.after ?? everything.after, limit: limit + 1 };
  const found = await (sites ? Promise.all(sites.map((name) => store.site(name))) : store.rankedSites(range));
  const rows = inOrder(
    found.filter((row) => row !== undefined),
    siteRank,
    range,
  );
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  const views = rows.slice(0, limit).map((row) => viewOfSite(row, now));
  const fine = views.filter((site) => !isUnhealthy(site)).toSorted((a, b) => a.name.localeCompare(b.name));
  return { items: [...views.filter(isUnhealthy), ...fine], next: last && siteRank(last) };
}

/** By health and then by name. The store sorts healthy clusters by age, which would shuffle a page at each renewal. */
export function worstFirst(a: ClusterView, b: ClusterView): number {
  const order = healthSchema.options;
  return order.indexOf(a.health) - order.indexOf(b.health) || formatKey(a).localeCompare(formatKey(b));
}
