import { readFile } from "node:fs/promises";
import { groupBy } from "../../../shared/base/group-by.ts";
import type { Engine } from "../../../shared/engine-kit/engine.ts";
import { engines as registered, specSchema } from "../../../shared/engines/all.ts";
import { engineOf } from "../../../shared/engines/stateful-cluster.ts";
import { concernsOf } from "../../../shared/inspect/concerns.ts";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { type JournalEntry, journalEntrySchema } from "../../../shared/model/journal.ts";
import { incidents } from "../../lab/record/incidents.ts";
import { siteModel } from "../../models/site.ts";

const size = (value: unknown) => JSON.stringify(value).length;

/** Of each incident and concern, the pass that repaired and remembered most, with its outcome. */
export function tellingPasses() {
  return Promise.all(
    Object.keys(incidents).map(async (name) => {
      const lines = (await readFile(`events/incidents/${name}.jsonl`, "utf8")).trim().split("\n");
      const entries = lines.map((line) => journalEntrySchema.parse(JSON.parse(line)));
      const worth = ({ plan, snapshot }: Planned) =>
        (plan.repairs.length > 0 ? 1e6 : 0) + size(snapshot.memory);
      const plans = entries.filter((entry) => entry.kind === "plan").toSorted((a, b) => worth(b) - worth(a));
      const best = [...groupBy(plans, ({ concern }) => concern).values()].map(([first]) => first);
      const healed = entries.find(({ kind }) => kind === "healed");
      return entries.filter((entry) =>
        entry.kind === "outcome"
          ? best.some(({ pass, concern }) => pass === entry.pass && concern === entry.concern)
          : [...best, healed].includes(entry),
      );
    }),
  );
}

type Planned = Extract<JournalEntry, { kind: "plan" }>;

/** A site where a real pass, in approve mode, has seen what the incident's did and written a status. */
export async function siteAfter(entries: JournalEntry[]) {
  const plans = entries.filter((entry) => entry.kind === "plan");
  const { snapshot } = plans.find(({ concern }) => concern === "membership")!;
  const spec = specSchema.parse(snapshot.spec);
  const { name, engine } = engineOf(spec, registered)!;
  const engines: Record<string, Engine> = {
    [name]: { ...engine, membership: { ...engine.membership, observe: async () => snapshot.seen } },
  };
  const site = siteModel({ ...spec, mode: "approve" }, engines);
  const memories = concernsOf(spec, registered).map((bound) => [
    bound.memoryKey,
    plans.find(({ concern }) => concern === bound.name)?.snapshot.memory,
  ]);
  site.kubernetes.put(statefulClusters, {
    metadata: { name: site.key.name },
    status: { memory: Object.fromEntries(memories) },
  });
  site.advance(Date.parse(snapshot.now) - site.now());
  return { ...site, engines, result: await site.pass({ concerns: ["membership"] }) };
}
