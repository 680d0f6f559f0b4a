import { open } from "node:fs/promises";
import type { JournalEntry } from "../../model/journal.ts";
import { batchedWrites } from "./batched-writes.ts";

/**
 * A JSON Lines file, opened for each entry so that it can be rotated at any time.
 * Rejects at once if the file cannot be written.
 */
export async function fileJournal<Entry = JournalEntry>(
  path: string,
): Promise<{ append(entry: Entry): Promise<void> }> {
  await appendLines(path, []);
  const waiting: string[] = [];
  const flush = batchedWrites(() => appendLines(path, waiting.splice(0)));
  return {
    append(entry) {
      waiting.push(`${JSON.stringify(entry)}\n`);
      return flush();
    },
  };
}

async function appendLines(path: string, lines: string[]): Promise<void> {
  const file = await open(path, "a+", 0o600);
  try {
    const stats = await file.stat();
    // A crash or a full disk may have cut the last line short.
    const end = Buffer.from("\n");
    if (stats.size > 0) await file.read(end, 0, 1, stats.size - 1);
    await file.appendFile((end.toString() === "\n" ? "" : "\n") + lines.join(""));
    if (stats.isFile()) await file.datasync();
  } finally {
    await file.close();
  }
}
