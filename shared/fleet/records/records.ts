import type * as z from "zod";

/** Small JSON values of one kind, which several functions may change at once. */
export interface Records<Value> {
  get(id: string): Promise<Value | undefined>;
  /** Read a page at a time. */
  all(): Promise<Value[]>;
  /**
   * Stores what `next` returns, in one atomic step, and gives that. Undefined deletes, and the same value writes nothing.
   * `next` may be called again, even with its own result.
   */
  change(id: string, next: (last: Value | undefined) => Value | undefined): Promise<Value | undefined>;
}

export type RecordKind = "alert" | "alert-sink" | "trouble" | "vigil" | "sweep";

export type RecordStore = <Value>(kind: RecordKind, schema: z.ZodType<Value>) => Records<Value>;
