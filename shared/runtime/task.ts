import { setTimeout as sleep } from "node:timers/promises";
import { TimedOut } from "../base/errors.ts";
import { predates } from "../fleet/sites/site.ts";
import { leaseMs, passesEndMs, shortestPassMs, timeoutMs } from "../model/limits.ts";
import { coalesce } from "./coalesce.ts";
import { pendingConcerns, type Work } from "./lock.ts";
import { loggedPass } from "./logged-pass.ts";
import { forwarderReportIn, type Message, triggerOf } from "./message.ts";
import {
  hopsOf,
  isRecheck,
  nextRecheck,
  onlyRechecks,
  type Recheck,
  recheckAfter,
  sendRecheck,
} from "./recheck.ts";
import type { Task } from "./runtime.ts";

const retryMs = 1000;
/** SQS delays by whole seconds, so a shorter wait is spent in the function. */
const shortestQueueDelayMs = 1000;
const ownTriggers = 10;

/** How the passes under one lock ended. */
interface Ending {
  /** Work is still pending, and the lock was not released. */
  unfinished?: boolean;
  lookAgainMs?: number;
  pageDueMs?: number;
  /** The last pass mended something, or served more than rechecks. */
  restartsHops?: boolean;
  failure?: { error: unknown };
}

/**
 * Takes the cluster's lock, runs passes, frees the lock, and asks for a recheck. It resolves once the messages may be
 * acknowledged: their work is done, or another function holds the lock and will do it.
 */
export async function runTask(messages: Message[], task: Task): Promise<void> {
  // The lock is freed before the recheck is sent. Otherwise the recheck could find it held, and be dropped.
  const ending = await holdLock(await coalesce(messages, task), messages, task);
  const { unfinished, failure } = ending;
  // More events came during the pass, and this function has no time left for them.
  if (unfinished && !failure) return sendRecheck(task.queue, recheckAfter(task.key, 0, 0));

  const recheck = recheckFor(ending, messages, task);
  if (recheck) await schedule(recheck, task);
  // A failed recheck is retried by the one that was just sent. If the queue retried it too, rechecks would multiply.
  if (failure && !(recheck && messages.every(isRecheck))) throw failure.error;
}

async function holdLock(work: Work, messages: Message[], task: Task): Promise<Ending> {
  if (work.concerns.length === 0) return {};
  const owner = crypto.randomUUID();
  const ending = await runPasses(work, owner, messages, task).catch(failed);
  if (ending.unfinished) await task.lock.abandon(task.key, owner);
  return ending;
}

/** Runs passes until one ends with no counter raised meanwhile. */
async function runPasses(first: Work, owner: string, messages: Message[], task: Task): Promise<Ending> {
  const { lock, key, invokedAt } = task;
  const lease = { owner, expiresAt: invokedAt + leaseMs };
  const own = messages.slice(-ownTriggers).map(triggerOf);
  const forwarder = forwarderReportIn(messages, task.queueNow());
  let ending: Ending = {};

  for (
    let work = first;
    work.concerns.length > 0;
    work = { concerns: pendingConcerns(await lock.read(key)) }
  ) {
    // Lambda freezes a function that has answered, and may thaw its unfinished work long after the lease has ended.
    if (Date.now() >= invokedAt + timeoutMs) throw new TimedOut("The function's time is up.");
    const held = await lock.take(key, { ...lease, ...work, now: Date.now(), begunAt: task.queueNow() });
    if (!held) break;

    // The lock outlives a removed site, so it may hold triggers of an earlier site with this name.
    const noted = held.triggers.filter(({ time }) => !predates(Date.parse(time ?? ""), task.site));
    const request = {
      id: crypto.randomUUID(),
      key,
      concerns: pendingConcerns(held),
      triggers: [...new Map([...own, ...noted].map((trigger) => [trigger.id, trigger])).values()],
      deadline: invokedAt + passesEndMs,
      forwarder,
    };
    const { result, error } = await loggedPass(request, task.site, task);
    if (!result) return failed(error);
    const { lookAgainMs, pageDueMs, reports } = result;
    const restartsHops = reports.some(({ progressed }) => progressed) || !onlyRechecks(request.triggers);
    ending = { lookAgainMs, pageDueMs, restartsHops };
    if (await lock.release(key, held)) break;
    if (!hasTimeAfter(0, task)) return { unfinished: true };
  }
  return ending;
}

function failed(error: unknown): Ending {
  return { unfinished: true, lookAgainMs: retryMs, failure: { error } };
}

function recheckFor(ending: Ending, messages: Message[], { key }: Task): Recheck | undefined {
  const { lookAgainMs, pageDueMs, restartsHops } = ending;
  const hops = restartsHops ? 0 : hopsOf(messages);
  const next = lookAgainMs === undefined ? undefined : nextRecheck(key, hops, lookAgainMs);
  if (pageDueMs === undefined || (next && next.delayMs <= pageDueMs)) return next;
  // A page must not wait for the resync, so its recheck comes on time even past the limit on hops.
  return recheckAfter(key, hops, Math.max(pageDueMs, 100));
}

async function schedule(recheck: Recheck, task: Task): Promise<void> {
  const { event, delayMs } = recheck;
  if (delayMs >= shortestQueueDelayMs || !hasTimeAfter(delayMs, task))
    return sendRecheck(task.queue, recheck);
  const message = { event, sentAt: task.queueNow(), redelivered: false };
  // The lock is free during the wait, so a new event gets its pass at once, and that pass covers this recheck.
  await sleep(delayMs);
  return runTask([message], task);
}

/** Whether the function could wait this long and still have time for a pass. */
export function hasTimeAfter(delayMs: number, { invokedAt }: Pick<Task, "invokedAt">): boolean {
  return invokedAt + passesEndMs - Date.now() - delayMs >= shortestPassMs;
}
