import { formatKey } from "../../model/names.ts";
import {
  clusterRank,
  everything,
  inOrder,
  rangeOfHealth,
  type RankRange,
  rangeOfUnwellSites,
  siteRank,
  sitesInNameOrder,
} from "./rank.ts";
import { type ClusterRow, type Health, healthSchema, type SiteRow } from "./rows.ts";
import type { FleetStore, NameQuery, RankQuery } from "./store.ts";
import { type ClusterView, type SiteView, viewOfCluster, viewOfSite } from "./views.ts";

// A list has two parts. Those that are unwell come first, by their rank. The healthy follow by name, because their
// rank moves each time that they are renewed, and a reader would meet them again on a later page.

/** A filter that has no index examines this many clusters for each page. So a short page may not be the last. */
export const mostExamined = 500;
/** A page ends once it has this much JSON. */
const pageBytes = 1_000_000;
/** A place in the second part is this and a name. It sorts after every rank. */
const named = "5#";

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
  /** By name, no cluster is missed or met twice even if its health changes. That order takes no `health`. */
  order?: "health" | "name";
  matches?: (cluster: ClusterView) => boolean;
}

interface Parts<Row> {
  /** The ranks of the first part. The second has every rank after them. */
  ranks: RankRange;
  ranked(range: RankQuery): Promise<Row[]>;
  rankOf(row: Row): string;
  /** Left out if the list has no second part. */
  byName?(query: NameQuery): Promise<Row[]>;
  nameOf(row: Row): string;
}

/** The first `limit` rows after a place, each with its own place. */
async function rowsAfter<Row>(
  parts: Parts<Row>,
  after: string,
  limit: number,
): Promise<{ row: Row; place: string }[]> {
  const { ranks } = parts;
  const range = { ...ranks, after: after > ranks.after ? after : ranks.after, limit };
  const first = range.after < range.before ? await parts.ranked(range) : [];
  const rest = {
    after: after.startsWith(named) ? after.slice(named.length) : "",
    limit: limit - first.length,
  };
  const second = (rest.limit > 0 && (await parts.byName?.({ ...rest, rankedAfter: ranks.before }))) || [];
  return [
    ...first.map((row) => ({ row, place: parts.rankOf(row) })),
    ...second.map((row) => ({ row, place: named + parts.nameOf(row) })),
  ];
}

export async function listClusters(store: FleetStore, query: ClusterQuery): Promise<Page<ClusterView>> {
  const { sites, limit, after = "", now, matches } = query;
  const examined = matches ? Math.max(limit, Math.ceil(mostExamined / (sites?.length || 1))) : limit;
  // The extra row shows whether there is a next page.
  const rows = await rowsAfter(clusterParts(store, query), after, examined + 1);

  // By key, since an index that lags may still list a row where it was.
  const items = new Map<string, ClusterView>();
  let bytes = 0;
  let last: (typeof rows)[number] | undefined;
  for (const each of rows.slice(0, examined)) {
    if (items.size === limit || bytes >= pageBytes) break;
    last = each;
    const view = await viewOfCluster(each.row, now);
    if (matches && !matches(view)) continue;
    items.set(formatKey(view), view);
    bytes += JSON.stringify(view).length;
  }
  return { items: [...items.values()], next: last === rows.at(-1) ? undefined : last?.place };
}

function clusterParts(store: FleetStore, { sites, health, order, now }: ClusterQuery): Parts<ClusterRow> {
  const { before: healthyFrom } = rangeOfHealth("unwell", now);
  const rangeOf = (): RankRange => {
    if (order === "name") return { after: everything.after, before: everything.after };
    return health === "healthy"
      ? { after: healthyFrom, before: healthyFrom }
      : rangeOfHealth(health ?? "unwell", now);
  };
  return {
    ranks: rangeOf(),
    async ranked(range) {
      const found = await Promise.all(
        (sites ?? [undefined]).map((site) => store.rankedClusters(range, site)),
      );
      return inOrder(found.flat(), clusterRank, range);
    },
    rankOf: clusterRank,
    byName: (health ?? "healthy") === "healthy" ? (query) => store.clustersByName(query, sites) : undefined,
    nameOf: formatKey,
  };
}

export async function listSites(store: FleetStore, query: Paging): Promise<Page<SiteView>> {
  const { sites, limit, after = "", now } = query;
  const own =
    sites && (await Promise.all(sites.map((name) => store.site(name)))).filter((row) => row !== undefined);
  const parts: Parts<SiteRow> = {
    ranks: rangeOfUnwellSites(now),
    ranked: async (range) => (own ? inOrder(own, siteRank, range) : store.rankedSites(range)),
    rankOf: siteRank,
    byName: async (rest) => (own ? sitesInNameOrder(own, rest) : store.sitesByName(rest)),
    nameOf: ({ name }) => name,
  };
  const rows = await rowsAfter(parts, after, limit + 1);
  const views = new Map(rows.slice(0, limit).map(({ row }) => [row.name, viewOfSite(row, now)]));
  return { items: [...views.values()], next: rows.length > limit ? rows[limit - 1]?.place : undefined };
}

/** By health and then by name. */
export function worstFirst(a: ClusterView, b: ClusterView): number {
  const order = healthSchema.options;
  return order.indexOf(a.health) - order.indexOf(b.health) || formatKey(a).localeCompare(formatKey(b));
}
