import { soonest } from "../../base/duration.ts";
import { messageOf } from "../../base/errors.ts";
import { type ClusterEvent, keyOf, newEvent } from "../../model/event.ts";
import type { Trigger } from "../../model/journal.ts";
import { type ClusterKey, formatKey } from "../../model/names.ts";
import type { Entry, EntryOf } from "./format.ts";
import { type Camera, eventEntry, type Picture, takePicture } from "./picture.ts";

/** Nothing is being mended from here, so a plan's wish to look again at once would never end. */
const shortestWaitMs = 1000;
const triggersKept = 10;
const routine = new Set(["Resync", "Recheck"]);

export interface RecorderOptions extends Camera {
  write: (entry: Entry) => void;
  warn: (message: string) => void;
}

export interface Recorder {
  /** Records the event, and then the cluster if it has changed. Resolves once it has been looked at. */
  take(event: ClusterEvent): Promise<void>;
  /** Waits for the looks under way. */
  stop(): Promise<void>;
}

interface Subject {
  key: ClusterKey;
  triggers: Trigger[];
  looking?: Promise<void>;
  timer?: NodeJS.Timeout;
  /** By concern. */
  lastPlans: Map<string, string>;
  lastFailures: string[];
}

/** Like the journal, it stores a snapshot only when the plan is news. Events that come during a look share the next. */
export function startRecorder(options: RecorderOptions): Recorder {
  const { write, warn, now } = options;
  const subjects = new Map<string, Subject>();
  let stopped = false;

  function take(event: ClusterEvent): Promise<void> {
    const key = keyOf(event);
    const subject: Subject = subjects.get(formatKey(key)) ?? {
      key,
      triggers: [],
      lastPlans: new Map(),
      lastFailures: [],
    };
    subjects.set(formatKey(key), subject);
    const entry = eventEntry(event, now());
    if (!routine.has(entry.event.reason ?? "")) write(entry);
    subject.triggers = [...subject.triggers, entry.event].slice(-triggersKept);
    return (subject.looking ??= lookUntilCaughtUp(subject));
  }

  async function lookUntilCaughtUp(subject: Subject): Promise<void> {
    clearTimeout(subject.timer);
    let waitMs: number | undefined;
    while (subject.triggers.length > 0) {
      const picture = await takePicture(subject.key, subject.triggers.splice(0), options).catch(
        (error: unknown): Picture => ({ entries: [], failures: [messageOf(error)] }),
      );
      develop(subject, picture);
      waitMs = soonest(picture.entries.map(({ plan }) => plan.lookAgainMs));
    }
    subject.looking = undefined;
    if (waitMs === undefined || stopped) return;
    const recheck = (): void =>
      void take(newEvent("cluster-changed", subject.key, { reason: "Recheck" }, now()));
    subject.timer = setTimeout(recheck, Math.max(waitMs, shortestWaitMs));
  }

  function develop(subject: Subject, { entries, failures }: Picture): void {
    for (const failure of failures.filter((each) => !subject.lastFailures.includes(each)))
      warn(`Could not record ${formatKey(subject.key)}: ${failure}`);
    subject.lastFailures = failures;
    for (const entry of entries) {
      const gist = gistOf(entry);
      if (subject.lastPlans.get(entry.concern) !== gist) write(entry);
      subject.lastPlans.set(entry.concern, gist);
    }
  }

  return {
    take,
    async stop() {
      stopped = true;
      for (const { timer } of subjects.values()) clearTimeout(timer);
      await Promise.all([...subjects.values()].flatMap(({ looking }) => looking ?? []));
    },
  };
}

/** Without what moves with the clock, such as a memory that nobody stores. */
function gistOf({ plan: { state, summary, findings, members, repairs } }: EntryOf<"plan">): string {
  return JSON.stringify([state, summary, findings, members, repairs.map(({ id }) => id)]);
}
