import { writeFile } from "node:fs/promises";
import { type LabNodes, startNodes } from "../lab/nodes/nodes.ts";
import { type Engine, engineNames } from "./engines.ts";
import { platformOf } from "./faults/platform.ts";
import { followJournal } from "./journal.ts";
import { countsOf, emptyTally, failuresOf, type Side, tableOf, type Tally } from "./judge/tally.ts";
import { type Entrant, runLane } from "./lane.ts";
import { makers, type RedisOptions, timingsOf } from "./makers.ts";
import { type Choice, isNodeFault, schedule } from "./schedule.ts";
import { type Session, withSession } from "./session.ts";

export interface Options extends Choice, RedisOptions {
  faults: number;
  seed: number;
  lanes: number;
}

const sidesOf = (engine: Engine): Side[] => (engine === "redis" ? [engine, "redis-twin"] : [engine]);

/** Runs the engines' rounds side by side, under one Reknit. Gives whether the run passed. */
export async function runChaos(options: Options) {
  const rounds = schedule(options.seed, options.faults, options);
  // Long enough for Sentinel to fail over, and then to demote an old master.
  const twinTimeoutMs = 2 * timingsOf(options).downAfterMs + 55_000;

  const lanes = engineNames.flatMap((engine) => {
    const queue = rounds[engine].map((faults, index) => ({
      title: `${engine} round ${index + 1} of ${rounds[engine].length}`,
      faults,
    }));
    return Array.from({ length: Math.min(options.lanes, queue.length) }, (_, index) => ({
      queue,
      tallies: sidesOf(engine).map((side) => emptyTally(side, `${side}-${index + 1}`)),
    }));
  });
  const tallies = lanes.flatMap((lane) => lane.tallies);
  const namespaceOf = ({ name }: Tally) => `chaos-${name}`;
  const names = {
    managed: tallies.filter(({ side }) => side !== "redis-twin").map(namespaceOf),
    unmanaged: tallies.filter(({ side }) => side === "redis-twin").map(namespaceOf),
  };

  const needsNodes = Object.values(rounds).flat(2).some(isNodeFault);
  const allNodes: LabNodes[] = [];

  async function enter(tally: Tally, { lab: labOf, evidence }: Session): Promise<Entrant> {
    const { name, side } = tally;
    const lab = labOf(namespaceOf(tally));
    const nodes = needsNodes ? await startNodes(lab) : undefined;
    if (nodes) allNodes.push(nodes);
    // A pod waits for its own node, so that every round starts with one server on each.
    const place = (workloads: object[]) =>
      nodes?.spread(workloads, { antiAffinity: "required" }) ?? workloads;
    const managed = side !== "redis-twin";
    const subject = makers[managed ? side : "redis"].subject({
      ...options,
      lab,
      name,
      managed,
      place,
      evidence,
    });
    return { tally, nodes, subject };
  }

  let cutShort = 0;
  const { evidence, runErrors } = await withSession(`chaos-${options.seed}`, names, async (session) => {
    await writeFile(session.evidence.path("schedule.json"), JSON.stringify({ ...options, rounds }, null, 2));
    const journal = followJournal(session.evidence.path("journal.jsonl"));
    const stage = { ...session, platform: platformOf(session.reknit, journal), twinTimeoutMs };
    await Promise.all(
      lanes.map((lane) =>
        Promise.all(lane.tallies.map((tally) => enter(tally, session)))
          .then(([managed, ...twins]) => runLane([managed!, ...twins], lane.queue, stage))
          .catch(session.giveUp),
      ),
    );
    cutShort = journal.cutShort();
    journal.close();
  });
  await Promise.all(allNodes.map((nodes) => nodes.remove()));

  await writeFile(evidence.path("tallies.json"), JSON.stringify(tallies));
  const failures = [...failuresOf(tallies), ...runErrors];
  const inflicted = tallies.filter(({ side }) => side !== "redis-twin").flatMap(({ faults }) => faults);
  const flags = process.argv.slice(2);
  if (!flags.some((flag) => flag.startsWith("--seed"))) flags.push(`--seed ${options.seed}`);
  const report = [
    `\n${tableOf(tallies)}\n`,
    `Faults: ${countsOf(inflicted.toSorted())}.`,
    `Passes killed between their plan and its outcome: ${cutShort}.`,
    failures.length > 0 ? `FAILED.\n${failures.join("\n")}` : "Passed.",
    `The same faults again: npm run chaos -- ${flags.join(" ")}`,
    `The evidence is in ${evidence.folder}`,
  ];
  evidence.say(report.join("\n"));
  return failures.length === 0;
}
