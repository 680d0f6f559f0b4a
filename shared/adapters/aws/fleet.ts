import pMap from "p-map";
import { everything, siteRank } from "../../fleet/state/rank.ts";
import type { ClusterRow } from "../../fleet/state/rows.ts";
import type { FleetStore, NameQuery, RankQuery } from "../../fleet/state/store.ts";
import { bytesOf, keyOf, partitionOf, sitesPartition } from "./fleet/keys.ts";
import { byName, inFleetIndex, inIndex, take } from "./fleet/queries.ts";
import { markTally, markWrong, type Tally } from "./fleet/tallies.ts";
import { tidyFleet } from "./fleet/tidy.ts";
import { readTotals, talliesOf } from "./fleet/totals.ts";
import { putCluster, removeCluster } from "./fleet/writes.ts";
import { deleteItem, getItem, pagesOf, putItem } from "./items.ts";
import { packRow, unpackCluster, unpackSite } from "./packing.ts";
import { type Item, itemKey, type Table, ttlAfter } from "./table.ts";

/** A site's row expires if it is not renewed, in case a pass wrote it just as the site was removed. */
const unrenewedDays = 30;
const sitesAtOnce = 16;

export function dynamoFleet(table: Table): FleetStore {
  async function get<Row>(
    key: Item,
    unpack: (bytes: Uint8Array) => Row | Promise<Row>,
  ): Promise<Row | undefined> {
    const item = await getItem(table, key);
    return item && unpack(bytesOf(item));
  }

  function ranked(pk: string, range: RankQuery): Promise<Item[]> {
    return take(inIndex(table, ["pk", pk], range, { Limit: range.limit }), range.limit);
  }

  return {
    cluster: (key) => get(keyOf(key), unpackCluster),
    putCluster: (row) => putCluster(table, row),
    removeCluster: (key) => removeCluster(table, key),
    async rankedClusters(range, site) {
      const items = site === undefined ? inFleetIndex(table, range) : ranked(partitionOf(site), range);
      return clustersIn(await items);
    },
    clustersByName: async (query, sites) => clustersIn(await acrossSites(table, query, sites)),
    totals: (now, sites) => readTotals(table, now, sites),
    tidy: (now, isOver) => tidyFleet(table, now, isOver),

    site: (name) => get(itemKey(sitesPartition, name), unpackSite),
    putSite: (row) =>
      putItem(table, {
        ...itemKey(sitesPartition, row.name),
        rank: { S: siteRank(row) },
        zlib: { B: packRow(row) },
        ttl: ttlAfter(unrenewedDays),
      }),
    async removeSite(name) {
      const mark = await markTally(table, name);
      for await (const keys of pagesOf(table, partitionOf(name), "pk, sk"))
        await pMap(keys, (key) => deleteItem(table, key), { concurrency: 8 });
      await markWrong(table, name, mark);
      await deleteItem(table, itemKey(sitesPartition, name));
    },
    rankedSites: async (range) => (await ranked(sitesPartition, range)).map(bytesOf).map(unpackSite),
    sitesByName: async (query) => (await byName(table, sitesPartition, query)).map(bytesOf).map(unpackSite),
  };
}

function clustersIn(items: Item[]): Promise<ClusterRow[]> {
  return Promise.all(items.map(bytesOf).map(unpackCluster));
}

/** Each site's rows are a partition in the order of their names. The tallies say which sites will fill the page. */
async function acrossSites(table: Table, query: NameQuery, sites?: string[]): Promise<Item[]> {
  const { after, limit, rankedAfter } = query;
  const expectedAt = ({ counts }: Tally): number =>
    rankedAfter === everything.after ? Object.values(counts).reduce((a, b) => a + b) : counts.healthy;
  const left = [...(await talliesOf(table, sites)).values()]
    .filter((tally) => tally.marks.length > 0 || expectedAt(tally) > 0)
    .map((tally) => ({ site: tally.site, start: `${tally.site}/`, expected: expectedAt(tally) }))
    .filter(({ start }) => start > after || after.startsWith(start))
    .toSorted((a, b) => (a.start < b.start ? -1 : 1));

  const items: Item[] = [];
  while (left.length > 0 && items.length < limit) {
    const rest = limit - items.length;
    let expected = 0;
    const enough = left.findIndex((each) => (expected += each.expected) >= rest) + 1;
    const reads = left.splice(0, Math.min(enough || left.length, sitesAtOnce)).map(({ site, start }) => {
      const within = after.startsWith(start) ? after.slice(start.length) : "";
      return byName(table, partitionOf(site), { after: within, limit: rest, rankedAfter });
    });
    items.push(...(await Promise.all(reads)).flat());
  }
  return items.slice(0, limit);
}
