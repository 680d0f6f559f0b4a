import { setTimeout as sleep } from "node:timers/promises";
import { functionOf, routes, wakeReasons } from "../model/event.ts";
import type { ConcernName } from "../model/plan.ts";
import { isResync, sameRoundShare } from "../model/resync.ts";
import { allConcerns, coveredUpTo, pendingConcerns, type Work } from "./lock.ts";
import { type Message, triggerOf } from "./message.ts";
import { isRecheck } from "./recheck.ts";
import type { Task } from "./runtime.ts";

const triggersNoted = 3;
const briefOutageMs = 10_000;

/**
 * Decides what to take the lock for. A pass reads everything afresh, so it covers each event that was sent before it
 * began, and a backlog of events needs only a few passes. No concern is left if these messages are all covered.
 */
export async function coalesce(messages: Message[], task: Task): Promise<Work> {
  const onlyResyncs = messages.every(({ event, redelivered }) => isResync(event) && !redelivered);
  return (onlyResyncs && (await resyncWork(messages, task))) || { concerns: await raise(messages, task) };
}

/**
 * Nearly every message is a resync, so these skip the write that raises the counters: a read costs a fifth as much.
 * Undefined if another pass has the lock, since its holder hears of them only through the counters.
 */
async function resyncWork(messages: Message[], { lock, key }: Task): Promise<Work | undefined> {
  const state = await lock.read(key);
  const { owner, resyncedAt = -Infinity } = state;
  const isCovered = ({ event, sentAt }: Message): boolean =>
    sentAt <= coveredUpTo(state, allConcerns) ||
    // Each of a site's forwarders sends the same resync, at nearly the same time.
    sentAt < resyncedAt + sameRoundShare * (event.data?.resyncMs ?? 0);
  if (messages.every(isCovered)) return { concerns: [] };
  return owner === undefined ? { concerns: allConcerns, resync: true } : undefined;
}

/** Raises the counters of the concerns that these messages wake, and gives all that are then pending. */
async function raise(messages: Message[], task: Task): Promise<ConcernName[]> {
  const { lock, key, clockSkewMs } = task;
  const concerns = [...new Set(messages.flatMap(({ event }) => routes[functionOf(event)].concerns))];
  const triggers = messages.slice(-triggersNoted).map(triggerOf);
  const sentAt = messages.reduce((latest, message) => Math.max(latest, message.sentAt), 0);

  const request = messages.some(isNeverCovered)
    ? { concerns: allConcerns, since: Number.MAX_SAFE_INTEGER }
    : { concerns, since: sentAt };
  const raised = await lock.raise(key, { ...request, triggers });
  if (raised) return pendingConcerns(raised);

  // A later pass seems to cover them. That is enough for a recheck, since that pass asks for its own.
  const begunAt = coveredUpTo(await lock.read(key), concerns);
  if (messages.every(isRecheck) || sentAt + clockSkewMs <= begunAt) return [];

  // The two times are closer than the queue's clocks agree, so the pass may have begun first after all. Wait until
  // the skew is over: one more pass then covers all such events, from every queue. The lock stays free meanwhile.
  await sleep(Math.min(Math.max(begunAt + clockSkewMs - task.queueNow(), 0), clockSkewMs) + 2);
  const again = await lock.raise(key, { concerns: allConcerns, triggers, since: sentAt + clockSkewMs });
  return again ? pendingConcerns(again) : [];
}

function isNeverCovered({ event, redelivered, sentAt }: Message): boolean {
  // Its own pass may have ended and then failed to send a recheck, which would have woken every concern.
  if (redelivered) return true;
  // No read can show for how long the site was down.
  if (wakeReasons.includes(event.data?.reason) && sentAt - Date.parse(event.time ?? "") > briefOutageMs)
    return true;
  // No read can show that a kept StatefulSet was deleted. Other types of event only repeat that, in case it was lost.
  return functionOf(event) === "statefulset-replaced" && event.data?.keptAndDeleted !== undefined;
}
