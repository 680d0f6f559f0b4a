import type * as z from "zod";

/** Small JSON values of one kind, which several functions may change at once. */
export interface Records<Value> {
  get(id: string): Promise<Value | undefined>;
  all(): Promise<Value[]>;
  /**
   * Stores what `next` returns, in one atomic step, and gives that. Undefined deletes, and the same value writes nothing.
   * `next` may be called again, even with its own result.
   */
  change(id: string, next: (last: Value | undefined) => Value | undefined): Promise<Value | undefined>;
}

/** These are the table's keys, so they cannot be renamed. `trouble` holds a `SiteOutage`, and `vigil` a `SiteSilence`. */
type RecordKind = "alert" | "alert-sink" | "trouble" | "vigil" | "sweep";

export type RecordStore = <Value>(kind: RecordKind, schema: z.ZodType<Value>) => Records<Value>;

/** `onAlertChange` is awaited after each change to an alert. */
export function memoryRecords(
  alerts = new Map<string, unknown>(),
  onAlertChange?: () => Promise<void>,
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
        if (values === alerts) await onAlertChange?.();
        return value;
      },
    };
  };
}
