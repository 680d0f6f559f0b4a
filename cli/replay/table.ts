import { dynamoJournal } from "../../shared/adapters/aws/journal.ts";
import { dynamoClient } from "../../shared/adapters/aws/table.ts";
import type { Entry, PlacedEntry } from "../../shared/inspect/recording/format.ts";
import type { Filter } from "../../shared/inspect/replay/filter.ts";
import { outcomeWithinMs } from "../../shared/inspect/timeline/timeline.ts";
import type { JournalQuery, ReadableJournal } from "../../shared/model/journal.ts";
import { type ClusterKey, clusterKeySchema, formatKey } from "../../shared/model/names.ts";
import { cannot } from "../failure.ts";

/** A time range of the DynamoDB journal, a page at a time, one cluster after another. */
export async function* entriesInTable(
  name: string,
  filter: Filter,
  newestFirst = false,
): AsyncIterable<PlacedEntry> {
  const keys = keysIn(filter);
  // A pass that began within the range may have ended after it.
  const to = filter.until && new Date(filter.until.getTime() + outcomeWithinMs);
  const client = dynamoClient();
  try {
    for (const key of keys)
      for await (const entry of pagesOf(dynamoJournal({ client, name }), key, {
        from: filter.since,
        to,
        newestFirst,
      }))
        yield { entry, place: { file: `${name}, ${formatKey(key)} at ${entry.time}` } };
  } catch (error) {
    cannot(`read the journal in table ${name}`)(error);
  } finally {
    client.destroy();
  }
}

async function* pagesOf(
  journal: ReadableJournal,
  key: ClusterKey,
  query: JournalQuery,
): AsyncIterable<Entry> {
  let cursor: string | undefined;
  do {
    const page = await journal.read(key, { ...query, cursor });
    yield* page.entries;
    cursor = page.next;
  } while (cursor !== undefined);
}

function keysIn({ site, namespace, clusters = [] }: Filter): ClusterKey[] {
  const keys = clusterKeySchema
    .array()
    .min(1)
    .safeParse(
      clusters.map((each) => ({ ...each, site: each.site ?? site, namespace: each.namespace ?? namespace })),
    );
  if (!keys.success)
    throw new Error("The table is read one cluster at a time. Name it in full, as SITE/NAMESPACE/NAME.");
  return [...new Map(keys.data.map((key) => [formatKey(key), key])).values()];
}
