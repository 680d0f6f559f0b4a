import { dynamoJournal } from "../../shared/adapters/aws/journal.ts";
import { dynamoClient } from "../../shared/adapters/aws/table.ts";
import { allPages } from "../../shared/base/all-pages.ts";
import type { PlacedEntry } from "../../shared/inspect/recording/format.ts";
import type { Filter } from "../../shared/inspect/replay/filter.ts";
import { outcomeWithinMs } from "../../shared/inspect/timeline/timeline.ts";
import { type ClusterKey, clusterKeySchema, formatKey } from "../../shared/model/names.ts";
import { cannot } from "../failure.ts";

const keysSchema = clusterKeySchema.array().min(1);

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
  const journal = dynamoJournal({ client, name });
  const query = { from: filter.since, to, newestFirst };
  try {
    for (const key of keys)
      for await (const { entries } of allPages((cursor) => journal.read(key, { ...query, cursor })))
        yield* entries.map((entry) => ({
          entry,
          place: { file: `${name}, ${formatKey(key)} at ${entry.time}` },
        }));
  } catch (error) {
    cannot(`read the journal in table ${name}`)(error);
  } finally {
    client.destroy();
  }
}

function keysIn({ site, namespace, clusters = [] }: Filter): ClusterKey[] {
  const keys = keysSchema.safeParse(
    clusters.map((each) => ({ ...each, site: each.site ?? site, namespace: each.namespace ?? namespace })),
  );
  if (!keys.success)
    throw new Error("The table is read one cluster at a time. Name it in full, as SITE/NAMESPACE/NAME.");
  return [...new Map(keys.data.map((key) => [formatKey(key), key])).values()];
}
