import { performance as thread } from "node:perf_hooks";
import type { Log } from "../../base/log.ts";
import { within } from "../../base/within.ts";
import { type FunctionName, functionOf, keyOf } from "../../model/event.ts";
import { maxReceives, timeoutMs, visibilityMs } from "../../model/limits.ts";
import { formatKey } from "../../model/names.ts";
import type { Queue } from "../../model/queue.ts";
import { isRoutine } from "../../model/resync.ts";
import type { Handlers } from "../../runtime/handler.ts";
import type { QueueRecord } from "../../runtime/message.ts";

/** Invocations at once, in each lane. */
const concurrency = 32;
const longestDelayMs = 900_000;
const drainMs = 5000;

/**
 * All passes share one thread, so routine events, such as resyncs, make way for the others. For `yieldMs`, one starts
 * only if nothing else runs. After that, the next starts each time that the thread has been idle for `idleMs`. So
 * they overlap while they wait for a slow site, but not while they wait for the CPU, which would delay a heal.
 * One starts at least every `longestGapMs`. That is several times a pass's CPU time, so they cannot pile up.
 */
const pace = { yieldMs: 1000, idleMs: 10, longestGapMs: 100 };

interface Stored {
  id: string;
  to: FunctionName;
  lane: string;
  cluster: string;
  body: string;
  sentAt: number;
  receives: number;
  routine: boolean;
  /** It is routine, and has not yet waited for `yieldMs`. */
  yields: boolean;
  firstReceivedAt?: number;
}

/** Each type of event at each site has a lane for routine events and one for the rest, so that none can crowd out another. */
interface Lane {
  name: FunctionName;
  /** By cluster. */
  due: Map<string, Stored[]>;
  running: Set<Promise<void>>;
}

export interface MemoryQueue extends Queue {
  /** Messages wait until this is called. */
  deliverTo(handlers: Handlers): void;
  /** Delivers what is due for a few seconds, drops the rest, and waits for the running functions. */
  stop(): Promise<void>;
}

/** Does in one process what SQS and Lambda's poller do. A batch is all that waits for one cluster. */
export function memoryQueue(log: Log, retryMs: number = visibilityMs): MemoryQueue {
  const lanes = new Map<string, Lane>();
  const timers = new Set<NodeJS.Timeout>();
  let handlers: Handlers | undefined;
  let stopping = false;
  let pacing = false;
  let lastRoutine = { at: -Infinity, idleMs: 0 };

  function after(ms: number, step: () => void): void {
    const timer = setTimeout(() => timers.delete(timer) && step(), ms);
    timers.add(timer);
  }

  function allRunning(): Promise<void>[] {
    return [...lanes.values()].flatMap((lane) => [...lane.running]);
  }

  function put(message: Stored, delayMs: number): void {
    if (stopping) return;
    if (delayMs > 0) return after(delayMs, () => put(message, 0));
    if (message.yields)
      after(pace.yieldMs, () => {
        message.yields = false;
        dispatch();
      });
    const lane: Lane = lanes.get(message.lane) ?? { name: message.to, due: new Map(), running: new Set() };
    lanes.set(message.lane, lane);
    const batch = lane.due.get(message.cluster) ?? [];
    batch.push(message);
    lane.due.set(message.cluster, batch);
    queueMicrotask(dispatch);
  }

  function dispatch(): void {
    for (const { name, due, running } of lanes.values()) {
      for (const [cluster, batch] of due) {
        if (!handlers || running.size >= concurrency) break;
        const [first] = batch;
        if (first?.routine && mustWait(first)) break;
        if (first?.routine) lastRoutine = { at: performance.now(), idleMs: idleMs() };
        due.delete(cluster);
        const invocation: Promise<void> = invoke(handlers[name], batch).finally(() => {
          running.delete(invocation);
          dispatch();
        });
        running.add(invocation);
      }
    }
  }

  function mustWait({ yields }: Stored): boolean {
    if (stopping || allRunning().length === 0) return false;
    if (yields) return true;
    if (idleMs() - lastRoutine.idleMs >= pace.idleMs) return false;
    if (performance.now() - lastRoutine.at >= pace.longestGapMs) return false;
    if (!pacing)
      after(pace.idleMs, () => {
        pacing = false;
        dispatch();
      });
    pacing = true;
    return true;
  }

  async function invoke(handler: Handlers[FunctionName], batch: Stored[]): Promise<void> {
    const end = Date.now() + timeoutMs;
    const failed = await handler(
      { Records: batch.map(receive) },
      { getRemainingTimeInMillis: () => end - Date.now() },
    ).then(
      ({ batchItemFailures }) => new Set(batchItemFailures.map(({ itemIdentifier }) => itemIdentifier)),
      () => new Set(batch.map(({ id }) => id)),
    );
    for (const message of batch.filter(({ id }) => failed.has(id))) {
      if (message.receives < maxReceives) put(message, retryMs);
      else log.error(`Gave up on an event after ${maxReceives} tries`, { cluster: message.cluster });
    }
  }

  async function idle(): Promise<void> {
    dispatch();
    const running = allRunning();
    if (running.length > 0) await Promise.all(running).then(idle);
  }

  return {
    async send(events, { delayMs = 0 } = {}) {
      for (const event of events) {
        const routine = isRoutine(event);
        const message = {
          id: crypto.randomUUID(),
          to: functionOf(event),
          lane: `${event.type} ${event.source} ${routine}`,
          cluster: formatKey(keyOf(event)),
          body: JSON.stringify(event),
        };
        put(
          { ...message, sentAt: steadyNow(), receives: 0, routine, yields: routine },
          Math.min(delayMs, longestDelayMs),
        );
      }
      return [];
    },
    deliverTo(given) {
      handlers = given;
      dispatch();
    },
    async stop() {
      stopping = true;
      timers.forEach(clearTimeout);
      await within(drainMs, idle()).catch(() => lanes.forEach(({ due }) => due.clear()));
      await idle();
    },
  };
}

function receive(message: Stored): QueueRecord {
  message.receives += 1;
  message.firstReceivedAt ??= steadyNow();
  return {
    messageId: message.id,
    body: message.body,
    attributes: {
      SentTimestamp: String(message.sentAt),
      ApproximateFirstReceiveTimestamp: String(message.firstReceivedAt),
      ApproximateReceiveCount: String(message.receives),
    },
  };
}

function idleMs(): number {
  return thread.eventLoopUtilization().idle;
}

/** It never steps back, so this queue has no skew to allow for. */
function steadyNow(): number {
  return performance.timeOrigin + performance.now();
}
