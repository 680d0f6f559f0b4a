// Replaces a sentinel again and again, in a large fleet and in a fleet of one, alternately. It needs no lab.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Command, Option } from "commander";
import { execa } from "execa";
import { bundleForImage } from "../../../infra/image/bundle.ts";
import { packageStack, packageTemplate } from "../../lab/aws/packaged.ts";
import { waiting } from "../../lab/until.ts";
import { cpuMsOf } from "../command.ts";
import { type Figure, percentile, report } from "../report.ts";
import { chartDefaults } from "./chart.ts";
import { startSite } from "./site/site.ts";

const flags = new Command()
  .option("--clusters <count>", "the size of the large fleet, in place of each backend's own", Number)
  .option("--rounds <count>", "rounds for each fleet, of 20 heals each", Number, 3)
  .option(
    "--resync <duration>",
    "for `reknit run`, whose one thread cannot visit 5,000 clusters in a minute",
    "5m",
  )
  .addOption(new Option("--backend <name>", "measure only this one").choices(["run", "aws"]))
  .parse()
  .opts<{ clusters?: number; rounds: number; resync: string; backend?: string }>();

const healsInARound = 20;
/** The least that Kubernetes takes in the lab, from a sentinel's deletion until the next one runs. */
const labPodStartMs = 1200;
const { until } = waiting(async () => "");

const built = await (flags.backend === "run" ? packageTemplate() : packageStack());
const builtFile = join(built.folder, "built.json");
await writeFile(builtFile, JSON.stringify(built));
await bundleForImage(built.folder);

const backends = {
  run: {
    title: "reknit run",
    clusters: flags.clusters ?? 5000,
    resync: flags.resync,
    args: (kubeconfig: string) => [
      join(built.folder, "reknit.mjs"),
      "run",
      `--kubeconfig=${kubeconfig}`,
      `--resync=${flags.resync}`,
      `--journal=${kubeconfig}.jsonl`,
    ],
  },
  aws: {
    title: "SQS and DynamoDB",
    // Lambda gives each invocation CPU of its own. Here they share it with each other and with the stand-ins.
    clusters: flags.clusters ?? 100,
    resync: `${chartDefaults.resyncMs / 1000}s`,
    args: (kubeconfig: string) => [
      ...process.execArgv,
      fileURLToPath(new URL("aws/main.ts", import.meta.url)),
      kubeconfig,
      builtFile,
    ],
  },
};
type Backend = (typeof backends)[keyof typeof backends];

/** A site with a Reknit of its own, which is frozen between its rounds so that it takes nothing from the other's. */
async function startFleet(backend: Backend, size: number) {
  const site = await startSite(size);
  const kubeconfig = join(built.folder, `kubeconfig-${site.port}`);
  await writeFile(kubeconfig, site.kubeconfig());
  const reknit = execa(process.execPath, backend.args(kubeconfig), {
    env: { AWS_EC2_METADATA_DISABLED: "true" },
    stdio: "ignore",
    killSignal: "SIGKILL",
    reject: false,
  });
  void reknit.then(
    ({ signal, exitCode }) => signal === "SIGKILL" || console.error(`Reknit exited with ${exitCode}.`),
  );
  const samples: number[] = [];
  const load = { ms: 0, passes: 0, cpuMs: 0 };

  async function heal() {
    const tookMs = await site.replaceSentinel(100 + Math.random() * 50);
    await sleep(50 + Math.random() * 50);
    return tookMs;
  }

  async function freeze() {
    await site.quiet(30);
    reknit.kill("SIGSTOP");
  }

  return {
    samples,
    load,
    async warmUp() {
      await until(`all ${size} clusters are Ready`, () => site.ready() === size, 1_200_000);
      await site.quiet(30);
      for (let count = 0; count < healsInARound / 2; count++) await heal();
      await freeze();
    },
    async runRound() {
      reknit.kill("SIGCONT");
      // The resyncs that fell due meanwhile come all at once, as they otherwise never would.
      await sleep(500);
      await site.quiet(30);
      const before = { ms: performance.now(), passes: site.seen.passes, cpuMs: cpuMsOf(reknit.pid) };
      for (let count = 0; count < healsInARound; count++) samples.push(await heal());
      load.ms += performance.now() - before.ms;
      load.passes += site.seen.passes - before.passes;
      load.cpuMs += cpuMsOf(reknit.pid) - before.cpuMs;
      await freeze();
    },
    async stop() {
      reknit.kill("SIGKILL");
      await reknit;
      site.close();
    },
  };
}

async function measure(backend: Backend): Promise<Figure[]> {
  const fleets: Awaited<ReturnType<typeof startFleet>>[] = [];
  try {
    for (const size of [1, backend.clusters]) {
      console.error(`${backend.title}: starting on ${size} (${process.uptime().toFixed()} s)`);
      fleets.push(await startFleet(backend, size));
      await fleets.at(-1)!.warmUp();
    }
    for (let round = 1; round <= flags.rounds; round++) {
      console.error(`${backend.title}: round ${round} (${process.uptime().toFixed()} s)`);
      for (const fleet of fleets) await fleet.runRound();
    }
  } finally {
    await Promise.all(fleets.map((fleet) => fleet.stop()));
  }

  const [one, many] = [fleets[0]!, fleets[1]!];
  const both = (of: (fleet: typeof one) => number) => ({ reknit: of(many), baseline: of(one) });
  const after = (share: number, plusMs = 0) => both(({ samples }) => percentile(samples, share) + plusMs);
  const figures = [
    { measure: "running to healed, median", unit: "ms", ...after(0.5) },
    { measure: "running to healed, p95", unit: "ms", ...after(0.95), atMost: 1.5 },
    { measure: "that p95 and 1.2 s to start the pod (computed)", unit: "ms", ...after(0.95, labPodStartMs) },
    { measure: "passes meanwhile", unit: "a second", ...both(({ load }) => (1000 * load.passes) / load.ms) },
  ];
  if (backend === backends.run)
    figures.push({
      measure: "all its CPU, for each pass",
      unit: "ms",
      ...both(({ load }) => load.cpuMs / load.passes),
    });
  return figures.map((figure) => ({
    ...figure,
    measure: `${backend.title}, ${backend.clusters} clusters, resync ${backend.resync}: ${figure.measure}`,
  }));
}

const figures: Figure[] = [];
try {
  for (const [name, backend] of Object.entries(backends))
    if (name === (flags.backend ?? name)) figures.push(...(await measure(backend)));
} finally {
  await built.remove();
}
console.log("The baseline is a fleet of one.");
report(figures);
