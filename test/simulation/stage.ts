import type { Engine } from "../../shared/engine-kit/engine.ts";
import type { Call } from "../models/kubernetes.ts";
import type { siteModel } from "../models/site.ts";
import { epoch, sleep } from "./clock.ts";
import type { Dice } from "./dice.ts";

/** One cluster and all that acts on it but Reknit. It judges from the models, never from what Reknit saw. */
export interface World {
  site: Pick<ReturnType<typeof siteModel>, "key" | "kubernetes" | "now" | "advance" | "edit" | "status">;
  engines: Record<string, Engine>;
  /** Faults wait until Reknit has seen the cluster whole. */
  startsWhole: boolean;
  /** Each gives what it struck, or nothing if it does not apply now, and arranges its own end. */
  faults: Record<string, () => string | false | undefined>;
  /** A second of replication, elections, controllers and clients. */
  tick(): void;
  /** Called after every step. */
  check?(): void;
  /** Called before one of Reknit's Kubernetes writes. Gives the harm that it would do, should it succeed. */
  harmOf(write: Call): string | false | undefined;
  isWhole(): boolean;
  /** Whether a client that connects the usual way could write now. Asked after every step, so keep it cheap. */
  takesWrites?(): boolean;
  /** How long its servers may answer as usual after writes have stopped. */
  outageShowsAfterMs?: number;
  /** The acknowledged writes. Only a fault, or a move inside `stage.destroying`, may remove the last copy of one. */
  writes?: {
    /** Those of which any process or volume holds a copy. */
    surviving(): Iterable<Write>;
    /** Those that a client can read. Asked only of a whole cluster. */
    served(): Iterable<Write>;
    /** Whether a cut-off master accepted it while being replaced. Anyone may discard it, but Reknit must report the loss. */
    isStranded?(write: Write): boolean;
    /** Whether a later fault may have covered its traces before Reknit had a look. */
    isHidden?(write: Write): boolean;
  };
  /** Whether a page is true now, however soon the cluster is whole. A lost write always makes it so. */
  needsPerson?(): boolean;
}

/** Names one acknowledged write. */
export type Write = string | number;

export type Invariant =
  | "one master"
  | "data is kept"
  | "no write is lost"
  | "a loss is told"
  | "broken means told"
  | "no false page"
  | "nothing in use is deleted"
  | "no action when forbidden"
  | "one pass at a time"
  | "whole or asking"
  | "the models hold";

/** What the parts of one run share. */
export function newStage(dice: Dice, sparesReknit = false) {
  const stage = {
    dice,
    sparesReknit,
    trace: [] as string[],
    /** How often each fault and action came up. */
    tally: new Map<string, number>(),
    broken: undefined as { invariant: Invariant; how: string } | undefined,
    stormy: false,
    /** When the latest pass to write its report began. */
    lastLook: 0,
    /** The code of the page that is open now. */
    page: undefined as string | undefined,
    /** When the latest fault struck. */
    struckAt: -Infinity,
    /** When the status was last wiped. */
    wipedAt: -Infinity,
    /** Set when the simulation ends a function or holds back an event, until a later pass has run to its end. */
    keptAwaySince: undefined as number | undefined,
    /** When Reknit was last kept from seeing or acting at once. No program wins a race of seconds then. */
    hinderedAt: -Infinity,
    /** Some of Reknit's commands fail for ever, so a page for one is true even if the database is whole. */
    commandsFail: false,
    /** The last copy of a write has gone. */
    lostWrites: false,
    /** Runs a move that may destroy the last copy of a write, through no fault of Reknit's. Every fault runs in it. */
    destroying: <Result>(move: () => Result) => move(),
    /** Faults that have yet to end. */
    unfinished: 0,
    /** The concerns that are running actions now. */
    acting: new Set<string>(),
    /** Called just before actions make their last checks. */
    ambush: (_actions: unknown) => {},
    /** During an ambush, the text of the actions. */
    aim: "",
    /** Picks what to strike. An ambush goes for something that the actions name. */
    victim(names: string[]) {
      const named = names.filter((name) => stage.aim.includes(name));
      return dice.pick(named.length > 0 ? named : names);
    },

    note(who: string, what: string) {
      stage.trace.push(`${((Date.now() - epoch) / 1000).toFixed(3).padStart(9)}  ${who.padEnd(8)} ${what}`);
    },
    count: (what: string) => void stage.tally.set(what, (stage.tally.get(what) ?? 0) + 1),
    foul(invariant: Invariant, how: string) {
      if (stage.broken) return;
      stage.broken = { invariant, how };
      stage.note("BROKEN", `${invariant}: ${how}`);
    },

    /** No program can guard the moment between its last check and its command, so the world spares that moment. */
    async afterActions(ms: number, move: () => void) {
      await sleep(ms);
      while (stage.acting.size > 0) await sleep(50);
      move();
    },
    /** Ends a fault, in up to `mostMs`. */
    later(mostMs: number, what: string, move: () => void) {
      stage.unfinished += 1;
      void stage.afterActions(dice.span(mostMs / 30, mostMs), () => {
        stage.unfinished -= 1;
        stage.note("world", what);
        move();
      });
    },
  };
  return stage;
}
export type Stage = ReturnType<typeof newStage>;
