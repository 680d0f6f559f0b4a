import { setTimeout as sleep } from "node:timers/promises";
import { TimedOut } from "../base/errors.ts";
import { predates, type Site } from "../fleet/sites/site.ts";
import type { Trigger } from "../model/journal.ts";
import { leaseMs, passesEndMs, shortestPassMs, timeoutMs } from "../model/limits.ts";
import type { ClusterKey } from "../model/names.ts";
import type { ForwarderReport } from "../reconcile/pass.ts";
import { type Demand, demand } from "./coalesce.ts";
import { pendingConcerns } from "./lock.ts";
import { loggedPass } from "./logged-pass.ts";
import { forwarderReportIn, type Message, triggerOf } from "./message.ts";
import { handOver, hasNews, hopsOf, isRecheck, nextRecheck, type Recheck, recheckBy } from "./recheck.ts";
import type { Runtime } from "./runtime.ts";

const retryMs = 1000;
/** SQS delays by whole seconds, so a shorter wait is spent in the function. */
const shortestQueueDelayMs = 1000;
const ownTriggers = 10;

/** One invocation's work on one cluster. */
export interface Turn extends Runtime {
  key: ClusterKey;
  site: Site;
  /** When the function's timeout began to run, in epoch milliseconds. */
  invokedAt: number;
  queueNow(): number;
}

interface Holder {
  owner: string;
  own: Trigger[];
  forwarder?: ForwarderReport;
}

interface Ending {
  /** Work is still pending, and the lock was not released. */
  unfinished?: boolean;
  lookAgainMs?: number;
  pageDueMs?: number;
  /** A completed pass served more than rechecks, or mended something, so the chain starts afresh. */
  news?: boolean;
  failure?: { error: unknown };
}

/** Resolves once the messages may be acknowledged: their work is done, or is in the hands of the lock's holder. */
export async function takeTurn(messages: Message[], turn: Turn): Promise<void> {
  // The lock is freed first, or the recheck could find it held and be acknowledged.
  const ending = await holdLock(await demand(messages, turn), messages, turn);
  const { lookAgainMs, pageDueMs, unfinished, failure } = ending;
  if (unfinished && !failure) return send(handOver(turn.key), turn);
  const hops = ending.news ? 0 : hopsOf(messages);
  const next = lookAgainMs === undefined ? undefined : nextRecheck(turn.key, hops, lookAgainMs);
  const recheck = pageDueMs === undefined ? next : recheckBy(turn.key, hops, pageDueMs, next);
  if (recheck) await follow(recheck, turn);
  // A failed recheck lives on in the next. Were it to come back too, chains would multiply.
  if (failure && !(recheck && messages.every(isRecheck))) throw failure.error;
}

async function holdLock(asked: Demand, messages: Message[], turn: Turn): Promise<Ending> {
  if (asked.concerns.length === 0) return {};
  const owner = crypto.randomUUID();
  const own = messages.slice(-ownTriggers).map(triggerOf);
  const forwarder = forwarderReportIn(messages, turn.queueNow());
  const ending = await goRound(asked, { owner, own, forwarder }, turn).catch((error: unknown) =>
    failed(error),
  );
  if (ending.unfinished) await turn.lock.abandon(turn.key, owner);
  return ending;
}

/** Runs passes until one ends with nothing new raised. */
async function goRound(first: Demand, { owner, own, forwarder }: Holder, turn: Turn): Promise<Ending> {
  const { lock, key, invokedAt } = turn;
  const lease = { owner, expiresAt: invokedAt + leaseMs };
  let ending: Ending = {};

  for (
    let asked = first;
    asked.concerns.length > 0;
    asked = { concerns: pendingConcerns(await lock.read(key)) }
  ) {
    // Lambda freezes what is left of a function that has answered, and thaws it long after its lease.
    if (Date.now() >= invokedAt + timeoutMs) throw new TimedOut("The function's time is up.");
    const held = await lock.take(key, { ...lease, ...asked, now: Date.now(), begunAt: turn.queueNow() });
    if (!held) break;

    // The lock outlives a site that is removed.
    const noted = held.triggers.filter(({ time }) => !predates(Date.parse(time ?? ""), turn.site));
    const request = {
      id: crypto.randomUUID(),
      key,
      concerns: pendingConcerns(held),
      triggers: [...new Map([...own, ...noted].map((trigger) => [trigger.id, trigger])).values()],
      deadline: invokedAt + passesEndMs,
      forwarder,
    };
    const { result, error } = await loggedPass(request, turn.site, turn);
    if (!result) return failed(error);
    const progressed = result.reports.some((report) => report.progressed);
    const { lookAgainMs, pageDueMs } = result;
    ending = { lookAgainMs, pageDueMs, news: progressed || hasNews(request.triggers) };
    if (await lock.release(key, held)) break;
    if (!hasTimeAfter(0, turn)) return { unfinished: true };
  }
  return ending;
}

function failed(error: unknown): Ending {
  return { unfinished: true, lookAgainMs: retryMs, failure: { error } };
}

async function follow(recheck: Recheck, turn: Turn): Promise<void> {
  const { event, delayMs } = recheck;
  if (delayMs >= shortestQueueDelayMs || !hasTimeAfter(delayMs, turn)) return send(recheck, turn);
  const message = { event, sentAt: turn.queueNow(), redelivered: false };
  // The lock is free meanwhile, so a fresh event does not wait, and its pass supersedes this one.
  await sleep(delayMs);
  return takeTurn([message], turn);
}

async function send({ event, delayMs }: Recheck, { queue }: Turn): Promise<void> {
  const refused = await queue.send([event], { delayMs });
  if (refused.length > 0) throw new Error("The queue refused a recheck.");
}

export function hasTimeAfter(delayMs: number, { invokedAt }: Pick<Turn, "invokedAt">): boolean {
  return invokedAt + passesEndMs - Date.now() - delayMs >= shortestPassMs;
}
