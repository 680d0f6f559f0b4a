import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { localBackend } from "../../../shared/adapters/local/backend.ts";
import { fileJournal } from "../../../shared/adapters/local/journal.ts";
import { memoryQueue } from "../../../shared/adapters/local/queue.ts";
import { silent } from "../../../shared/base/log.ts";
import { type JournalEntry, journalEntrySchema } from "../../../shared/model/journal.ts";
import { visibilityMs } from "../../../shared/model/limits.ts";
import { type ClusterKey, formatKey } from "../../../shared/model/names.ts";
import type { Handlers } from "../../../shared/runtime/handler.ts";
import type { Backend } from "../../../shared/runtime/runtime.ts";
import { startLocalAws } from "../../lab/aws/local-aws.ts";
import { startPoller } from "../../lab/aws/poller.ts";

export const backendNames = ["embedded", "aws"] as const;
export const longWait = { timeout: 100_000, interval: 20 };

export interface TestBackend extends Backend {
  deliverTo: (handlers: Handlers) => void;
  /** Stops delivering, and waits for the running functions. */
  drain: () => Promise<void>;
  /** Read back from the store. */
  entries: (key: ClusterKey) => Promise<JournalEntry[]>;
}

export function openBackend(
  name: (typeof backendNames)[number],
  retryMs = visibilityMs,
): Promise<TestBackend> {
  return name === "aws" ? openAws(retryMs) : openEmbedded(retryMs);
}

export async function folderForTest() {
  const folder = await mkdtemp(join(tmpdir(), "reknit-test-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  return folder;
}

export async function openAws(retryMs = visibilityMs) {
  const aws = await startLocalAws(retryMs);
  let poller: ReturnType<typeof startPoller> | undefined;
  const drain = async () => poller?.stop();
  onTestFinished(() => drain().then(() => aws.stop()));
  return {
    ...aws.backend,
    aws,
    drain,
    deliverTo: (handlers: Handlers) => void (poller = startPoller(aws.queues, handlers, silent)),
    entries: async (key: ClusterKey) => (await aws.backend.journal.read(key)).entries,
  };
}

async function openEmbedded(retryMs: number): Promise<TestBackend> {
  const file = join(await folderForTest(), "journal.jsonl");
  const queue = memoryQueue(silent, retryMs);
  onTestFinished(() => queue.stop());
  return {
    ...localBackend(silent, await fileJournal(file)),
    queue,
    drain: () => queue.stop(),
    deliverTo: (handlers) => queue.deliverTo(handlers),
    entries: async (key) =>
      (await readFile(file, "utf8"))
        .split("\n")
        .filter(Boolean)
        .map((line) => journalEntrySchema.parse(JSON.parse(line)))
        .filter((entry) => formatKey(entry) === formatKey(key)),
  };
}

export function planEntry(key: ClusterKey, time: string, seen: unknown = {}): JournalEntry {
  const cluster = { namespace: key.namespace, name: key.name, uid: "u" };
  return {
    version: 1,
    kind: "plan",
    time,
    ...key,
    pass: "p",
    concern: "membership",
    triggers: [],
    snapshot: { now: time, cluster, spec: {}, memory: {}, seen },
    plan: { state: "Healthy", summary: "Whole.", ready: true, findings: [], repairs: [] },
    holds: [],
  };
}
