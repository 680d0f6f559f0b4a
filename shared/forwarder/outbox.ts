import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { within } from "../base/within.ts";
import { type ClusterEvent, type FunctionName, keyOf } from "../model/event.ts";
import { formatKey } from "../model/names.ts";
import type { Queue } from "../model/queue.ts";
import { isRoutine } from "../model/resync.ts";
import { backOff } from "./backoff.ts";
import type { Metrics } from "./metrics.ts";

const batchSize = 10;
const sendTimeoutMs = 15_000;

export interface OutboxOptions {
  queue: Queue;
  log: Log;
  metrics: Metrics;
}

/** The events on their way to one function: at most one a cluster, besides the batch in flight. */
export class Outbox {
  /** Whether the last batch was accepted whole. */
  working = true;
  readonly #to: FunctionName;
  readonly #options: OutboxOptions;
  /** Both are by subject. Changes go before routine resyncs. */
  readonly #changes = new Map<string, ClusterEvent>();
  readonly #routine = new Map<string, ClusterEvent>();
  #inFlight = 0;
  #sending: Promise<void> | undefined;
  #failures = 0;
  #pause = new AbortController();
  #closed = false;

  constructor(to: FunctionName, options: OutboxOptions) {
    this.#to = to;
    this.#options = options;
  }

  get pending(): number {
    return this.#changes.size + this.#routine.size + this.#inFlight;
  }

  put(event: ClusterEvent): void {
    if (this.#waiting(event)) this.#options.metrics.coalesced.inc({ function: this.#to });
    this.#keep(event);
    // No timer: a batch is whatever gathered in this tick, or while the last one was in flight.
    this.#sending ??= Promise.resolve().then(() => this.#sendAll());
  }

  /** Tries again at once, and gives up on whatever is left after `ms`. */
  async drain(ms: number): Promise<void> {
    this.#failures = 0;
    this.#pause.abort();
    this.#pause = new AbortController();
    await within(ms, this.#sending ?? Promise.resolve()).catch(() => {
      this.#options.log.warn("Stopped with events unsent; the next start wakes every cluster", {
        function: this.#to,
        events: this.pending,
      });
    });
    this.#closed = true;
    this.#pause.abort();
  }

  #waiting({ subject }: ClusterEvent): ClusterEvent | undefined {
    return this.#changes.get(subject) ?? this.#routine.get(subject);
  }

  /** A resync never displaces a change, which wakes the same concerns and says more. */
  #keep(event: ClusterEvent): void {
    if (!isRoutine(event)) {
      this.#routine.delete(event.subject);
      this.#changes.set(event.subject, event);
    } else if (!this.#changes.has(event.subject)) this.#routine.set(event.subject, event);
  }

  async #sendAll(): Promise<void> {
    while (this.pending > 0 && !this.#closed) {
      const batch = takeFrom(this.#changes, batchSize);
      batch.push(...takeFrom(this.#routine, batchSize - batch.length));
      this.#inFlight = batch.length;
      const refused = await this.#send(batch);
      this.#inFlight = 0;
      for (const event of refused) if (!this.#changes.has(event.subject)) this.#keep(event);
      // While some get through, one that keeps being refused must not slow the others.
      this.#failures = refused.length < batch.length ? 0 : this.#failures + 1;
      if (this.#failures > 0) await backOff(this.#failures, this.#pause.signal);
    }
    this.#sending = undefined;
  }

  /** Resolves with the events to send again. */
  async #send(batch: ClusterEvent[]): Promise<ClusterEvent[]> {
    const { queue, log, metrics } = this.#options;
    const labels = { function: this.#to };
    let refused = batch;
    let error = "The queue refused them.";
    try {
      refused = await within(sendTimeoutMs, queue.send(batch));
    } catch (failure) {
      error = messageOf(failure);
    }
    metrics.sent.inc(labels, batch.length - refused.length);
    for (const event of batch) if (!refused.includes(event)) logSent(log, this.#to, event);
    if (refused.length > 0) {
      metrics.sendFailures.inc(labels);
      log.warn("Could not send events; trying again", { ...labels, events: refused.length, error });
    } else if (!this.working) log.info("Sending again", labels);
    this.working = refused.length === 0;
    return refused;
  }
}

/** The functions log under the same id. */
function logSent(log: Log, to: FunctionName, event: ClusterEvent): void {
  const { reason, object } = event.data ?? {};
  if (isRoutine(event)) return;
  const what = [object?.kind, object?.name, reason].filter(Boolean).join(" ");
  log.info(`Told ${to}: ${what}`, { cluster: formatKey(keyOf(event)), eventIds: [event.id] });
}

function takeFrom(waiting: Map<string, ClusterEvent>, count: number): ClusterEvent[] {
  const taken: ClusterEvent[] = [];
  for (const [subject, event] of waiting) {
    if (taken.length === count) break;
    taken.push(event);
    waiting.delete(subject);
  }
  return taken;
}
