// How long a fresh Node process takes to import each function's zip and to serve its first message, beside an empty
// handler that is bundled alike.
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { Command } from "commander";
import { execa } from "execa";
import { unzipSync } from "fflate";
import { zipFunction } from "../../../infra/aws/bundle.ts";
import { shippedNodeFolder } from "../../lab/tools.ts";
import { type Figure, percentile, report } from "../report.ts";
import { type FirstMessage, startFirstMessages } from "./first-messages.ts";

const flags = new Command()
  .option("--node <path>", "the Node to measure", join(await shippedNodeFolder(), "node"))
  .option("--rounds <count>", "how often to start each function", Number, 15)
  .option("--only <names...>", "measure only these functions")
  .option("--beside <checkout>", "also measure the functions of another checkout")
  .option("--profiles <folder>", "write each process's CPU profile here")
  .parse()
  .opts<{ node: string; rounds: number; only?: string[]; beside?: string; profiles?: string }>();

/** Plain JavaScript, so that the process loads nothing but the zip. Node's own start is left out. */
const stopwatch = `
  const [entry, event] = process.argv.slice(1);
  const [started, cpuAtStart] = [performance.now(), process.cpuUsage()];
  const cpu = ({ user, system } = process.cpuUsage(cpuAtStart)) => (user + system) / 1000;
  const { handler } = await import(entry);
  const imported = { wall: performance.now() - started, cpu: cpu() };
  const answer = await handler(JSON.parse(event), { getRemainingTimeInMillis: () => 30000 });
  process.send({ ...imported, withFirstMessage: cpu(), answer }, () => process.exit());`;

type Sample = Record<"wall" | "cpu" | "withFirstMessage", number>;

const folder = await mkdtemp(join(tmpdir(), "reknit-cold-"));
const stack = await startFirstMessages(folder);

async function contender(name: string, entry: string, message: () => FirstMessage, zip = zipFunction) {
  const task = await mkdtemp(join(folder, "task-"));
  for (const [path, bytes] of Object.entries(unzipSync(await zip(`${entry}.ts`)))) {
    await mkdir(dirname(join(task, path)), { recursive: true });
    await writeFile(join(task, path), bytes);
  }
  return { name, file: join(task, `${entry}.mjs`), message, samples: [] as Sample[] };
}
type Contender = Awaited<ReturnType<typeof contender>>;

async function coldStart({ name, file, message }: Contender): Promise<Sample> {
  const first = message();
  const profile = flags.profiles
    ? ["--cpu-prof", "--cpu-prof-interval=200", `--cpu-prof-dir=${resolve(flags.profiles, name)}`]
    : [];
  const args = [...profile, "--input-type=module", "--eval", stopwatch, file, JSON.stringify(first.event)];
  const options = { env: stack.env, extendEnv: false, ipc: true, serialization: "json" } as const;
  const { ipcOutput, stdout } = await execa(flags.node, args, options);
  const { answer, ...sample } = ipcOutput[0] as Sample & { answer: unknown };
  if (!first.wasServed(answer)) throw new Error(`${name} did not serve its first message.\n${stdout}`);
  return sample;
}

function median({ samples }: Contender, clock: keyof Sample) {
  return percentile(
    samples.map((sample) => sample[clock]),
    0.5,
  );
}

try {
  const any = () => ({ event: {}, wasServed: () => true });
  const empty = await contender("empty", "test/bench/cold-import/baseline/main", any);
  const oneCall = await contender("one-call", "test/bench/cold-import/one-call/main", any);
  const other = flags.beside && (await import(resolve(flags.beside, "infra/aws/bundle.ts")));
  const functions: Contender[] = [];
  // The API shows the row that a pass has written.
  await coldStart(await contender("first", "functions/cluster-changed", stack.messages["cluster-changed"]!));
  for (const [name, message] of Object.entries(stack.messages)) {
    if (flags.only && !flags.only.includes(name)) continue;
    functions.push(await contender(name, `functions/${name}`, message));
    if (other)
      functions.push(await contender(`${name}, beside`, `functions/${name}`, message, other.zipFunction));
  }
  for (let round = 1; round <= flags.rounds; round++) {
    console.error(`Round ${round} of ${flags.rounds}`);
    for (const each of [empty, oneCall, ...functions]) each.samples.push(await coldStart(each));
  }

  const figures = (measure: string, clock: keyof Sample, baseline: Contender, atMost?: number): Figure[] =>
    functions.map((each) => ({
      measure: `${measure}: ${each.name}`,
      unit: "ms",
      reknit: median(each, clock),
      baseline: median(baseline, clock),
      atMost,
    }));
  console.log(`Node is ${(await execa(flags.node, ["--version"])).stdout}.`);
  report([
    ...figures("Import", "wall", empty, 1.75),
    ...figures("Import, CPU time", "cpu", empty, 1.75),
    ...figures("With a first message, CPU time", "withFirstMessage", oneCall),
  ]);
} finally {
  await stack.stop();
  await rm(folder, { recursive: true });
}
