import type * as z from "zod";
import { toDotPath } from "zod/v4/core";

export interface Place {
  file: string;
  line?: number;
}

/** Its message never quotes the file, which may hold Secrets. */
export class BadFile extends Error {
  override name = "BadFile";

  constructor({ file, line }: Place, cause: string) {
    super(`${file}${line === undefined ? "" : `:${line}`}: ${cause}`);
  }
}

/** zod names the field and the expected type, and does not quote the value. */
export function parseAt<Item>(place: Place, what: string, schema: z.ZodType<Item>, value: unknown): Item {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new BadFile(place, `${what} has a bad ${toDotPath(issue?.path ?? [])}: ${issue?.message}`);
}
