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
import { idsOf, type Message, queueClock, type QueueRecord, readMessage } from "./message.ts";
import { type Other, resyncOthers } from "./others.ts";
import type { Runtime } from "./runtime.ts";
import { isolatedTurn, type TroublesRead } from "./site-isolation.ts";
import { hasTimeAfter } from "./task.ts";

/** Kept back from the timeout, so that a cluster that hangs fails alone. */
const answeringMs = 250;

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
    .handler(({ Records }: Batch, context: Countdown) => settle(Records, name, runtime, context));
  // Middy's types do not follow a middleware that replaces the response.
  return handler as unknown as Handler;
}

export function allHandlers(runtime: Runtime): Handlers {
  return Object.fromEntries(functionNames.map((name) => [name, reconcileOn(name, runtime)])) as Handlers;
}

/** A cluster's messages share one turn, and the turns run side by side. */
async function settle(
  records: QueueRecord[],
  name: FunctionName,
  runtime: Runtime,
  context: Countdown,
): Promise<PromiseSettledResult<void>[]> {
  const remainingMs = Math.min(context.getRemainingTimeInMillis(), timeoutMs);
  const clocks = { invokedAt: Date.now() + remainingMs - timeoutMs, queueNow: queueClock(records) };
  const troubles: TroublesRead = new Map();
  const groups = new Map<string, { messages: Message[]; done: Promise<void> }>();
  const others: Other[] = [];

  /** Every event comes through here, Reknit's own included: a site's credentials may reach beyond its namespaces. */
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
      // Every record has joined its group by the time that the site is admitted.
      const messages: Message[] = [];
      const turn = admit(key, sender).then(async (site) => {
        const own = messages.filter(({ sentAt }) => !predates(sentAt, site));
        if (own.length > 0) await isolatedTurn(own, { ...runtime, ...clocks, key, site }, troubles);
        else runtime.log.info("Dropped an event from before its site was added", { cluster: formatKey(key) });
      });
      group = { messages, done: within(clocks.invokedAt + timeoutMs - answeringMs - Date.now(), turn) };
      groups.set(id, group);
    }
    group.messages.push(message);
    return group.done;
  }

  async function take(record: QueueRecord): Promise<void> {
    const message = readMessage(name, record);
    // A message returns for its own subject, if by then the others have had another resync.
    if (!message.redelivered || (message.event.data?.resyncMs ?? 0) > visibilityMs)
      for (const event of othersIn(message.event)) others.push({ message: { ...message, event }, record });
    await join(message, record);
  }

  async function setAside(record: QueueRecord, error: unknown): Promise<void> {
    if (!(error instanceof Refused)) throw error;
    await runtime.deadLetter({ from: name, body: record.body, reason: error.message });
    runtime.log.error(`Refused a message: ${error.message}`, { function: name, ...idsOf(record) });
  }

  const settled = Promise.allSettled(
    records.map((record) => take(record).catch((error) => setAside(record, error))),
  );
  await resyncOthers(others, runtime.log, async ({ message, record }) => {
    if (!hasTimeAfter(0, clocks)) throw new TimedOut("The function has too little time left.");
    await join(message, record);
  });
  return settled;
}
