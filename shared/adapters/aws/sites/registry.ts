import { DeleteItemCommand, PutItemCommand } from "@aws-sdk/client-dynamodb";
import { conditionHeld, jsonItems } from "../items.ts";
import { itemKey, type Table } from "../table.ts";
import { type SiteRecord, siteRecordSchema } from "./record.ts";

/** Every site shares it, so that listing them is a query. */
const partition = "site";

export interface SiteRegistry {
  get(name: string): Promise<SiteRecord | undefined>;
  /** By name. */
  list(): Promise<SiteRecord[]>;
  /** False if the name is taken and `replace` is not set. */
  put(site: SiteRecord, options?: { replace?: boolean }): Promise<boolean>;
  remove(name: string): Promise<void>;
}

export function siteRegistry(table: Table): SiteRegistry {
  const { client, name: TableName } = table;
  const { get, all } = jsonItems(table, partition, siteRecordSchema);
  return {
    get,
    list: all,

    async put(site, { replace = false } = {}) {
      const json = { S: JSON.stringify(siteRecordSchema.parse(site)) };
      // The SDK may send a write twice, and the second must not take the first for a rival.
      const ifFree = {
        ConditionExpression: "attribute_not_exists(pk) OR #json = :json",
        ExpressionAttributeNames: { "#json": "json" },
        ExpressionAttributeValues: { ":json": json },
      };
      const Item = { ...itemKey(partition, site.name), json };
      return conditionHeld(client.send(new PutItemCommand({ TableName, Item, ...(!replace && ifFree) })));
    },

    async remove(name) {
      await client.send(new DeleteItemCommand({ TableName, Key: itemKey(partition, name) }));
    },
  };
}
