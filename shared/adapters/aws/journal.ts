import { createHash } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { QueryCommand } from "@aws-sdk/client-dynamodb";
import { type JournalEntry, journalEntrySchema, type ReadableJournal } from "../../model/journal.ts";
import { type ClusterKey, formatKey } from "../../model/names.ts";
import { getItem, putItem } from "./items.ts";
import { registrationTime } from "./sites/record.ts";
import { siteRegistry } from "./sites/registry.ts";
import { type Item, itemKey, number, type Table, ttlAfter } from "./table.ts";

/** An item holds 400 KB, keys included. */
const partBytes = 350_000;
/** Of entries in the same millisecond, a plan comes before its outcome. */
const kindOrder = ["plan", "outcome", "healed", "change"];

/** An entry is stored as gzipped JSON. What does not fit its item goes in further parts, so nothing is cut. */
export function dynamoJournal(table: Table, keepDays = 30): ReadableJournal {
  const { client, name: TableName } = table;

  async function entryOf(key: ClusterKey, head: Item): Promise<JournalEntry> {
    const rest = Array.from({ length: Number(head["parts"]?.N) - 1 }, (_, index) =>
      getItem(table, partKey(key, head["sk"]?.S ?? "", index)),
    );
    const parts = [head, ...(await Promise.all(rest))].map((item) => item?.["gzip"]?.B ?? Buffer.of());
    return journalEntrySchema.parse(JSON.parse(gunzipSync(Buffer.concat(parts)).toString()));
  }

  /** Nobody may delete from the journal, so the entries of an earlier site of the same name are still here. */
  async function startOf(key: ClusterKey): Promise<number> {
    const site = await siteRegistry(table).get(key.site);
    return site ? registrationTime(site) : 0;
  }

  return {
    async append(entry, registeredAt) {
      const packed = gzipSync(JSON.stringify(entry));
      const parts = Math.ceil(packed.length / partBytes);
      const part = (index: number): Item => ({
        gzip: { B: packed.subarray(index * partBytes, (index + 1) * partBytes) },
      });
      // The key follows from the content, so a retried write stores nothing twice.
      const digest = createHash("sha256").update(packed).digest("hex").slice(0, 16);
      const sk = `${new Date(entry.time).toISOString()}#${kindOrder.indexOf(entry.kind)}#${digest}`;
      // The head is written last and deleted first, so a reader never finds half an entry.
      await Promise.all(
        Array.from({ length: parts - 1 }, (_, index) =>
          putItem(table, { ...partKey(entry, sk, index), ...part(index + 1), ttl: ttlAfter(keepDays + 7) }),
        ),
      );
      await putItem(table, {
        ...itemKey(partitionOf(entry), sk),
        ...part(0),
        kind: { S: entry.kind },
        parts: number(parts),
        ...(registeredAt !== undefined && { registeredAt: number(registeredAt) }),
        ttl: ttlAfter(keepDays),
      });
    },

    async read(key, { from: asked, to, newestFirst = false, limit = 100, cursor } = {}) {
      const registeredAt = await startOf(key);
      const from = new Date(Math.max(asked?.getTime() ?? 0, registeredAt));
      if ((to && from > to) || (cursor !== undefined && cursor < sortable(from))) return { entries: [] };
      const { Items = [], LastEvaluatedKey } = await client.send(
        new QueryCommand({
          TableName,
          KeyConditionExpression: "pk = :pk AND sk BETWEEN :from AND :to",
          ExpressionAttributeValues: { ":pk": { S: partitionOf(key) }, ...rangeOf(from, to) },
          ExclusiveStartKey: cursor === undefined ? undefined : itemKey(partitionOf(key), cursor),
          ScanIndexForward: !newestFirst,
          Limit: limit,
          ConsistentRead: true,
        }),
      );
      // DynamoDB deletes expired items late and in any order, so an expired entry may have lost its other parts.
      const live = Items.filter((item) => Number(item["ttl"]?.N) * 1000 > Date.now());
      // A function may still write for a removed site just after a new site was given its name.
      const own = live.filter((item) => Number(item["registeredAt"]?.N ?? Infinity) >= registeredAt);
      const entries = await Promise.all(own.map((item) => entryOf(key, item)));
      return { entries, next: LastEvaluatedKey?.["sk"]?.S };
    },
  };
}

/** A tilde sorts after every time, and after whatever follows one in a key. */
function rangeOf(from: Date, to: Date | undefined): Item {
  return { ":from": { S: sortable(from) }, ":to": { S: `${to ? sortable(to) : ""}~` } };
}

/** Clamps the time, since a year outside 0 to 9999 starts with a sign, and DynamoDB refuses a range whose ends are out of order. */
function sortable(time: Date): string {
  return new Date(Math.min(Math.max(time.getTime(), 0), Date.UTC(9999, 0))).toISOString();
}

function partitionOf(key: ClusterKey): string {
  return `journal#${formatKey(key)}`;
}

function partKey(key: ClusterKey, entry: string, index: number): Item {
  return itemKey(`journal-part#${formatKey(key)}`, `${entry}#${index}`);
}
