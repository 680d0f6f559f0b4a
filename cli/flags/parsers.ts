import { InvalidArgumentError } from "commander";
import * as z from "zod";
import { durationSchema, milliseconds } from "../../shared/base/duration.ts";
import { dnsLabelSchema } from "../../shared/model/names.ts";

/** A flag's parser. A bad value becomes a usage error that names the flag. */
export function parsedBy<Value>(schema: z.ZodType<Value>): (text: string) => Value {
  return (text) => {
    const result = schema.safeParse(text);
    if (!result.success) throw new InvalidArgumentError(`It ${result.error.issues[0]?.message}.`);
    return result.data;
  };
}

export const parseName = parsedBy(dnsLabelSchema);

export function parseCount(most: number, least = 1): (text: string) => number {
  const message = `must be a whole number from ${least} to ${most}`;
  return parsedBy(z.coerce.number(message).int(message).min(least, message).max(most, message));
}

/** Gives milliseconds. */
export function parseDuration(least: string, most: string): (text: string) => number {
  const range = z
    .number()
    .min(milliseconds(least), `must be at least ${least}`)
    .max(milliseconds(most), `must be at most ${most}`);
  return parsedBy(durationSchema.transform(milliseconds).pipe(range));
}

/** For a flag that may be given many times, where order counts. */
export function repeated<Value>(
  parse: (text: string) => Value,
): (text: string, earlier?: Value[]) => Value[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}

/** The same, where a value that is given twice counts once. */
export function distinct(parse: (text: string) => string): (text: string, earlier?: string[]) => string[] {
  return (text, earlier = []) => [...new Set([...earlier, parse(text)])];
}
