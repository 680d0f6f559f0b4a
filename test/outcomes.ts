import type { JournalEntry } from "../shared/model/journal.ts";

/** What became of each action in these entries of a journal. */
export function outcomesIn(entries: JournalEntry[]) {
  return entries.flatMap((entry) => (entry.kind === "outcome" ? entry.outcomes : []));
}
