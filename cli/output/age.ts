import { inOneUnit } from "../../shared/base/duration.ts";

/** "45s", "90s", "12m", "47h" or "3d". Undefined if the time is not known. */
export function age(since: string | undefined, now: number): string | undefined {
  const ms = now - Date.parse(since ?? "");
  return Number.isNaN(ms) ? undefined : inOneUnit(ms).join("");
}
