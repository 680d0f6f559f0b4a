import { type TokenRecord, tokenRecordSchema, type TokenStore } from "../../fleet/access/token.ts";
import { conditionHeld, ifJsonIs, jsonItems, putItem } from "./items.ts";
import { type Item, itemKey, number, type Table } from "./table.ts";

const partition = "token";
const keptAfterExpirySeconds = 90 * 86_400;

export function dynamoTokens(table: Table): TokenStore {
  const { get, all } = jsonItems(table, partition, tokenRecordSchema);
  return { get, list: all, put: (record) => putItem(table, itemOf(record)) };
}

/** Takes the site from every token that names it. A token that names no other is revoked. */
export async function withdrawSite(table: Table, site: string): Promise<void> {
  const items = jsonItems(table, partition, tokenRecordSchema);

  async function withdrawFrom(id: string): Promise<void> {
    const { json = "", value } = await items.read(id);
    const next = value && withoutSite(value, site);
    if (!next) return;
    // An unconditional write could undo a revocation that came after the read.
    if (!(await conditionHeld(putItem(table, itemOf(next), ifJsonIs(json))))) await withdrawFrom(id);
  }

  for (const token of await items.all()) if (withoutSite(token, site)) await withdrawFrom(token.id);
}

/** Undefined if there is nothing to change. */
function withoutSite(token: TokenRecord, site: string): TokenRecord | undefined {
  if (token.revokedAt !== undefined || token.sites === "*" || !token.sites.includes(site)) return undefined;
  const sites = token.sites.filter((each) => each !== site);
  return sites.length > 0 ? { ...token, sites } : { ...token, revokedAt: new Date().toISOString() };
}

function itemOf(record: TokenRecord): Item {
  const ttl = number(Math.floor(Date.parse(record.expiresAt) / 1000) + keptAfterExpirySeconds);
  return { ...itemKey(partition, record.id), json: { S: JSON.stringify(record) }, ttl };
}
