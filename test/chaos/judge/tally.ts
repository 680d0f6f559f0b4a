import type { Engine } from "../engines.ts";
import type { Page } from "./alerting.ts";
import type { Loss } from "./losses.ts";
import type { Span } from "./outages.ts";

export type Side = Engine | "redis-twin";
/** How a round left a cluster. `unwatched` is the twin's way of staying broken, and `unjudged` means that the run ended first. */
export type Ending = "whole" | "alerted" | "silent" | "unwatched" | "unjudged";

export interface Round {
  title: string;
  from: number;
  /** When the cluster was whole again, or the person came. */
  to?: number;
  ending: Ending;
  losses: Loss[];
  /** Whether Reknit's status told of lost writes. */
  reported?: boolean;
}

/** What happened to one cluster. */
export interface Tally {
  side: Side;
  name: string;
  faults: string[];
  rounds: Round[];
  acknowledged: number;
  outages: Span[];
  pages: Page[];
  approvals: number;
  mendsByHand: number;
}

// These are the promises to users, so they are not read from Reknit's own constants.
const noPageWithinMs = 120_000;
const pageWithinMs = 180_000;

export function emptyTally(side: Side, name: string): Tally {
  return {
    side,
    name,
    faults: [],
    rounds: [],
    acknowledged: 0,
    outages: [],
    pages: [],
    approvals: 0,
    mendsByHand: 0,
  };
}

const bestFirst: Ending[] = ["unjudged", "whole", "alerted", "unwatched", "silent"];

/** A round can be judged more than once, and the worst ending stands. */
export function worseOf(one: Ending, other: Ending) {
  return bestFirst.indexOf(one) > bestFirst.indexOf(other) ? one : other;
}

/** Pages for a fault that healed unaided within two minutes, unless they tell of a real loss. */
function falsePages({ pages, rounds }: Tally) {
  return pages.filter(({ from, code }) => {
    const begun = rounds.filter((round) => round.from <= from);
    // The news of a loss can come after the next round has begun.
    if (code === "DataLost") return begun.slice(-2).every(({ losses }) => losses.length === 0);
    const round = begun.at(-1);
    return !round || (round.ending === "whole" && (round.to ?? Infinity) - round.from <= noPageWithinMs);
  });
}

/** Outages of three minutes or more, with no page that stood from then until writes were back. */
function unpagedOutages({ outages, pages }: Tally) {
  const aboutFaults = pages.filter(({ code }) => code !== "DataLost");
  return outages.filter(({ from, to }) => {
    const due = from + pageWithinMs;
    return to > due && !aboutFaults.some((page) => page.from <= due && (page.to ?? Infinity) >= to);
  });
}

type Figure = (tallies: Tally[]) => number;
const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
const total =
  (figure: (tally: Tally) => number): Figure =>
  (tallies) =>
    sum(tallies.map(figure));
const overRounds = (figure: (round: Round) => number | boolean) =>
  total(({ rounds }) => sum(rounds.map((round) => Number(figure(round)))));
const lost = (kind?: Loss["kind"]) =>
  overRounds(({ losses }) => losses.filter((loss) => loss.kind === (kind ?? loss.kind)).length);
const ended = (...endings: Ending[]) => overRounds(({ ending }) => endings.includes(ending));
const seconds: Figure = (tallies) =>
  Math.round(sum(tallies.flatMap(({ outages }) => outages.map(({ from, to }) => to - from))) / 1000);
const clock = (at: number) => new Date(at).toISOString().slice(11, 19);

/** Why the run fails. Empty if it passes. */
export function failuresOf(tallies: Tally[]): string[] {
  const managed = tallies.filter(({ side }) => side !== "redis-twin");
  const [redis, twin] = (["redis", "redis-twin"] as const).map((one) =>
    tallies.filter(({ side }) => side === one),
  );
  const worse = (what: string, figure: Figure) =>
    figure(redis!) > figure(twin!)
      ? [`Redis lost ${figure(redis!)} ${what} with Reknit, and ${figure(twin!)} without.`]
      : [];
  return [...managed.flatMap(clusterFailures), ...worse("writes", lost()), ...worse("seconds", seconds)];
}

function clusterFailures(tally: Tally) {
  const failures = [
    ...tally.rounds.flatMap(({ title, losses, ending }) => {
      const { length } = losses.filter(({ kind }) => kind === "had-a-copy");
      return [
        ...(length > 0 ? [`lost ${length} writes that had a surviving copy, in ${title}`] : []),
        ...(ending === "silent" ? [`was left broken without an alert, in ${title}`] : []),
      ];
    }),
    ...falsePages(tally).map(({ code, from }) => `paged for ${code} at ${clock(from)}, and needed nobody`),
    ...unpagedOutages(tally).map(
      ({ from }) => `took no writes for 3 minutes from ${clock(from)}, with no page open`,
    ),
  ];
  return failures.map((failure) => `${tally.name} ${failure}.`);
}

/** The client's figures come first. */
export function tableOf(tallies: Tally[]) {
  const sides = Object.fromEntries(
    tallies.map(({ side }) => [side, tallies.filter((tally) => tally.side === side)]),
  );
  return tabulate(sides, {
    "seconds without writes": seconds,
    "writes lost": lost(),
    "  with a surviving copy": lost("had-a-copy"),
    "  taken by a cut-off master": lost("cut-off"),
    "  with no surviving copy": lost("no-copy"),
    pages: total(({ pages }) => pages.length),
    "  false": total((tally) => falsePages(tally).length),
    "outages unpaged for 3 minutes": total((tally) => unpagedOutages(tally).length),
    "writes acknowledged": total(({ acknowledged }) => acknowledged),
    "lost writes that went unreported": overRounds(({ losses, reported }) => (reported ? 0 : losses.length)),
    faults: total(({ faults }) => faults.length),
    rounds: total(({ rounds }) => rounds.length),
    "  whole without a person": ended("whole"),
    "  broken, with an alert": ended("alerted"),
    "  broken, with no alert": ended("silent", "unwatched"),
    "  interrupted": ended("unjudged"),
    "plans approved": total(({ approvals }) => approvals),
    "times mended by hand": total(({ mendsByHand }) => mendsByHand),
  });
}

/** A row for each figure, under these columns. */
export function tabulate<Column>(
  columns: Record<string, Column>,
  figures: Record<string, (column: Column) => number>,
) {
  const width = Math.max(10, ...Object.keys(columns).map(({ length }) => length)) + 2;
  const row = (title: string, cells: (string | number)[]) =>
    title.padEnd(34) + cells.map((cell) => String(cell).padStart(width)).join("");
  const rows = Object.entries(figures).map(([title, figure]) =>
    row(title, Object.values(columns).map(figure)),
  );
  return [row("", Object.keys(columns)), ...rows].join("\n");
}

/** Such as "3 crash, 1 freeze". */
export function countsOf(items: string[]) {
  return [...new Set(items)]
    .map((item) => `${items.filter((one) => one === item).length} ${item}`)
    .join(", ");
}
