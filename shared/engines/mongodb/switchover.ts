import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../base/errors.ts";
import type { MongoClient } from "./client.ts";
import { readHello } from "./read-server.ts";

/** Each of these ends by itself before the default election timeout, so a set that Reknit leaves halfway loses no time. */
const standAsideSeconds = 8;
const catchUpSeconds = 2;
const tries = 30;
const pauseMs = 100;

/**
 * replSetStepDown cannot name a successor, so the rivals are frozen first. The old primary may still hand over to one
 * of them, which then declines, so Reknit calls the target's election itself. Nothing in the configuration changes.
 */
export async function switchOver(from: MongoClient, to: MongoClient, rivals: MongoClient[]): Promise<void> {
  const freeze = (client: MongoClient, seconds: number): Promise<unknown> =>
    client.command({ replSetFreeze: seconds });
  const thaw = (): Promise<unknown> => Promise.allSettled([from, ...rivals].map((each) => freeze(each, 0)));
  try {
    // The target may itself have stepped down a moment ago.
    await Promise.all([freeze(to, 0), ...rivals.map((rival) => freeze(rival, standAsideSeconds))]);
    // It holds writes until a majority has every one, and stays the primary if that takes too long.
    await from.command({ replSetStepDown: standAsideSeconds, secondaryCatchUpPeriodSecs: catchUpSeconds });
  } catch (error) {
    await thaw();
    throw error;
  }
  const refusal = await elect(to).catch(messageOf);
  await thaw();
  if (refusal === undefined) return;
  // Otherwise the set would wait for its election timeout.
  await from.command({ replSetStepUp: 1 }).catch(() => undefined);
  throw new Error(`it was not elected (${refusal})`);
}

/** Gives the last refusal, if it never wins. Members vote only for one that has all of their writes. */
async function elect(client: MongoClient): Promise<string | undefined> {
  let refusal: string | undefined;
  for (let tried = 0; tried < tries; tried += 1) {
    if ((await readHello(client)).isWritablePrimary) return undefined;
    refusal = await client.command({ replSetStepUp: 1 }).then(() => undefined, messageOf);
    if (refusal === undefined) return undefined;
    await sleep(pauseMs);
  }
  return refusal;
}
