import * as z from "zod";
import { BadFile, parseAt, type Place } from "../../base/bad-file.ts";
import { tooNew } from "../../base/format-version.ts";
import { entryBaseSchema, journalEntrySchema, journalVersion, triggerSchema } from "../../model/journal.ts";

/** An event as it arrived. A journal has only those that led to a stored plan, inside that plan's entry. */
const eventEntrySchema = entryBaseSchema.extend({ kind: z.literal("event"), event: triggerSchema });
export type EventEntry = z.infer<typeof eventEntrySchema>;

/** A recording is a journal that may also hold events, so whatever reads one reads the other. */
const entrySchema = z.discriminatedUnion("kind", [...journalEntrySchema.options, eventEntrySchema]);
export type Entry = z.infer<typeof entrySchema>;
export type EntryOf<Kind extends Entry["kind"]> = Extract<Entry, { kind: Kind }>;

export interface PlacedEntry {
  entry: Entry;
  place: Place;
}

const compiled = z.compile(entrySchema);

export function parseEntry(value: { version?: unknown }, place: Place): Entry {
  const refusal = tooNew("this entry", value.version, journalVersion);
  if (refusal) throw new BadFile(place, refusal);
  return parseAt(place, "the entry", compiled, value);
}
