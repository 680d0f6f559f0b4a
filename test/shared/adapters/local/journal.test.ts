import { appendFile, mkdir, readFile, rename, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fileJournal } from "../../../../shared/adapters/local/journal.ts";
import { folderForTest, planEntry } from "../../runtime/backends.ts";

const entry = planEntry({ site: "test", namespace: "shop", name: "cache" }, "2026-01-01T00:00:00.000Z");
const line = `${JSON.stringify(entry)}\n`;

test("a cut last line does not corrupt the next entry", async () => {
  const file = join(await folderForTest(), "journal.jsonl");
  await appendFile(file, '{"before');
  const journal = await fileJournal(file);

  await journal.append(entry);
  await appendFile(file, '{"during');
  await journal.append(entry);

  expect(await readFile(file, "utf8")).toBe(`{"before\n${line}{"during\n${line}`);
});

test("follows a rotation, and recovers from a failed write", async () => {
  const file = join(await folderForTest(), "journal.jsonl");
  const journal = await fileJournal(file);
  await rename(file, `${file}.1`);

  await mkdir(file);
  await expect(journal.append(entry)).rejects.toThrow("EISDIR");
  await rmdir(file);
  await journal.append(entry);

  expect(await readFile(file, "utf8")).toBe(line);
});

test("refuses at once a file that cannot be written", async () => {
  await expect(fileJournal(join(await folderForTest(), "missing", "journal.jsonl"))).rejects.toThrow(
    "ENOENT",
  );
});
