// What a healthy Redis cluster costs a real API server, beside the baseline commit. The lab must be up.
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { target } from "../../e2e/harness/target.ts";
import { freePort } from "../../lab/free-port.ts";
import { redisImage } from "../../lab/images/catalog.ts";
import { incidentManifests, redisStatefulCluster } from "../../lab/redis/manifests.ts";
import { untilWhole } from "../../lab/redis/whole.ts";
import { createSandbox } from "../../lab/sandbox/sandbox.ts";
import { baselineCommit, buildCommand, startRun } from "../command.ts";
import { rotated, switchOnReknit } from "../contenders.ts";
import { percentile, report } from "../report.ts";

const { rounds } = new Command()
  .option("--rounds <count>", "rounds of each contender", Number, 3)
  .parse()
  .opts<{ rounds: number }>();

/** They all describe the same pods, so that one real cluster gives enough passes to measure. */
const clusters = 10;
const windowMs = 10_000;

const [now, before] = [await buildCommand(), await buildCommand(baselineCommit)];
const lab = await createSandbox(target, "bench-api-server");
const sumOf = (series: string, text: string) =>
  [...text.matchAll(new RegExp(`^${series}\\S* (\\S+)$`, "gm"))].reduce(
    (sum, [, value]) => sum + Number(value),
    0,
  );

/** How fast each count grows, for each second. */
async function ratesOf(counts: () => Promise<{ passes: number; ownMs: number }>) {
  async function read() {
    const apiMs = 1000 * sumOf("process_cpu_seconds_total", await lab.kubectl("get", "--raw=/metrics"));
    return { ...(await counts()), apiMs, at: performance.now() / 1000 };
  }
  const first = await read();
  await sleep(windowMs);
  const last = await read();
  const rate = (name: keyof typeof first) => (last[name] - first[name]) / (last.at - first.at);
  return { passes: rate("passes"), ownMs: rate("ownMs"), apiMs: rate("apiMs") };
}

async function measure(built: typeof now, resync: string) {
  const address = `127.0.0.1:${await freePort()}`;
  const reknit = startRun(built, lab.kubeconfig, [
    `--namespace=${lab.namespace}`,
    `--resync=${resync}`,
    `--metrics-listen=${address}`,
  ]);
  const passes = async () =>
    sumOf("reknit_pass_duration_seconds_count", await (await fetch(`http://${address}/metrics`)).text());
  try {
    await lab.until("every cluster has had a pass", async () => (await passes()) >= clusters);
    await sleep(2000);
    return await ratesOf(async () => ({ passes: await passes(), ownMs: reknit.cpuMs() }));
  } finally {
    await reknit.stop();
  }
}

const contenders = {
  nothing: () => ratesOf(async () => ({ passes: 0, ownMs: 0 })),
  now: () => measure(now, "1s"),
  before: () => measure(before, "1s"),
  polls: () => measure(now, "1d"),
};
type Name = keyof typeof contenders;
const samples: Record<Name, Awaited<ReturnType<typeof ratesOf>>[]> = {
  nothing: [],
  now: [],
  before: [],
  polls: [],
};

try {
  await lab.apply(incidentManifests(await lab.image(redisImage)));
  const stopForming = await switchOnReknit(lab, "embedded");
  await untilWhole(lab).finally(stopForming);
  const observing = redisStatefulCluster({ mode: "observe" });
  await lab.apply(
    Array.from({ length: clusters - 1 }, (_, index) => ({
      ...observing,
      metadata: { name: `copy-${index}` },
    })),
  );
  for (let round = 0; round < rounds; round++) {
    for (const name of rotated(Object.keys(contenders) as Name[], round)) {
      samples[name].push(await contenders[name]());
      console.error(`${name}, each second:`, samples[name].at(-1));
    }
  }
} finally {
  await Promise.all([lab.remove(), now.remove(), before.remove()]);
}

const idleMs = percentile(
  samples.nothing.map(({ apiMs }) => apiMs),
  0.5,
);
const forPass = (name: Name) =>
  percentile(
    samples[name].map(({ apiMs, passes }) => (apiMs - idleMs) / passes),
    0.5,
  );
const pollsMs = percentile(
  samples.polls.map(({ apiMs }) => ((apiMs - idleMs) * 60) / clusters),
  0.5,
);
console.log(
  `The baseline is commit ${baselineCommit}. The API server's ${idleMs.toFixed()} ms a second with no Reknit are taken off.`,
);
report([
  {
    measure: "The API server's CPU for a healthy pass",
    unit: "ms",
    reknit: forPass("now"),
    baseline: forPass("before"),
    atMost: 0.2,
  },
  {
    measure: "For a cluster's minute: a pass, and the polls",
    unit: "ms",
    reknit: forPass("now") + pollsMs,
    baseline: forPass("before"),
  },
]);
