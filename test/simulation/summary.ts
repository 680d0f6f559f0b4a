import type { Run } from "./jobs.ts";
import type { Play } from "./rota.ts";

const seedsShown = 5;

export const replayCommand = ({ world, seed }: Play, rule?: string) =>
  `npm run simulate -- --world ${world} --from ${seed} --seeds 1 --trace${rule ? ` --without ${rule}` : ""}`;

/** Failures that differ only in their figures, and so in their pods, are of one kind. */
const kindOf = (how: string) => how.replaceAll(/\d+/g, "N").replaceAll(/ and N more/g, "");

type Counts = Map<string, number>;
const count = (counts: Counts, what: string, times = 1) => counts.set(what, (counts.get(what) ?? 0) + times);
const table = (counts: Counts) =>
  [...counts.keys()].toSorted().map((what) => `${String(counts.get(what)).padStart(7)}  ${what}`);

/** Counts how seeds end, and groups those that fail by world and kind. */
export function newSummary(rule?: string) {
  const endings = new Map<string, number>();
  const happened = new Map<string, number>();
  const failures = new Map<string, (Play & { how: string })[]>();
  const totals = { ran: 0, failed: 0, cpuMs: 0 };

  function add(play: Play, { broken, ending, tally, cpuMs }: Run) {
    const outcome = `${play.world}: ${broken ? "FAILED" : ending}`;
    count(endings, outcome);
    totals.ran += 1;
    for (const [what, times] of tally) count(happened, what, times);
    totals.cpuMs += cpuMs;
    if (!broken) return;
    totals.failed += 1;
    const how = `${play.world} breaks "${broken.invariant}": ${broken.how}`;
    const alike = failures.get(kindOf(how)) ?? [];
    alike.push({ ...play, how });
    failures.set(kindOf(how), alike);
  }

  function describe(kind: string) {
    const alike = failures.get(kind)!.toSorted((a, b) => a.seed - b.seed);
    const shown = alike.slice(0, seedsShown).map(({ seed }) => seed);
    const more = alike.length > seedsShown ? ` and ${alike.length - seedsShown} more` : "";
    const { how, ...play } = alike[0]!;
    return `${how}\n  ${alike.length > 1 ? "seeds" : "seed"} ${shown.join(", ")}${more}\n  ${replayCommand(play, rule)}`;
  }

  function text(withTally = false) {
    const { ran, failed, cpuMs } = totals;
    return [
      ...(withTally ? table(happened) : []),
      ...[...failures.keys()].toSorted().map(describe),
      ...table(endings),
      `${ran} seeds, ${failed} failed, ${happened.get("passes") ?? 0} passes, ${(cpuMs / (ran || 1)).toFixed(0)} ms of CPU a seed`,
    ].join("\n");
  }

  return { add, totals, text };
}
