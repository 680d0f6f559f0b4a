import { type Dice, diceFor } from "../simulation/dice.ts";

export type Engine = "redis" | "mysql";

const servers = ["leader", "follower-1", "follower-2"] as const;
const sentinels = ["sentinel-1", "sentinel-2", "sentinel-3"] as const;
/** A pod's part when a round begins, so that a fault means the same in a cluster and in its twin. */
export type Role = (typeof servers | typeof sentinels)[number];

const platformKinds = ["kill-reknit", "kill-reknit-mid-heal", "restart-api-server"] as const;
type PlatformKind = (typeof platformKinds)[number];
type PodKind = "delete" | "evict" | "overfill" | "crash" | "freeze" | "partition" | "isolate" | "cut-link";

interface Timing {
  /** From the start of the round. */
  afterMs: number;
  /** How long a freeze, a cut or an outage lasts. */
  forMs: number;
}
export type PodFault = Timing & { kind: PodKind; target: Role; peer: Role };
export type PlatformFault = Timing & { kind: PlatformKind };
export type Fault = PodFault | PlatformFault;

const podKinds: PodKind[] = ["delete", "evict", "crash", "freeze", "partition", "isolate", "cut-link"];

export const faultKinds = [...podKinds, "overfill", ...platformKinds];

/** Dealt like cards, so that 30 faults are enough to show every kind. */
const decks: Record<Engine, Fault["kind"][]> = {
  redis: [
    ...podKinds,
    "delete",
    "delete",
    "overfill",
    "overfill",
    "evict",
    "crash",
    "freeze",
    "partition",
    ...platformKinds,
  ],
  mysql: [...podKinds, "delete", "crash", "partition", "kill-reknit-mid-heal"],
};

/** On both sides of the time in which each database gives up on a member: 3 s for Sentinel, 5 s for MySQL. */
const durationsMs: Record<Engine, [number, number]> = { redis: [2000, 10_000], mysql: [3000, 14_000] };
const mysqlShare = 0.36;

export function isPodFault(fault: Fault): fault is PodFault {
  return "target" in fault;
}

/** For each engine, rounds of faults that overlap. There are exactly `count` in all. */
export function schedule(
  seed: number,
  count: number,
  { engine: only, without = [] }: { engine?: Engine; without?: Fault["kind"][] } = {},
): Record<Engine, Fault[][]> {
  const onMysql = { both: Math.round(count * mysqlShare), mysql: count, redis: 0 }[only ?? "both"];
  return {
    redis: roundsOf("redis", count - onMysql, diceFor(2 * seed), without),
    mysql: roundsOf("mysql", onMysql, diceFor(2 * seed + 1), without),
  };
}

function roundsOf(engine: Engine, count: number, dice: Dice, without: Fault["kind"][]) {
  const deck = decks[engine].filter((kind) => !without.includes(kind));
  if (deck.length === 0 && count > 0) throw new Error(`--without leaves no fault for ${engine}.`);
  const kinds: Fault["kind"][] = [];
  while (kinds.length < count) kinds.push(...shuffled(deck, dice));
  const rounds: Fault[][] = [];
  let room = 0;
  for (const kind of kinds.slice(0, count)) {
    if (room === 0 && (rounds.length === 0 || !isPlatformKind(kind))) {
      rounds.push([]);
      room = dice.pick([1, 2, 2, 3, 3]);
    }
    const round = rounds.at(-1)!;
    const afterMs = round.length === 0 ? 0 : dice.span(100, 6000);
    if (isPlatformKind(kind)) {
      round.push({ kind, afterMs, forMs: dice.span(500, 5000) });
      continue;
    }
    round.push({
      kind,
      afterMs,
      forMs: dice.span(...durationsMs[engine]),
      ...aim(engine, kind, round, dice),
    });
    room -= 1;
  }
  return rounds;
}

/** No pod is hit twice in a round, since the first fault may take it away. */
function aim(engine: Engine, kind: PodKind, round: Fault[], dice: Dice) {
  const roles: Role[] =
    engine === "redis" ? ["leader", "leader", ...servers, ...sentinels] : ["leader", ...servers];
  const taken = round.filter(isPodFault).map(({ target }) => target);
  const candidates: readonly Role[] = kind === "overfill" ? sentinels : roles;
  const target = dice.pick(candidates.filter((role) => !taken.includes(role)));
  return { target, peer: dice.pick(roles.filter((role) => role !== target)) };
}

function isPlatformKind(kind: Fault["kind"]): kind is PlatformKind {
  return platformKinds.some((one) => one === kind);
}

function shuffled<Item>(items: Item[], dice: Dice) {
  return items
    .map((item) => ({ item, place: dice.next() }))
    .toSorted((a, b) => a.place - b.place)
    .map(({ item }) => item);
}

export function describeFault(fault: Fault) {
  if (!isPodFault(fault)) return fault.kind;
  return `${fault.kind} ${fault.target}${fault.kind === "cut-link" ? `/${fault.peer}` : ""}`;
}
