import {
  DeleteItemCommand,
  GetItemCommand,
  paginateQuery,
  PutItemCommand,
  QueryCommand,
} from "@aws-sdk/client-dynamodb";
import pMap from "p-map";
import { clusterRank, siteRank } from "../../fleet/state/rank.ts";
import type { FleetStore, RankQuery } from "../../fleet/state/store.ts";
import type { ClusterKey } from "../../model/names.ts";
import { packCluster, packSite, unpackCluster, unpackSite } from "./packing.ts";
import { type Item, itemKey, rankIndexes, type Table, ttlAfter } from "./table.ts";

/** For a row that a pass wrote just as its site was removed. */
const unrenewedDays = 30;
const allClusters = "fleet-clusters";
const sitesPartition = "fleet-site";

export function dynamoFleet({ client, name: TableName }: Table): FleetStore {
  async function get<Row>(Key: Item, unpack: (bytes: Uint8Array) => Row): Promise<Row | undefined> {
    const { Item } = await client.send(new GetItemCommand({ TableName, Key, ConsistentRead: true }));
    return Item && unpack(bytesOf(Item));
  }

  async function put(key: Item, rank: string, packed: Uint8Array, more: Item = {}): Promise<void> {
    const Item = { ...key, ...more, rank: { S: rank }, zlib: { B: packed }, ttl: ttlAfter(unrenewedDays) };
    await client.send(new PutItemCommand({ TableName, Item }));
  }

  async function remove(Key: Item): Promise<void> {
    await client.send(new DeleteItemCommand({ TableName, Key }));
  }

  async function ranked(
    by: keyof typeof rankIndexes,
    value: string,
    range: RankQuery,
  ): Promise<Uint8Array[]> {
    // BETWEEN includes its ends. A space sorts before whatever else can follow a rank.
    const from = `${range.after} `;
    if (from > range.before) return [];
    const items: Item[] = [];
    let ExclusiveStartKey: Item | undefined;
    do {
      const page = await client.send(
        new QueryCommand({
          TableName,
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
    removeCluster: (key) => remove(keyOf(key)),
    async rankedClusters(range, site) {
      const rows =
        site === undefined ? ranked("fleet", allClusters, range) : ranked("pk", partitionOf(site), range);
      return (await rows).map(unpackCluster);
    },

    site: (name) => get(itemKey(sitesPartition, name), unpackSite),
    putSite: (row) => put(itemKey(sitesPartition, row.name), siteRank(row), packSite(row)),
    async removeSite(name) {
      const keys = {
        TableName,
        KeyConditionExpression: "pk = :pk",
        ExpressionAttributeValues: { ":pk": { S: partitionOf(name) } },
        ProjectionExpression: "pk, sk",
        ConsistentRead: true,
      };
      for await (const { Items = [] } of paginateQuery({ client }, keys))
        await pMap(Items, remove, { concurrency: 8 });
      await remove(itemKey(sitesPartition, name));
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
