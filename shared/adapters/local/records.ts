import { readFile, rename, writeFile } from "node:fs/promises";
import * as z from "zod";
import { tooNew } from "../../base/format-version.ts";
import { isCollection, jsonIn } from "../../base/json.ts";
import { memoryRecords, type RecordStore } from "../../fleet/records.ts";
import { batchedWrites } from "./batched-writes.ts";

const savedSchema = z.strictObject({ version: z.literal(1), alerts: z.record(z.string(), z.unknown()) });

/**
 * Keeps the alerts in a file too. The other kinds hold only leases and backoffs, which end with the process.
 * Rejects at once if the file cannot be written. A later failure goes to `onError`, since a full disk must stop no page.
 */
export async function fileRecords(path: string, onError: (error: unknown) => void): Promise<RecordStore> {
  const alerts = new Map(Object.entries(await load(path)));

  async function save(): Promise<void> {
    const text = JSON.stringify({ version: 1, alerts: Object.fromEntries(alerts) });
    await writeFile(`${path}.new`, text, { mode: 0o600, flush: true });
    await rename(`${path}.new`, path);
  }

  await save();
  return memoryRecords(
    alerts,
    batchedWrites(() => save().catch(onError)),
  );
}

async function load(path: string): Promise<Record<string, unknown>> {
  const text = await readFile(path, "utf8").catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT") throw error;
    return "";
  });
  if (text.trim() === "") return {};
  const found = jsonIn(text);
  const saved = savedSchema.safeParse(found).data;
  if (saved) return saved.alerts;
  const refusal = isCollection(found) ? tooNew(path, found["version"], 1) : undefined;
  throw new Error(refusal ?? `${path} holds something other than Reknit's alerts, and was left as it is.`);
}
