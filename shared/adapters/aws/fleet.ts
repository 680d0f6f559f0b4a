import { QueryCommand } from "@aws-sdk/client-dynamodb";
import pMap from "p-map";
import { clusterRank, siteRank } from "../../fleet/state/rank.ts";
import type { FleetStore, RankQuery } from "../../fleet/state/store.ts";
import type { ClusterKey } from "../../model/names.ts";
import { deleteItem, getItem, pagesOf, putItem } from "./items.ts";
import { packCluster, packRow, unpackCluster, unpackSite } from "./packing.ts";
import { type Item, itemKey, rankIndexes, type Table, ttlAfter } from "./table.ts";

/** A row expires if it is not renewed, in case a pass wrote it just as its site was removed. */
const unrenewedDays = 30;
const allClusters = "fleet-clusters";
const sitesPartition = "fleet-site";

export function dynamoFleet(table: Table): FleetStore {
  async function get<Row>(key: Item, unpack: (bytes: Uint8Array) => Row): Promise<Row | undefined> {
    const item = await getItem(table, key);
    return item && unpack(bytesOf(item));
  }

  function put(key: Item, rank: string, packed: Uint8Array, more: Item = {}): Promise<void> {
    const ttl = ttlAfter(unrenewedDays);
    return putItem(table, { ...key, ...more, rank: { S: rank }, zlib: { B: packed }, ttl });
  }

  async function ranked(
    by: keyof typeof rankIndexes,
    value: string,
    range: RankQuery,
  ): Promise<Uint8Array[]> {
    // BETWEEN includes its start. Adding a space, which sorts before any character of a rank, skips only `after` itself.
    const from = `${range.after} `;
    if (from > range.before) return [];
    const items: Item[] = [];
    let ExclusiveStartKey: Item | undefined;
    do {
      const page = await table.client.send(
        new QueryCommand({
          TableName: table.name,
          IndexName: rankIndexes[by],
          KeyConditionExpression: "#by = :pk AND #rank BETWEEN :from AND :to",
          ExpressionAttributeNames: { "#by": by, "#rank": "rank" },
          ExpressionAttributeValues: {
            ":pk": { S: value },
            ":from": { S: from },
            ":to": { S: range.before },
          },
          ExclusiveStartKey,
          Limit: range.limit - items.length,
        }),
      );
      items.push(...(page.Items ?? []));
      ExclusiveStartKey = page.LastEvaluatedKey;
    } while (ExclusiveStartKey && items.length < range.limit);
    return items.map(bytesOf);
  }

  return {
    cluster: (key) => get(keyOf(key), unpackCluster),
    putCluster: (row) => put(keyOf(row), clusterRank(row), packCluster(row), { fleet: { S: allClusters } }),
    removeCluster: (key) => deleteItem(table, keyOf(key)),
    async rankedClusters(range, site) {
      const rows =
        site === undefined ? ranked("fleet", allClusters, range) : ranked("pk", partitionOf(site), range);
      return (await rows).map(unpackCluster);
    },

    site: (name) => get(itemKey(sitesPartition, name), unpackSite),
    putSite: (row) => put(itemKey(sitesPartition, row.name), siteRank(row), packRow(row)),
    async removeSite(name) {
      for await (const keys of pagesOf(table, partitionOf(name), "pk, sk"))
        await pMap(keys, (key) => deleteItem(table, key), { concurrency: 8 });
      await deleteItem(table, itemKey(sitesPartition, name));
    },
    rankedSites: async (range) => (await ranked("pk", sitesPartition, range)).map(unpackSite),
  };
}

function partitionOf(site: string): string {
  return `fleet#${site}`;
}

function keyOf({ site, namespace, name }: ClusterKey): Item {
  return itemKey(partitionOf(site), `${namespace}/${name}`);
}

function bytesOf(item: Item): Uint8Array {
  return item["zlib"]?.B ?? Buffer.of();
}
