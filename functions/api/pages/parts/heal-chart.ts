import { html } from "hono/html";
import type { ClusterView } from "../../../../shared/fleet/state/views.ts";
import type { Html } from "../../../../shared/inspect/timeline/html.ts";
import { counted, lengthOfTime } from "../../../../shared/inspect/timeline/wording.ts";
import { figures } from "./blocks.ts";
import { utc } from "./time.ts";

type Heal = ClusterView["heals"][number];

const mostBars = 20;
const plot = { left: 44, top: 8, width: 256, height: 88 };
const [second, minute, hour] = [1000, 60_000, 3_600_000];
const scales = [
  ...[2, 4, 10, 20, 40, 60].map((count) => ({ count, unit: "s", ms: second })),
  ...[2, 4, 10, 20, 40, 60].map((count) => ({ count, unit: "min", ms: minute })),
  ...[2, 4, 12, 24].map((count) => ({ count, unit: "h", ms: hour })),
];

/** One bar for each of the latest heals, which are given oldest first. */
export function healChart(all: Heal[]): Html {
  const heals = all.slice(-mostBars);
  const [first, last] = [heals[0], heals.at(-1)];
  if (!first || !last) return html`<p class="dim">No heal is on record.</p>`;

  const sorted = heals.map(({ afterMs }) => afterMs).toSorted((a, b) => a - b);
  const slowest = Math.max(...sorted);
  const middle = (sorted.length - 1) / 2;
  const median = ((sorted[Math.floor(middle)] ?? 0) + (sorted[Math.ceil(middle)] ?? 0)) / 2;
  const days = { count: 2 * Math.ceil(slowest / (48 * hour)), unit: "d", ms: 24 * hour };
  const scale = scales.find(({ count, ms }) => count * ms >= slowest) ?? days;
  const slot = plot.width / Math.max(heals.length, 8);
  const floor = plot.top + plot.height;

  const rule = (share: number): Html =>
    html`<path d="M${plot.left} ${floor - share * plot.height}h${plot.width}" />
      <text x="${plot.left - 6}" y="${floor - share * plot.height + 4}"
        >${share * scale.count} ${scale.unit}</text
      >`;
  const bar = ({ time, afterMs, lostWrites }: Heal, index: number): Html => {
    const height = Math.max(2, Math.round((afterMs / (scale.count * scale.ms)) * plot.height));
    const x = plot.left + plot.width - (heals.length - index) * slot + 2;
    return html`<rect
      x="${x.toFixed(1)}"
      y="${floor - height}"
      width="${(slot - 4).toFixed(1)}"
      height="${height}"
      rx="2"
    >
      <title>${lengthOfTime(afterMs)}, at ${utc(time)}${lostWrites && ", with writes lost"}</title>
    </rect>`;
  };
  const lossy = heals.filter(({ lostWrites }) => lostWrites).length;
  const told = heals.map(({ afterMs }) => lengthOfTime(afterMs)).join(", ");
  return html`${figures({
      Latest: lengthOfTime(last.afterMs),
      Median: heals.length > 1 && lengthOfTime(median),
      Slowest: heals.length > 1 && lengthOfTime(slowest),
    })}
    <svg class="chart" viewBox="0 0 300 102" role="img" aria-label="Time to heal, oldest first: ${told}">
      ${[0, 0.5, 1].map(rule)} ${heals.map(bar)}
    </svg>
    <p class="dim small">
      ${counted(heals.length, "heal")} since ${utc(first.time)}${lossy > 0 && `, ${lossy} with writes lost`}
    </p>`;
}
