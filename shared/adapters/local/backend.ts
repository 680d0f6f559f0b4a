import type { Log } from "../../base/log.ts";
import type { Journal } from "../../model/journal.ts";
import type { Backend } from "../../runtime/runtime.ts";
import { memoryLock } from "./lock.ts";
import { type MemoryQueue, memoryQueue } from "./queue.ts";

export interface LocalBackend extends Backend {
  queue: MemoryQueue;
}

/** Nothing but the journal outlives the process, and nothing needs to: the next start wakes every cluster. */
export function localBackend(log: Log, journal: Journal = { append: async () => {} }): LocalBackend {
  return {
    queue: memoryQueue(log),
    // The handler has logged the reason, and there is no queue to keep the letter in.
    deadLetter: async () => {},
    lock: memoryLock(),
    journal,
    clockSkewMs: 0,
  };
}
