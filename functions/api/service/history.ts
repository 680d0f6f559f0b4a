import { allPages } from "../../../shared/base/all-pages.ts";
import type { Caller } from "../../../shared/fleet/access/token.ts";
import type { Page } from "../../../shared/fleet/state/lists.ts";
import type { Step } from "../../../shared/inspect/timeline/step.ts";
import { outcomeWithinMs, stepsOf } from "../../../shared/inspect/timeline/timeline.ts";
import type { JournalEntry, ReadableJournal } from "../../../shared/model/journal.ts";
import type { ClusterKey } from "../../../shared/model/names.ts";
import type { ApiDependencies } from "../dependencies.ts";
import { Problem } from "../problem.ts";
import { cursorOf, type HistoryQuery, placeOf } from "../queries.ts";
import { allowedKey } from "./rights.ts";

const placeShape = /^\d{4}-[\d:.TZ-]{19}#[\w#-]{1,40}$/;
/** The most entries to read around one pass. A cluster has one pass at a time, so it writes far fewer. */
const mostNearby = 1000;

export interface HistoryReads {
  /** Newest first. `limit` counts the journal's entries, of which a step has one or two. */
  history(key: ClusterKey, query: HistoryQuery): Promise<Page<Step>>;
  /** JSON Lines, as `reknit replay` opens them. `time` is that of any of the pass's steps. */
  recording(key: ClusterKey, pass: string, time: string): Promise<string>;
}

export function historyReads({ journal }: ApiDependencies, caller: Caller): HistoryReads {
  return {
    async history(given, { since, until, limit, cursor }) {
      const key = allowedKey(caller, given);
      const [from, to] = [since, until].map((time) => (time === undefined ? undefined : new Date(time)));
      const place = placeOf(cursor, placeShape);
      if (place && ((from && place < from.toISOString()) || (to && place > `${to.toISOString()}~`)))
        throw new Problem("BadRequest", "cursor: it is not between since and until.");

      const { entries, next } = await journal.read(key, {
        from,
        to,
        limit,
        cursor: place,
        newestFirst: true,
      });
      const oldestFirst = entries.toReversed();
      const steps = stepsOf(oldestFirst);
      // A plan's outcome may be on the page before, or after `until`.
      const open = (place ?? to) && steps.findLast(lacksOutcome);
      const later = open ? await nearby(journal, key, Date.parse(open.time), 0) : [];
      const all = [...oldestFirst, ...later.filter(({ kind }) => kind === "outcome")];
      return { items: stepsOf(all).toReversed(), next: cursorOf(next) };
    },

    async recording(given, pass, time) {
      const key = allowedKey(caller, given);
      const around = await nearby(journal, key, Date.parse(time), outcomeWithinMs);
      const entries = around.filter((entry) => "pass" in entry && entry.pass === pass);
      if (!entries.some(({ kind }) => kind === "plan"))
        throw new Problem("NotFound", "The journal has no snapshot of that pass. It may have expired.");
      return entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");
    },
  };
}

function lacksOutcome(step: Step): boolean {
  return step.kind === "pass" && step.actions.some(({ result }) => result === "unknown");
}

async function nearby(
  journal: ReadableJournal,
  key: ClusterKey,
  time: number,
  backMs: number,
): Promise<JournalEntry[]> {
  const range = { from: new Date(time - backMs), to: new Date(time + outcomeWithinMs) };
  const entries: JournalEntry[] = [];
  for await (const page of allPages((cursor) => journal.read(key, { ...range, cursor }))) {
    entries.push(...page.entries);
    if (entries.length >= mostNearby) break;
  }
  return entries;
}
