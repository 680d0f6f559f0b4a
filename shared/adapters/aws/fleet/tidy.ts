import pMap from "p-map";
import { minutes } from "../../../base/duration.ts";
import { sameJson } from "../../../base/json.ts";
import { everything, rangeOfStale, storedHealth } from "../../../fleet/state/rank.ts";
import { totalsBy } from "../../../fleet/state/totals.ts";
import { type Condition, conditionHeld, putItem } from "../items.ts";
import { unpackCluster } from "../packing.ts";
import type { Item, Table } from "../table.ts";
import { bytesOf, indexPartitions, partitionOf, siteOf, spread, uncounted } from "./keys.ts";
import { inIndex, ranksIn } from "./queries.ts";
import { markedAt, markTally, markWrong, readTallies, replaceTally, type Tally } from "./tallies.ts";
import { itemOf, putCounted } from "./writes.ts";

/** No function runs this long. */
const deadAfterMs = minutes(2);

/** Takes away whatever makes readers count rows. It goes on from where it was cut short, and one runs at a time. */
export async function tidyFleet(table: Table, now: number, isOver: () => boolean): Promise<void> {
  async function each<Value>(
    values: Iterable<Value> | AsyncIterable<Value>,
    work: (value: Value) => Promise<unknown>,
  ): Promise<void> {
    async function* inTime(): AsyncIterable<Value> {
      for await (const value of values) {
        if (isOver()) return;
        yield value;
      }
    }
    await pMap(inTime(), work, { concurrency: 8 });
  }

  const marking = new Map<string, Promise<void>>();
  await each(inIndex(table, ["fleet", uncounted], everything), async (item) => {
    const site = siteOf(item);
    marking.set(site, marking.get(site) ?? markWrong(table, site));
    await marking.get(site);
    await conditionHeld(putItem(table, itemOf(await unpackCluster(bytesOf(item))), unchanged(item)));
  });

  for (const partition of indexPartitions)
    await each(
      inIndex(table, ["fleet", partition], rangeOfStale(new Date(now).toISOString())),
      async (item) => {
        const row = await unpackCluster(bytesOf(item));
        const mark = await markTally(table, row.site);
        if (!(await conditionHeld(putCounted(table, { ...row, health: "unknown" }, mark, unchanged(item)))))
          await markWrong(table, row.site, mark);
      },
    );

  const due = (await readTallies(table)).filter((tally) => isDue(tally, now));
  await each(due, (tally) => recount(table, tally));
}

/** The index may lag a pass's write, which must not be undone. */
function unchanged(item: Item): Condition {
  return {
    ConditionExpression: "zlib = :zlib",
    ExpressionAttributeValues: { ":zlib": { B: bytesOf(item) } },
  };
}

/** A tally with no mark is checked once an hour, in case a row was deleted by hand or by an older release. */
function isDue({ site, marks }: Tally, now: number): boolean {
  if (marks.length > 0) return marks.every((mark) => now - markedAt(mark) > deadAfterMs);
  return spread(site, 60) === new Date(now).getUTCMinutes();
}

async function recount(table: Table, tally: Tally): Promise<void> {
  const healths = (await ranksIn(table, partitionOf(tally.site))).map(storedHealth);
  const counts = totalsBy((health) => healths.filter((each) => each === health).length);
  if (tally.marks.length > 0 || healths.length === 0 || !sameJson(counts, tally.counts))
    await replaceTally(table, tally, counts);
}
