import { readFile, rename, writeFile } from "node:fs/promises";
import * as z from "zod";
import { tooNew } from "../../base/format-version.ts";
import { isCollection, jsonIn } from "../../base/json.ts";
import type { RecordStore } from "./records.ts";

const savedSchema = z.strictObject({ version: z.literal(1), alerts: z.record(z.string(), z.unknown()) });

/** `changed` is awaited after each change to an alert. */
export function memoryRecords(
  alerts = new Map<string, unknown>(),
  changed?: () => Promise<void>,
): RecordStore {
  const kinds = new Map([["alert", alerts]]);
  return (kind, schema) => {
    const values = kinds.get(kind) ?? new Map<string, unknown>();
    kinds.set(kind, values);
    const read = (id: string): z.output<typeof schema> | undefined =>
      values.has(id) ? schema.parse(values.get(id)) : undefined;
    return {
      get: async (id) => read(id),
      all: async () => [...values.values()].map((value) => schema.parse(value)),
      async change(id, next) {
        const last = read(id);
        const value = next(last);
        if (value === last) return value;
        if (value === undefined) values.delete(id);
        else values.set(id, value);
        if (values === alerts) await changed?.();
        return value;
      },
    };
  };
}

/**
 * Keeps the alerts in a file too. The other kinds hold only leases and backoffs, which end with the process.
 * Rejects at once if the file cannot be written. A later failure goes to `onError`, since a full disk must stop no page.
 */
export async function fileRecords(path: string, onError: (error: unknown) => void): Promise<RecordStore> {
  const alerts = new Map(Object.entries(await load(path)));
  let next: Promise<void> | undefined;
  let last = Promise.resolve();

  async function save(): Promise<void> {
    next = undefined;
    const text = JSON.stringify({ version: 1, alerts: Object.fromEntries(alerts) });
    await writeFile(`${path}.new`, text, { mode: 0o600, flush: true });
    await rename(`${path}.new`, path);
  }

  await save();
  // Changes that arrive during one write share the next.
  return memoryRecords(alerts, () => (last = next ??= last.then(save).catch(onError)));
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
