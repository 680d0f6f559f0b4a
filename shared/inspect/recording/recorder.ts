import { soonest } from "../../base/duration.ts";
import { messageOf } from "../../base/errors.ts";
import { type ClusterEvent, keyOf, newEvent } from "../../model/event.ts";
import type { Trigger } from "../../model/journal.ts";
import { type ClusterKey, formatKey } from "../../model/names.ts";
import { type Capture, captureCluster, type CaptureSource, eventEntry } from "./capture.ts";
import type { Entry, EntryOf } from "./format.ts";

/** The recorder repairs nothing, so a plan that asks to look again at once would ask for ever. */
const shortestWaitMs = 1000;
const triggersKept = 10;
const routine = new Set(["Resync", "Recheck"]);

export interface RecorderOptions extends CaptureSource {
  write: (entry: Entry) => void;
  warn: (message: string) => void;
}

export interface Recorder {
  /** Records the event, and then the cluster if it has changed. Resolves once the cluster has been captured. */
  take(event: ClusterEvent): Promise<void>;
  /** Waits for the captures under way. */
  stop(): Promise<void>;
}

interface RecordedCluster {
  key: ClusterKey;
  triggers: Trigger[];
  capturing?: Promise<void>;
  timer?: NodeJS.Timeout;
  /** By concern. */
  lastPlans: Map<string, string>;
  lastFailures: string[];
}

/** Like the journal, it stores a snapshot only when the plan has changed. Events during a capture share the next one. */
export function startRecorder(options: RecorderOptions): Recorder {
  const { write, warn, now } = options;
  const clusters = new Map<string, RecordedCluster>();
  let stopped = false;

  function take(event: ClusterEvent): Promise<void> {
    const key = keyOf(event);
    const cluster: RecordedCluster = clusters.get(formatKey(key)) ?? {
      key,
      triggers: [],
      lastPlans: new Map(),
      lastFailures: [],
    };
    clusters.set(formatKey(key), cluster);
    const entry = eventEntry(event, now());
    if (!routine.has(entry.event.reason ?? "")) write(entry);
    cluster.triggers = [...cluster.triggers, entry.event].slice(-triggersKept);
    return (cluster.capturing ??= captureUntilCaughtUp(cluster));
  }

  async function captureUntilCaughtUp(cluster: RecordedCluster): Promise<void> {
    clearTimeout(cluster.timer);
    let waitMs: number | undefined;
    while (cluster.triggers.length > 0) {
      const capture = await captureCluster(cluster.key, cluster.triggers.splice(0), options).catch(
        (error: unknown): Capture => ({ entries: [], failures: [messageOf(error)] }),
      );
      writeChanges(cluster, capture);
      waitMs = soonest(capture.entries.map(({ plan }) => plan.lookAgainMs));
    }
    cluster.capturing = undefined;
    if (waitMs === undefined || stopped) return;
    const recheck = (): void =>
      void take(newEvent("cluster-changed", cluster.key, { reason: "Recheck" }, now()));
    cluster.timer = setTimeout(recheck, Math.max(waitMs, shortestWaitMs));
  }

  function writeChanges(cluster: RecordedCluster, { entries, failures }: Capture): void {
    for (const failure of failures.filter((each) => !cluster.lastFailures.includes(each)))
      warn(`Could not record ${formatKey(cluster.key)}: ${failure}`);
    cluster.lastFailures = failures;
    for (const entry of entries) {
      const fingerprint = fingerprintOf(entry);
      if (cluster.lastPlans.get(entry.concern) !== fingerprint) write(entry);
      cluster.lastPlans.set(entry.concern, fingerprint);
    }
  }

  return {
    take,
    async stop() {
      stopped = true;
      for (const { timer } of clusters.values()) clearTimeout(timer);
      await Promise.all([...clusters.values()].flatMap(({ capturing }) => capturing ?? []));
    },
  };
}

/** Leaves out what changes with time alone, such as the timers in a plan's memory, which the recorder never stores. */
function fingerprintOf({ plan: { state, summary, findings, members, repairs } }: EntryOf<"plan">): string {
  return JSON.stringify([state, summary, findings, members, repairs.map(({ id }) => id)]);
}
