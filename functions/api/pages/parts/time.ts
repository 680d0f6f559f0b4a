import { html } from "hono/html";
import { age as shortAge } from "../../../../shared/base/duration.ts";
import type { Html } from "../../../../shared/inspect/timeline/html.ts";

/** A page spells the unit out: "45 s", "12 min", "47 h" or "3 d". */
export function age(since: string, now: string): string | undefined {
  return shortAge(since, Date.parse(now), (unit) => `\u00a0${unit === "m" ? "min" : unit}`);
}

export function ago(time: string, now: string): Html {
  return html`<time datetime="${time}" title="${utc(time)}">${age(time, now)} ago</time>`;
}

export function utc(time: string): string {
  return `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;
}
