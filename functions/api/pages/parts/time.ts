import { html } from "hono/html";
import { elapsed, inOneUnit } from "../../../../shared/base/duration.ts";
import type { Html } from "../../../../shared/inspect/timeline/html.ts";

/** "45 s", "12 min", "47 h" or "3 d". */
export function age(since: string, now: string): string {
  const [count, unit] = inOneUnit(elapsed(since, now));
  return `${count}\u00a0${unit === "m" ? "min" : unit}`;
}

export function ago(time: string, now: string): Html {
  return html`<time datetime="${time}" title="${utc(time)}">${age(time, now)} ago</time>`;
}

export function utc(time: string): string {
  return `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;
}
