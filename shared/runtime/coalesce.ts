import { setTimeout as sleep } from "node:timers/promises";
import { functionOf, routes } from "../model/event.ts";
import type { ClusterKey } from "../model/names.ts";
import type { ConcernName } from "../model/plan.ts";
import { isResync, sameRoundShare } from "../model/resync.ts";
import { allConcerns, type Claim, coveredUpTo, pendingConcerns } from "./lock.ts";
import { type Message, triggerOf } from "./message.ts";
import { isRecheck } from "./recheck.ts";
import type { Backend } from "./runtime.ts";

const triggersNoted = 3;

interface Asker extends Pick<Backend, "lock" | "clockSkewMs"> {
  key: ClusterKey;
  queueNow(): number;
}

/** What to take the lock for. It has no concern if a pass already covers the messages. */
export type Demand = Pick<Claim, "concerns" | "resync">;

export async function demand(messages: Message[], asker: Asker): Promise<Demand> {
  const onlyResyncs = messages.every(({ event, redelivered }) => isResync(event) && !redelivered);
  return (onlyResyncs && (await resync(messages, asker))) || { concerns: await raise(messages, asker) };
}

/** Nearly every message is a resync, and a read costs a fifth of a write. Undefined if another pass has the lock. */
async function resync(messages: Message[], { lock, key }: Asker): Promise<Demand | undefined> {
  const state = await lock.read(key);
  const { owner, resyncedAt = -Infinity } = state;
  const isServed = ({ event, sentAt }: Message): boolean =>
    sentAt <= coveredUpTo(state, allConcerns) ||
    sentAt < resyncedAt + sameRoundShare * (event.data?.resyncMs ?? 0);
  if (messages.every(isServed)) return { concerns: [] };
  return owner === undefined ? { concerns: allConcerns, resync: true } : undefined;
}

/** Notes in the lock what these messages ask for, and gives what is pending: nothing if a pass already covers them. */
async function raise(messages: Message[], asker: Asker): Promise<ConcernName[]> {
  const { lock, key, clockSkewMs } = asker;
  const concerns = [...new Set(messages.flatMap(({ event }) => routes[functionOf(event)].concerns))];
  const triggers = messages.slice(-triggersNoted).map(triggerOf);
  const sentAt = messages.reduce((latest, message) => Math.max(latest, message.sentAt), 0);

  // A message that returns is never covered: its own pass may have ended, and the recheck been lost.
  // That recheck would have woken every concern.
  const asked = messages.some((message) => message.redelivered || saysWhatNoReadShows(message))
    ? { concerns: allConcerns, since: Number.MAX_SAFE_INTEGER }
    : { concerns, since: sentAt };
  const raised = await lock.raise(key, { ...asked, triggers });
  if (raised) return pendingConcerns(raised);

  const state = await lock.read(key);
  // The pass that overtook a recheck asks for its own, so the older chain ends here.
  const begunAt = coveredUpTo(state, concerns);
  if (messages.every(isRecheck) || sentAt + clockSkewMs <= begunAt) return [];

  // Stamped before that pass began, but too narrowly to be sure. Once the allowance is over, one
  // pass settles all such events, whichever queue they came by. The lock stays free for fresh ones.
  await sleep(Math.min(Math.max(begunAt + clockSkewMs - asker.queueNow(), 0), clockSkewMs) + 2);
  const again = await lock.raise(key, { concerns: allConcerns, triggers, since: sentAt + clockSkewMs });
  return again ? pendingConcerns(again) : [];
}

/** Such a message is never covered either. The other types only repeat it, in case it was lost. */
function saysWhatNoReadShows({ event }: Message): boolean {
  return functionOf(event) === "statefulset-replaced" && event.data?.keptAndDeleted !== undefined;
}
