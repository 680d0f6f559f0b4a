import type { Log } from "../../base/log.ts";
import { within } from "../../base/within.ts";
import { type FunctionName, functionOf, keyOf } from "../../model/event.ts";
import { maxReceives, timeoutMs, visibilityMs } from "../../model/limits.ts";
import { formatKey } from "../../model/names.ts";
import type { Queue } from "../../model/queue.ts";
import { isRoutine } from "../../model/resync.ts";
import type { Handlers } from "../../runtime/handler.ts";
import type { QueueRecord } from "../../runtime/message.ts";
import { roomMs, threadPace } from "./pace.ts";

/** Invocations at once, in a lane. No site can take another's, and no routine look can take those of news. */
const concurrency = 32;
const longestDelayMs = 900_000;
const drainMs = 5000;
/** Passes share one thread, so a routine look waits this long for a moment when no other runs. Then it is paced. */
const patienceMs = 1000;

interface Stored {
  id: string;
  to: FunctionName;
  lane: string;
  cluster: string;
  body: string;
  sentAt: number;
  receives: number;
  routine: boolean;
  patient: boolean;
  firstReceivedAt?: number;
}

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
  const pace = threadPace();
  let handlers: Handlers | undefined;
  let stopping = false;
  let pacing = false;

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
    if (message.patient)
      after(patienceMs, () => {
        message.patient = false;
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
        if (first?.routine) pace.started();
        due.delete(cluster);
        const invocation: Promise<void> = invoke(handlers[name], batch).finally(() => {
          running.delete(invocation);
          dispatch();
        });
        running.add(invocation);
      }
    }
  }

  function mustWait({ patient }: Stored): boolean {
    if (stopping || allRunning().length === 0) return false;
    if (patient) return true;
    if (pace.hasRoom()) return false;
    if (!pacing)
      after(roomMs, () => {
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
          { ...message, sentAt: steadyNow(), receives: 0, routine, patient: routine },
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

/** It never steps back, so this queue has no skew to allow for. */
function steadyNow(): number {
  return performance.timeOrigin + performance.now();
}
