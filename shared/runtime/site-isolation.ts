import { messageOf } from "../base/errors.ts";
import type { Records } from "../fleet/records/records.ts";
import { down, isOutage, type Trouble, siteOutageSchema } from "../fleet/sites/outage.ts";
import type { Site } from "../fleet/sites/site.ts";
import { clustersAt, wake } from "../fleet/sites/wake.ts";
import type { Kubernetes } from "../kubernetes/api.ts";
import { newEvent } from "../model/event.ts";
import { leaseMs } from "../model/limits.ts";
import { isResync } from "../model/resync.ts";
import type { Message } from "./message.ts";
import { hopsOf, nextRecheck } from "./recheck.ts";
import { takeTurn, type Turn } from "./task.ts";

/** A site whose first answer takes longer is slow, and then has only this many turns at once. */
export const slow = { afterMs: 3000, turns: 4, deferMs: 5000 };
const trialMs = 12_000;

interface Guarded extends Turn {
  troubles: Records<Trouble>;
  now: () => number;
}

/** By site. The turns of one invocation share a read. */
export type TroublesRead = Map<string, Promise<Trouble | undefined>>;

/** How the site met the latest pass's first read. */
interface Answer {
  tookMs?: number;
  outage?: string;
}

/** `takeTurn`, but a site that is down or slow cannot fill the invocations that every site shares. */
export async function isolatedTurn(messages: Message[], given: Turn, read: TroublesRead): Promise<void> {
  if (!given.records) return takeTurn(messages, given);
  const turn = { ...given, troubles: given.records("trouble", siteOutageSchema), now: () => Date.now() };
  const { site } = turn.key;
  if (!read.has(site)) read.set(site, turn.troubles.get(site));
  const trouble = await read.get(site);
  // Events are hints, and every cluster is woken when the site is back. So these need no retry and no dead letter.
  if (trouble?.state === "down" && !(await hasReturned(turn))) return;
  return trouble?.state === "slow" ? slowTurn(messages, turn) : watchedTurn(messages, turn, false);
}

/** One function at a time tries a site that is down. */
async function hasReturned(turn: Guarded): Promise<boolean> {
  const { troubles, key, now } = turn;
  const trier = crypto.randomUUID();
  const claimed = await troubles.change(key.site, (last) =>
    last?.state === "down" && last.nextTry <= now() ? { ...last, trier, nextTry: now() + trialMs } : last,
  );
  if (claimed?.state !== "down") return true;
  if (claimed.trier !== trier) return false;

  const found = await clustersAt(turn.site, key.site).catch((error: unknown) => ({ error }));
  if ("error" in found && isOutage(found.error)) {
    const cause = messageOf(found.error);
    await tryLater(
      await troubles.change(key.site, (last) => last && down(last, key.site, cause, now())),
      turn,
    );
    return false;
  }
  // Cleared first, or the events below could be dropped as the others were.
  await troubles.change(key.site, () => undefined);
  turn.log.info(`Site ${key.site} answers again`, { site: key.site });
  if (!("error" in found)) await wake(turn.queue, found, "SiteReturned", claimed.since);
  return true;
}

async function slowTurn(messages: Message[], turn: Guarded): Promise<void> {
  const { troubles, key, now } = turn;
  const id = crypto.randomUUID();
  const claimed = await troubles.change(key.site, (last) => {
    if (last?.state !== "slow") return last;
    const running = Object.entries(last.turns).filter(([, until]) => until > now());
    if (running.length >= slow.turns) return last;
    return { ...last, turns: { ...Object.fromEntries(running), [id]: now() + leaseMs } };
  });
  if (claimed?.state === "slow" && !(id in claimed.turns)) return defer(messages, turn);
  try {
    await watchedTurn(messages, turn, true);
  } finally {
    await troubles.change(key.site, (last) => {
      if (last?.state !== "slow" || !(id in last.turns)) return last;
      const { [id]: _over, ...turns } = last.turns;
      return { ...last, turns };
    });
  }
}

/**
 * A resync will come again. Any other event waits, as a recheck, so that its chain has an end. That includes the
 * sweep's, or a cluster whose resync always finds the site busy would never be looked at.
 */
async function defer(messages: Message[], { key, queue }: Guarded): Promise<void> {
  const news = messages.filter(({ event }) => !isResync(event));
  const later = news.length > 0 && nextRecheck(key, hopsOf(news), slow.deferMs);
  if (later && (await queue.send([later.event], later)).length > 0)
    throw new Error("The queue refused a recheck.");
}

async function watchedTurn(messages: Message[], turn: Guarded, wasSlow: boolean): Promise<void> {
  const answer: Answer = {};
  try {
    await takeTurn(messages, { ...turn, site: watched(turn.site, answer, turn.now) });
  } catch (error) {
    if (answer.outage === undefined) throw error;
  }
  const { troubles, key, log, now } = turn;
  const { site } = key;
  const { outage, tookMs } = answer;
  if (outage !== undefined) {
    const noticed = down(undefined, site, outage, now());
    const trouble = await troubles.change(site, (last) => (last?.state === "down" ? last : noticed));
    if (trouble !== noticed) return;
    log.error(`Site ${site} is down, and is left alone until it answers: ${outage}`, { site });
    return tryLater(trouble, turn);
  }
  if (tookMs === undefined || tookMs > slow.afterMs === wasSlow) return;
  log.warn(
    `Site ${site} ${wasSlow ? "is no longer slow" : `is slow, and gets ${slow.turns} passes at once`}`,
    { site },
  );
  await troubles.change(site, (last) => {
    if (last?.state === "down") return last;
    return wasSlow ? undefined : (last ?? { state: "slow", site, turns: {} });
  });
}

/** The forwarder may be down with its site, so the next try brings its own event. */
async function tryLater(trouble: Trouble | undefined, { key, queue, now }: Guarded): Promise<void> {
  if (trouble?.state !== "down") return;
  const event = newEvent("cluster-changed", key, { reason: "SiteRetry" });
  // The margin is for the clock of whoever takes it. If it is lost, the sweep sends another.
  await queue.send([event], { delayMs: trouble.nextTry - now() + 250 });
}

/** A pass first reads its StatefulCluster, which any API server that is well answers at once. */
function watched(site: Site, answer: Answer, now: () => number): Site {
  function connect(signal: AbortSignal): Kubernetes {
    const kubernetes = site.connect(signal);
    let first = true;
    const get: Kubernetes["get"] = async (resource, ref) => {
      if (!first) return kubernetes.get(resource, ref);
      first = false;
      const began = now();
      try {
        const found = await kubernetes.get(resource, ref);
        Object.assign(answer, { tookMs: now() - began, outage: undefined });
        return found;
      } catch (error) {
        if (isOutage(error) && !signal.aborted) answer.outage = messageOf(error);
        throw error;
      }
    };
    return { ...kubernetes, get };
  }
  return { ...site, connect };
}
