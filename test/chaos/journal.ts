import { EventEmitter, once } from "node:events";
import { closeSync, fstatSync, openSync, readSync, watch } from "node:fs";
import { type JournalEntry, journalEntrySchema } from "../../shared/model/journal.ts";

/** Reads Reknit's journal as it grows. It keeps only the passes that acted, without their snapshots. */
export function followJournal(file: string) {
  const descriptor = openSync(file, "a+");
  const heals = new EventEmitter();
  const entries: JournalEntry[] = [];
  let position = 0;

  function catchUp() {
    const bytes = Buffer.alloc(fstatSync(descriptor).size - position);
    readSync(descriptor, bytes, 0, bytes.length, position);
    const complete = bytes.subarray(0, bytes.lastIndexOf("\n") + 1);
    position += complete.length;
    for (const entry of complete.toString().split("\n").flatMap(parse)) {
      if (entry.kind === "outcome") entries.push(entry);
      if (entry.kind !== "plan" || !letsRepairThrough(entry)) continue;
      entries.push({ ...entry, snapshot: { ...entry.snapshot, seen: undefined } });
      heals.emit(entry.namespace);
    }
    return entries;
  }

  const watcher = watch(file, catchUp);
  return {
    /** Resolves when a plan is about to be carried out there, or after `withinMs`. */
    async nextHeal(namespace: string, withinMs: number) {
      await once(heals, namespace, { signal: AbortSignal.timeout(withinMs) }).catch(() => undefined);
    },
    /** How many passes began to act, and never told the outcome. */
    cutShort() {
      const ended = new Set(
        catchUp()
          .filter(({ kind }) => kind === "outcome")
          .map(passOf),
      );
      return entries.filter((entry) => !ended.has(passOf(entry))).length;
    },
    close() {
      watcher.close();
      closeSync(descriptor);
    },
  };
}
export type FollowedJournal = ReturnType<typeof followJournal>;

function letsRepairThrough({ plan, holds }: Extract<JournalEntry, { kind: "plan" }>) {
  return plan.repairs.some(({ id }) => !holds.some(({ repair }) => repair === id));
}

function passOf(entry: JournalEntry) {
  return "concern" in entry ? `${entry.pass}/${entry.concern}` : "";
}

function parse(line: string) {
  try {
    return [journalEntrySchema.parse(JSON.parse(line))];
  } catch (error) {
    // A kill can cut a line short, and Reknit acts on no plan that it has not finished writing.
    if (error instanceof SyntaxError) return [];
    throw error;
  }
}
