import { TimedOut } from "../../shared/base/errors.ts";
import type { Context } from "../../shared/engine-kit/concern.ts";
import type { Engine } from "../../shared/engine-kit/engine.ts";
import { leaseMs } from "../../shared/model/limits.ts";
import { sleep } from "./clock.ts";
import type { Stage } from "./stage.ts";

/** The odds of each glitch, for a call or an event. A seed has about half of them. */
const odds = {
  "function killed": 0.004,
  "function stalled past its lease": 0.002,
  "call failed": 0.01,
  "write timed out but succeeded": 0.05,
  "read answered late": 0.02,
  "lease expired early": 0.1,
  "event lost": 0.3,
  "event doubled": 0.2,
  "event late": 0.3,
};
type Glitch = keyof typeof odds;
const glitches = Object.keys(odds) as Glitch[];
/** These can leave Reknit with no running pass, and no event to start one. */
const keepAway = new Set<Glitch>([
  "function killed",
  "function stalled past its lease",
  "call failed",
  "event lost",
  "event late",
]);

export function weatherOf(stage: Stage) {
  const chosen = new Set(glitches.filter(() => !stage.sparesReknit && stage.dice.chance(0.5)));
  return (glitch: Glitch, where: string, times = 1) => {
    if (!stage.stormy || !chosen.has(glitch) || !stage.dice.chance(odds[glitch] * times)) return false;
    stage.note("glitch", `${glitch}: ${where}`);
    stage.count(glitch);
    stage.hinderedAt = Date.now();
    // A message whose call to the lock fails waits for the queue to deliver it again.
    if (keepAway.has(glitch) || (glitch === "write timed out but succeeded" && where.endsWith("lock raise")))
      stage.keptAwaySince = Date.now();
    return true;
  };
}
export type Weather = ReturnType<typeof weatherOf>;

const never = () => new Promise<never>(() => {});

/** All that one invocation says to the outside goes through here, and takes time. */
export function newWire(name: string, stage: Stage, strikes: Weather) {
  const { dice } = stage;
  const acting = new Set<string>();

  async function call<Result>(what: string, writes: boolean, land: () => Promise<Result>) {
    const where = `${name} at ${what}`;
    const mayStall = acting.size === 0;
    // The steps of a repair are few, and are where it matters.
    if (!wire.dead && strikes("function killed", where, mayStall ? 1 : 5)) {
      wire.dead = true;
      wire.stopActing();
    }
    const stalls =
      mayStall && strikes("function stalled past its lease", where, what === "journal plan" ? 30 : 1);
    // A stalled check fails, so it prolongs any fault that Reknit has yet to see the end of.
    if (stalls) stage.unfinished += 1;
    await sleep(stalls ? leaseMs + 2000 : dice.span(1, 20));
    if (stalls) stage.unfinished -= 1;
    if (wire.dead) return never();
    if (strikes("call failed", where)) throw new Error("connection reset");

    const result = await land();
    if (strikes(writes ? "write timed out but succeeded" : "read answered late", where)) {
      await sleep(dice.span(200, 6000));
      if (writes) throw new TimedOut("no answer in time");
    }
    return result;
  }

  const wire = {
    name,
    dead: false,
    call,
    startActing(concern: string) {
      if (wire.dead) return;
      acting.add(concern);
      stage.acting.add(`${name} ${concern}`);
    },
    stopActing(concerns = [...acting]) {
      for (const concern of concerns) {
        acting.delete(concern);
        stage.acting.delete(`${name} ${concern}`);
      }
    },
  };
  return wire;
}
export type Wire = ReturnType<typeof newWire>;

/** One pass's way to the databases. */
export interface Line {
  /** A repair that cannot wait starts before its plan is journalled. */
  startActing(): void;
  read<Result>(what: string, land: () => Promise<Result>): Promise<Result>;
  /** `what` is the pod's name, then the command. Its first word is the verb that may fail for ever. */
  command<Result>(what: string, land: () => Promise<Result>): Promise<Result>;
}

/** A pass's line travels with its Kubernetes client, which is all of the pass that an engine hands to a driver. */
export const lineOf = ({ kubernetes }: Pick<Context, "kubernetes">) =>
  (kubernetes as unknown as { line: Line }).line;

/** The engine, with a chance for the world to change before each of its commands. */
export function ambushed(engine: Engine, stage: Stage): Engine {
  const { membership } = engine;
  const run: typeof membership.run = (command, context) => {
    lineOf(context).startActing();
    stage.ambush(command);
    stage.count(`Reknit: ${command.verb}`);
    return membership.run!(command, context);
  };
  return { ...engine, membership: { ...membership, run } };
}
