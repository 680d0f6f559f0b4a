import { type Dice, diceFor } from "../simulation/dice.ts";
import {
  type Engine,
  engineNames,
  type otherShards,
  platformKinds,
  podKinds,
  profiles,
  sentinels,
  servers,
} from "./engines.ts";

/** A pod's part when a round begins, so that a fault means the same in a cluster and in its twin. */
export type Role = (typeof servers | typeof sentinels | typeof otherShards)[number];

type PlatformKind = (typeof platformKinds)[number];
type PodKind = (typeof podKinds)[number] | "overfill";
const nodeKinds = ["stop-node", "lose-node", "cut-off-node", "drain-node"] as const;
type NodeKind = (typeof nodeKinds)[number];

interface Timing {
  /** From the start of the round. */
  afterMs: number;
  /** How long a freeze, a cut or an outage lasts. */
  forMs: number;
}
export type PodFault = Timing & { kind: PodKind; target: Role; peer: Role };
export type PlatformFault = Timing & { kind: PlatformKind };
/** It hits the node that the target runs on. */
export type NodeFault = Timing & { kind: NodeKind; target: Role };
export type Fault = PodFault | NodeFault | PlatformFault;

export interface Choice {
  engine?: Engine;
  /** Adds the faults of nodes. */
  nodes?: boolean;
  only?: Fault["kind"][];
  without?: Fault["kind"][];
}

export const faultKinds = [...podKinds, "overfill", ...nodeKinds, ...platformKinds];

/** On both sides of the 15 s in which the lab's Kubernetes notices a silent node. */
const nodeDurationsMs = [5000, 35_000] as const;
const mysqlShare = 0.36;

export function isPodFault(fault: Fault): fault is PodFault {
  return "peer" in fault;
}

export function isNodeFault(fault: Fault): fault is NodeFault {
  return isNodeKind(fault.kind);
}

/** For each engine, rounds of faults that overlap. There are exactly `count` in all. With no engine chosen, Redis and MySQL share them. */
export function schedule(seed: number, count: number, choice: Choice = {}) {
  const onMysql = Math.round(count * mysqlShare);
  const counts: Partial<Record<Engine, number>> = choice.engine
    ? { [choice.engine]: count }
    : { redis: count - onMysql, mysql: onMysql };
  const rounds = engineNames.map((engine, index) => [
    engine,
    roundsOf(engine, counts[engine] ?? 0, diceFor(2 * seed + index), choice),
  ]);
  return Object.fromEntries(rounds) as Record<Engine, Fault[][]>;
}

function deal(engine: Engine, count: number, dice: Dice, { nodes, only, without = [] }: Choice) {
  const deck = [...profiles[engine].deck, ...(nodes || only ? nodeKinds : [])].filter(
    (kind) => (only?.includes(kind) ?? true) && !without.includes(kind),
  );
  if (deck.length === 0 && count > 0) throw new Error(`--only and --without leave no fault for ${engine}.`);
  const kinds: Fault["kind"][] = [];
  while (kinds.length < count) kinds.push(...shuffled(deck, dice));
  return kinds.slice(0, count);
}

function roundsOf(engine: Engine, count: number, dice: Dice, choice: Choice) {
  const rounds: Fault[][] = [];
  let [room, hitsNodes] = [0, false];
  for (const kind of deal(engine, count, dice, choice)) {
    // A node takes its pods with it, so a round hits either nodes or pods.
    const fits = isPlatformKind(kind) || (room > 0 && isNodeKind(kind) === hitsNodes);
    if (rounds.length === 0 || !fits) {
      rounds.push([]);
      hitsNodes = isNodeKind(kind);
      room = dice.pick(hitsNodes ? [1, 1, 2] : [1, 2, 2, 3, 3]);
    }
    const round = rounds.at(-1)!;
    const afterMs = round.length === 0 ? 0 : dice.span(100, 6000);
    if (isPlatformKind(kind)) {
      round.push({ kind, afterMs, forMs: dice.span(500, 5000) });
      continue;
    }
    round.push(
      isNodeKind(kind)
        ? { kind, afterMs, forMs: dice.span(...nodeDurationsMs), target: aimAtNode(round, dice) }
        : {
            kind,
            afterMs,
            forMs: dice.span(...profiles[engine].durationsMs),
            ...aim(engine, kind, round, dice),
          },
    );
    room -= 1;
  }
  return rounds;
}

/** Each server has a node to itself. */
function aimAtNode(round: Fault[], dice: Dice) {
  const taken = round.filter(isNodeFault).map(({ target }) => target);
  return dice.pick((["leader", "leader", ...servers] as const).filter((role) => !taken.includes(role)));
}

/** No pod is hit twice in a round, since the first fault may take it away. */
function aim(engine: Engine, kind: PodKind, round: Fault[], dice: Dice) {
  const roles: Role[] = profiles[engine].targets;
  const taken = round.filter(isPodFault).map(({ target }) => target);
  const candidates: readonly Role[] = kind === "overfill" ? sentinels : roles;
  const target = dice.pick(candidates.filter((role) => !taken.includes(role)));
  return { target, peer: dice.pick(roles.filter((role) => role !== target)) };
}

function isNodeKind(kind: Fault["kind"]): kind is NodeKind {
  return nodeKinds.some((one) => one === kind);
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
  if (!("target" in fault)) return fault.kind;
  return `${fault.kind} ${fault.target}${fault.kind === "cut-link" ? `/${fault.peer}` : ""}`;
}
