// Deletes a sentinel again and again, and times its replacement under each contender in turn. The lab must be up.
import { Command } from "commander";
import { target } from "../../e2e/harness/target.ts";
import { createSandbox } from "../../lab/sandbox/sandbox.ts";
import { rotated, type Stop, switchOnReknit } from "../contenders.ts";
import { type Figure, percentile, report } from "../report.ts";
import { buildRig, type Sample } from "./rig.ts";

const timerMs = 30_000;
const backends = { "reknit run": "embedded", "SQS and DynamoDB": "aws" } as const;

const { rounds } = new Command()
  .option("--rounds <count>", "samples for the floor and for each backend", Number, 20)
  .parse()
  .opts<{ rounds: number }>();

const samples: Record<string, Sample[]> = {};

function record(contender: string, sample: Sample) {
  const count = (samples[contender] ??= []).push(sample);
  console.error(`${contender} ${count}: ${sample.sinceDeleted} ms, ${sample.sinceRunning} since running`);
}

// The timer has a cluster of its own, so that it can wait while the others are measured.
const labs = await Promise.all([
  createSandbox(target, "bench-sentinel"),
  createSandbox(target, "bench-timer"),
]);
try {
  const [rig, timerRig] = await Promise.all([buildRig(labs[0]), buildRig(labs[1])]);
  const contenders: [string, () => Promise<Stop>][] = [
    ["floor", () => rig.switchOnScript(0)],
    ...Object.entries(backends).map(([name, backend]): [string, () => Promise<Stop>] => [
      name,
      () => switchOnReknit(labs[0], backend),
    ]),
  ];

  const timerSamples = Math.ceil(rounds / 2) + 1;
  let timerWaiting = Promise.resolve();
  async function startTimerSample(index: number) {
    await timerWaiting;
    const phase = (index + 0.5) / timerSamples;
    const tickMs = Math.round(timerMs * (1 - phase));
    await timerRig.switchOnScript(tickMs);
    const replaced = await timerRig.replaceSentinel(phase);
    timerWaiting = timerRig.sampleOf(replaced, tickMs).then((sample) => record("timer", sample));
  }

  for (let round = 0; round < rounds; round++) {
    if (round % 2 === 0) await startTimerSample(round / 2);
    for (const [name, switchOn] of rotated(contenders, round)) {
      const stop = await switchOn();
      record(name, await rig.sampleOf(await rig.replaceSentinel((round + 0.5) / rounds)));
      await Promise.all([stop(), rig.settle()]);
    }
  }
  await startTimerSample(timerSamples - 1);
  await timerWaiting;
  rig.close();
  timerRig.close();
} finally {
  await Promise.all(labs.map((lab) => lab.remove()));
}

function figures(backend: string, baseline: string, since: keyof Sample, atMost?: number): Figure[] {
  const of = (name: string, share: number) =>
    percentile(
      samples[name]!.map((sample) => sample[since]),
      share,
    );
  const start = since === "sinceDeleted" ? "deleted" : "running";
  return Object.entries({ median: 0.5, p95: 0.95 }).map(([statistic, share]) => ({
    measure: `Sentinel ${start} to configured, ${statistic}: ${backend} beside the ${baseline}`,
    unit: "ms",
    reknit: of(backend, share),
    baseline: of(baseline, share),
    atMost,
  }));
}

report(
  Object.keys(backends).flatMap((backend) => [
    ...figures(backend, "floor", "sinceDeleted", backend === "reknit run" ? 1.04 : 1.15),
    ...figures(backend, "timer", "sinceDeleted", 0.1),
    ...figures(backend, "floor", "sinceRunning", backend === "reknit run" ? 4 : undefined),
  ]),
);
