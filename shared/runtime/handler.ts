import middy from "@middy/core";
import sqsPartialBatchFailure from "@middy/sqs-partial-batch-failure";
import type { Context, SQSBatchResponse } from "aws-lambda";
import { messageOf, TimedOut } from "../base/errors.ts";
import { within } from "../base/within.ts";
import { predates, Refused, type Site, watches } from "../fleet/sites/site.ts";
import { type FunctionName, functionNames, keyOf } from "../model/event.ts";
import { timeoutMs, visibilityMs } from "../model/limits.ts";
import { type ClusterKey, formatKey } from "../model/names.ts";
import { othersIn } from "../model/resync.ts";
import { type BundledResync, runBundledResyncs } from "./bundled-resyncs.ts";
import { idsOf, type Message, queueClock, type QueueRecord, readMessage } from "./message.ts";
import type { Runtime } from "./runtime.ts";
import { runIsolated, type OutageReads } from "./site-isolation.ts";
import { hasTimeAfter } from "./task.ts";

/** A task is given up this long before the timeout, so that a cluster that hangs fails only its own messages. */
const replyMarginMs = 250;

interface Batch {
  Records: QueueRecord[];
}
type Countdown = Pick<Context, "getRemainingTimeInMillis">;

export type Handler = (batch: Batch, context: Countdown) => Promise<SQSBatchResponse>;
export type Handlers = Record<FunctionName, Handler>;

/** The function that takes one queue's events, and reconciles the clusters that they name. */
export function reconcileOn(name: FunctionName, runtime: Runtime): Handler {
  const logger = (error: unknown, record: QueueRecord): void =>
    runtime.log.warn("A message failed, and returns to its queue", {
      function: name,
      ...idsOf(record),
      error: messageOf(error),
    });
  // Middy's own timeout would fail the whole batch.
  const handler = middy<Batch>({ timeoutEarlyInMillis: 0 })
    .use(sqsPartialBatchFailure({ logger }))
    .handler(({ Records }: Batch, context: Countdown) => handleBatch(Records, name, runtime, context));
  // Middy's types do not follow a middleware that replaces the response.
  return handler as unknown as Handler;
}

export function allHandlers(runtime: Runtime): Handlers {
  return Object.fromEntries(functionNames.map((name) => [name, reconcileOn(name, runtime)])) as Handlers;
}

/** A cluster's messages share one task, and the tasks run side by side. */
async function handleBatch(
  records: QueueRecord[],
  name: FunctionName,
  runtime: Runtime,
  context: Countdown,
): Promise<PromiseSettledResult<void>[]> {
  const remainingMs = Math.min(context.getRemainingTimeInMillis(), timeoutMs);
  const clocks = { invokedAt: Date.now() + remainingMs - timeoutMs, queueNow: queueClock(records) };
  const outages: OutageReads = new Map();
  const groups = new Map<string, { messages: Message[]; done: Promise<void> }>();
  const bundled: BundledResync[] = [];

  /** Reknit's own events are checked too, since a site's credentials may reach beyond the namespaces that it allows. */
  async function admit({ site: siteName, namespace }: ClusterKey, sender: string | undefined): Promise<Site> {
    const site = await runtime.sites.admit(siteName, sender, namespace);
    if (watches(site, namespace)) return site;
    throw new Refused(`Namespace "${namespace}" is not among those of site "${siteName}".`);
  }

  function join(message: Message, { attributes: { SenderId: sender } }: QueueRecord): Promise<void> {
    const key = keyOf(message.event);
    const id = `${formatKey(key)} ${sender}`;
    let group = groups.get(id);
    if (!group) {
      // `admit` is asynchronous, so the whole batch has been grouped before the task starts.
      const messages: Message[] = [];
      const task = admit(key, sender).then(async (site) => {
        const own = messages.filter(({ sentAt }) => !predates(sentAt, site));
        if (own.length > 0) await runIsolated(own, { ...runtime, ...clocks, key, site }, outages);
        else runtime.log.info("Dropped an event from before its site was added", { cluster: formatKey(key) });
      });
      group = { messages, done: within(clocks.invokedAt + timeoutMs - replyMarginMs - Date.now(), task) };
      groups.set(id, group);
    }
    group.messages.push(message);
    return group.done;
  }

  async function handleRecord(record: QueueRecord): Promise<void> {
    const message = readMessage(name, record);
    // A retry is for the message's own cluster. The bundled ones are skipped if they have had a newer resync by now.
    if (!message.redelivered || (message.event.data?.resyncMs ?? 0) > visibilityMs)
      for (const event of othersIn(message.event)) bundled.push({ message: { ...message, event }, record });
    await join(message, record);
  }

  async function deadLetterIfRefused(record: QueueRecord, error: unknown): Promise<void> {
    if (!(error instanceof Refused)) throw error;
    await runtime.deadLetter({ from: name, body: record.body, reason: error.message });
    runtime.log.error(`Refused a message: ${error.message}`, { function: name, ...idsOf(record) });
  }

  const settled = Promise.allSettled(
    records.map((record) => handleRecord(record).catch((error) => deadLetterIfRefused(record, error))),
  );
  await runBundledResyncs(bundled, runtime.log, async ({ message, record }) => {
    if (!hasTimeAfter(0, clocks)) throw new TimedOut("The function has too little time left.");
    await join(message, record);
  });
  return settled;
}
