import { syncBuiltinESMExports } from "node:module";
import timerPromises from "node:timers/promises";
import type { Dice } from "./dice.ts";

/** Where the models' clocks start. */
export const epoch = Date.parse("2026-01-01T00:00:00Z");

interface Timer {
  at: number;
  fire(): void;
}

const RealDate = Date;
let now = epoch;
/** The next to fire is last. Timers that are due together fire in the order in which they were set. */
let timers: Timer[] = [];

function schedule(fire: (...args: unknown[]) => void, ms = 0, ...args: unknown[]): Timer {
  const timer = { at: now + Math.max(Math.floor(ms), 0), fire: () => fire(...args) };
  let place = timers.length;
  for (; place > 0 && timers[place - 1]!.at <= timer.at; place -= 1) timers[place] = timers[place - 1]!;
  timers[place] = timer;
  return timer;
}

function cancel(timer: Timer) {
  const place = timers.lastIndexOf(timer);
  if (place >= 0) timers.splice(place, 1);
}

export const sleep = (ms: number) => new Promise<void>((resolve) => schedule(resolve as () => void, ms));

function VirtualDate(time: number | string = now) {
  return new RealDate(time);
}
Object.assign(VirtualDate, { prototype: Date.prototype, parse: Date.parse, UTC: Date.UTC, now: () => now });

function timeoutSignal(ms: number) {
  const controller = new AbortController();
  schedule(() => controller.abort("timeout"), ms);
  return controller.signal;
}

let dice: Dice;
let ids = 0;

/** Takes over this process's time, ids and randomness, for good. Giving them back after each seed would undo V8's optimizations. */
export function takeOverProcess() {
  Object.assign(globalThis, {
    Date: VirtualDate,
    setTimeout: schedule,
    clearTimeout: cancel,
    setImmediate: (fire: () => void, ...args: unknown[]) => schedule(fire, 0, ...args),
  });
  Object.assign(timerPromises, { setTimeout: sleep });
  syncBuiltinESMExports();
  Object.defineProperties(performance, {
    timeOrigin: { value: epoch },
    now: { value: () => now - epoch },
    // Work takes no virtual time.
    eventLoopUtilization: { value: () => ({ idle: now, active: 0 }) },
  });
  AbortSignal.timeout = timeoutSignal;
  Math.random = () => dice.next();
  crypto.randomUUID = () => `00000000-0000-4000-8000-${String(++ids).padStart(12, "0")}`;
}

/** Drops what the last seed left waiting. */
export function resetClock(seeded: Dice) {
  [now, timers, ids, dice] = [epoch, [], 0, seeded];
}

/** Fires one timer after another until `goesOn` says no. It is asked once all that a timer woke is waiting again. */
export function runClock(moved: (now: number) => void, goesOn: () => boolean) {
  return new Promise<void>((resolve, reject) => {
    // Node runs the next tick only when no promise has work left.
    const drain = () => process.nextTick(step);
    const settled = Promise.resolve();
    function step() {
      try {
        if (!goesOn()) return resolve();
        const timer = timers.pop()!;
        now = timer.at;
        moved(now);
        timer.fire();
        void settled.then(drain);
      } catch (error) {
        reject(error);
      }
    }
    void settled.then(drain);
  });
}
