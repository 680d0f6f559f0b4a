import { ScanCommand } from "@aws-sdk/client-dynamodb";
import { expect, test } from "vitest";
import { dynamoJournal } from "../../../../shared/adapters/aws/journal.ts";
import { openAws, planEntry } from "../../runtime/backends.ts";

const key = { site: "test", namespace: "shop", name: "cache" };
const minute = (index: number) => new Date(Date.UTC(2026, 0, 1, 0, index));

test("reads a range of time, with both its ends, page by page and in either order", async () => {
  const { journal } = await openAws();
  for (let index = 0; index < 9; index++) await journal.append(planEntry(key, minute(index).toISOString()));

  async function pages(newestFirst: boolean) {
    const minutes: number[][] = [];
    let cursor: string | undefined;
    do {
      const page = await journal.read(key, { from: minute(2), to: minute(6), limit: 2, newestFirst, cursor });
      minutes.push(page.entries.map(({ time }) => new Date(time).getUTCMinutes()));
      cursor = page.next;
    } while (cursor);
    return minutes;
  }

  expect(await pages(false)).toEqual([[2, 3], [4, 5], [6]]);
  expect(await pages(true)).toEqual([[6, 5], [4, 3], [2]]);
  expect(await journal.read(key, { from: minute(6), to: minute(2) })).toEqual({ entries: [] });
});

test("reads a range whose ends are beyond four-digit years, and so would sort first", async () => {
  const { journal } = await openAws();
  await journal.append(planEntry(key, minute(0).toISOString()));
  const far = new Date("9999-12-31T23:59:59-05:00");
  const count = async (range: object) => (await journal.read(key, range)).entries.length;

  expect([
    await count({ to: far }),
    await count({ from: far }),
    await count({ to: new Date(-1e14) }),
  ]).toEqual([1, 0, 0]);
});

test("stores a repeated write once, to be cleaned up after 30 days", async () => {
  const { journal, aws } = await openAws();
  const entry = planEntry(key, minute(0).toISOString());

  await journal.append(entry);
  await journal.append(entry);

  const { Items = [] } = await aws.table.client.send(new ScanCommand({ TableName: aws.table.name }));
  const days = Items.map((item) => Math.round((Number(item["ttl"]?.N) - Date.now() / 1000) / 86_400));
  expect(days).toEqual([30]);
});

test("leaves out an entry that has expired, since DynamoDB may delete its parts in any order", async () => {
  const { journal, aws } = await openAws();
  await dynamoJournal(aws.table, -1).append(planEntry(key, minute(0).toISOString()));
  await journal.append(planEntry(key, minute(1).toISOString()));

  expect((await journal.read(key)).entries).toMatchObject([{ time: minute(1).toISOString() }]);
});
