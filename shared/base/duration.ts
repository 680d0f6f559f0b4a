import * as z from "zod";

const unitMs: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export const durationSchema = z
  .string()
  .max(32)
  .regex(/^([0-9]{1,6}(ms|s|m|h|d))+$/, "must be a duration such as 30s, 5m or 1h30m");

export function milliseconds(duration: string): number {
  const parts = [...duration.matchAll(/(\d+)(ms|s|m|h|d)/g)];
  return parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (unitMs[unit] ?? 0), 0);
}

export function seconds(count: number): number {
  return count * 1000;
}

export function minutes(count: number): number {
  return count * 60_000;
}

export function soonest(delays: (number | undefined)[]): number | undefined {
  const wanted = delays.filter((delay) => delay !== undefined);
  return wanted.length > 0 ? wanted.reduce((a, b) => Math.min(a, b)) : undefined;
}

/** Milliseconds between two ISO times. */
export function elapsed(since: string, now: string): number {
  return Date.parse(now) - Date.parse(since);
}

export function later(time: string, ms: number): string {
  return new Date(Date.parse(time) + ms).toISOString();
}

/**
 * "45s", "90s", "12m", "47h" or "3d": rounded down, in the largest unit that it has two of.
 * `spell` writes the unit in another way. Undefined if the time is not known.
 */
export function age(
  since: string | undefined,
  now: number,
  spell: (unit: string) => string = String,
): string | undefined {
  const ms = Math.max(now - Date.parse(since ?? ""), 0);
  if (Number.isNaN(ms)) return undefined;
  const unit = ["d", "h", "m"].find((each) => ms >= milliseconds(`2${each}`)) ?? "s";
  return `${Math.floor(ms / milliseconds(`1${unit}`))}${spell(unit)}`;
}
