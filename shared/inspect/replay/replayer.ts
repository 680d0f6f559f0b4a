import * as z from "zod";
import { parseAt, type Place } from "../../base/bad-file.ts";
import { messageOf } from "../../base/errors.ts";
import type { Concern } from "../../engine-kit/concern.ts";
import type { Engine } from "../../engine-kit/engine.ts";
import { engines as registered, specSchema } from "../../engines/all.ts";
import { type ClusterSpec, describeSpecError, engineOf } from "../../engines/stateful-cluster.ts";
import type { Plan } from "../../model/plan.ts";
import type { BoundConcern } from "../../reconcile/concerns.ts";
import { planSnapshot } from "../../reconcile/examine.ts";
import { concernsOf } from "../concerns.ts";
import type { EntryOf } from "../recording/format.ts";
import type { Difference } from "../timeline/step.ts";
import { holdDifferences, isWording, planDifferences } from "./differences.ts";
import { reguarder } from "./reguard.ts";
import { appliesTo, isOfPolicy, type Setting, withSettings } from "./settings.ts";

const specsKept = 2000;

export interface ReplayOptions {
  settings?: Setting[];
  ignoreWording?: boolean;
  /** In place of the registry. */
  engines?: Record<string, Engine>;
}

export interface Replayer {
  /** Plans a recorded pass again with today's code. It throws BadFile if the snapshot cannot be read. */
  replay(entry: EntryOf<"plan">, place: Place): Difference[];
  /** The settings that no pass so far had a use for. */
  unused(): Setting[];
}

interface Prepared {
  spec: ClusterSpec;
  concerns: BoundConcern[];
}

export function replayer({
  settings = [],
  ignoreWording = false,
  engines = registered,
}: ReplayOptions = {}): Replayer {
  const unused = new Set(settings);
  const reguard = settings.some(isOfPolicy) ? reguarder() : undefined;
  // Parsing the spec and compiling the schemas cost more than a plan does, and a journal repeats few of them.
  const prepared = new Map<string, Prepared>();
  const compiled = new Map<string, Pick<Concern, "seen" | "memory">>();

  function prepare(stored: unknown, place: Place): Prepared {
    const key = JSON.stringify(stored);
    const known = prepared.get(key);
    if (known) return known;
    const spec = change(parseAt(place, "the recorded spec", specSchema, stored));
    const concerns = concernsOf(spec, engines).map((bound) => {
      const kind = `${engineOf(spec, engines)?.name} ${bound.name}`;
      const { seen, memory } = bound.concern;
      const schemas = compiled.get(kind) ?? { seen: z.compile(seen), memory: z.compile(memory) };
      compiled.set(kind, schemas);
      return { ...bound, concern: { ...bound.concern, ...schemas } };
    });
    if (prepared.size >= specsKept) prepared.clear();
    prepared.set(key, { spec, concerns });
    return { spec, concerns };
  }

  function change(spec: ClusterSpec): ClusterSpec {
    const applying = settings.filter((setting) => appliesTo(spec, setting));
    for (const setting of applying) unused.delete(setting);
    const { data, error } = specSchema.safeParse(withSettings(spec, applying));
    if (!data) throw new Error(`--set makes the spec invalid. ${describeSpecError(error)}`);
    return data;
  }

  function compare(entry: EntryOf<"plan">, place: Place): Difference[] {
    const { spec, concerns } = prepare(entry.snapshot.spec, place);
    const bound = concerns.find(({ name }) => name === entry.concern);
    const recorded = entry.plan.state;
    if (!bound) return [{ what: "state", recorded, replayed: `none: this spec has no ${entry.concern}` }];
    const plan = planAgain(bound, entry, place);
    if (typeof plan === "string")
      return [{ what: "state", recorded, replayed: `none: the plan fails (${plan})` }];

    const differences = planDifferences(entry.plan, plan);
    if (!reguard) return differences;
    const shared = plan.repairs
      .map(({ id }) => id)
      .filter((id) => entry.plan.repairs.some((was) => was.id === id));
    return [...differences, ...holdDifferences(shared, entry.holds, reguard(entry, plan.repairs, spec))];
  }

  return {
    replay: (entry, place) => compare(entry, place).filter((each) => !(ignoreWording && isWording(each))),
    unused: () => [...unused],
  };
}

/** A plan that throws gives its message: that is something that replay exists to find. */
function planAgain(bound: BoundConcern, { snapshot }: EntryOf<"plan">, place: Place): Plan | string {
  try {
    return planSnapshot(bound, snapshot).plan;
  } catch (error) {
    const { seen, memory } = bound.concern;
    // A snapshot that cannot be read is the fault of the file, and not of the plan.
    parseAt(place, "the snapshot", z.object({ seen, memory }), snapshot);
    return messageOf(error);
  }
}
