import { conditionHeld, deleteItem, ifJsonIs, jsonItems, putItem } from "../items.ts";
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
  const { get, all } = jsonItems(table, partition, siteRecordSchema);
  return {
    get,
    list: all,
    async put(site, { replace = false } = {}) {
      const json = JSON.stringify(siteRecordSchema.parse(site));
      // The SDK may send a write twice, so a name that holds this very record counts as free.
      const ifFree = { ...ifJsonIs(json), ConditionExpression: "attribute_not_exists(pk) OR #json = :json" };
      const item = { ...itemKey(partition, site.name), json: { S: json } };
      return conditionHeld(putItem(table, item, replace ? undefined : ifFree));
    },
    remove: (name) => deleteItem(table, itemKey(partition, name)),
  };
}
