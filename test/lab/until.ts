import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";

const defaultDeadlineMs = 120_000;
const firstPauseMs = 50;
const longestPauseMs = 500;
const busyPauseMs = 1200;

type Read<T> = () => T | Promise<T>;
type Truthy<T> = Exclude<T, false | 0 | "" | null | undefined>;

export interface Waiting {
  /** Waits until `condition` gives a truthy value, and returns it. A throw counts as "not yet". */
  until: <T>(description: string, condition: Read<T>, deadlineMs?: number) => Promise<Truthy<T>>;
  /** Waits until what `read` gives is accepted, and returns it. A failure shows the last value that was read. */
  untilValue: <T>(
    description: string,
    read: Read<T>,
    accept: (value: T) => boolean,
    deadlineMs?: number,
  ) => Promise<T>;
}

/** Ways to wait whose failures end with whatever `explain` finds. */
export function waiting(explain: () => Promise<string>): Waiting {
  async function poll<T, Wanted extends T>(
    description: string,
    read: Read<T>,
    accept: (value: T) => value is Wanted,
    deadlineMs = defaultDeadlineMs,
  ): Promise<Wanted> {
    const deadline = Date.now() + deadlineMs;
    let last = "";
    for (let pause = firstPauseMs; Date.now() < deadline; pause = Math.min(pause * 1.5, longestPauseMs)) {
      const began = Date.now();
      try {
        const value = await Promise.race([read(), expiry(deadline, last)]);
        if (accept(value)) return value;
        last = `Last value: ${inspect(value, { depth: 6 })}`;
      } catch (error) {
        last = error instanceof Unanswered ? error.message : `Last error: ${String(error)}`;
      }
      // A slow read is a costly one, or the machine is busy. Either way, asking again soon would delay what is awaited.
      await sleep(Math.max(pause, Math.min(3 * (Date.now() - began), busyPauseMs)));
    }
    const explanation = await explain().catch((error: unknown) => `No more is known: ${String(error)}`);
    throw new Error(`Waited ${deadlineMs / 1000} s in vain until ${description}.\n${last}\n${explanation}`);
  }

  return {
    until: <T>(description: string, condition: Read<T>, deadlineMs?: number) =>
      poll(description, condition, (value: T): value is Truthy<T> => Boolean(value), deadlineMs),
    untilValue: <T>(description: string, read: Read<T>, accept: (value: T) => boolean, deadlineMs?: number) =>
      poll(description, read, (value: T): value is T => accept(value), deadlineMs),
  };
}

class Unanswered extends Error {}

/** A read that hangs, as one of a frozen server does, must not outlast the deadline. */
async function expiry(deadline: number, last: string): Promise<never> {
  await sleep(deadline - Date.now(), undefined, { ref: false });
  throw new Unanswered(`${last}\nThe last attempt had not answered.`.trim());
}
