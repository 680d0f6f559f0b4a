import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { recentJournal } from "../../../../shared/adapters/local/recent-journal.ts";
import { planEntry } from "../../runtime/backends.ts";

const nowhere = { append: async () => {} };
const keyOf = (name: string) => ({ site: "paris", namespace: "shop", name });
const at = (second: number) => new Date(second * 1000).toISOString();

test("a cluster that flaps loses its own oldest entries, and not another's", async () => {
  const journal = recentJournal(nowhere, { bytes: 1e6, entriesPerCluster: 3 });
  await journal.append(planEntry(keyOf("calm"), at(0)));
  for (let n = 1; n <= 10; n += 1) await journal.append(planEntry(keyOf("flaps"), at(n)));

  expect((await journal.read(keyOf("flaps"))).entries.map(({ time }) => time)).toEqual([8, 9, 10].map(at));
  expect((await journal.read(keyOf("calm"))).entries).toHaveLength(1);
});

test("all clusters together stay within the bytes", async () => {
  const journal = recentJournal(nowhere, { bytes: 35_000, entriesPerCluster: 3 });
  const keys = Array.from({ length: 10 }, (_, n) => keyOf(`c${n}`));
  for (const key of keys) await journal.append(planEntry(key, at(0), randomBytes(10_000).toString("base64")));

  const counts = await Promise.all(keys.map(async (key) => (await journal.read(key)).entries.length));
  expect(counts).toEqual([0, 0, 0, 0, 0, 0, 0, 1, 1, 1]);
});

test("what the file did not take is not history", async () => {
  const journal = recentJournal({ append: () => Promise.reject(new Error("ENOSPC")) });

  await expect(journal.append(planEntry(keyOf("cache"), at(0)))).rejects.toThrow("ENOSPC");
  expect((await journal.read(keyOf("cache"))).entries).toEqual([]);
});
