// Replays a journal and one ten times as long, beside a program that only parses the same lines. Linux only.
import { createWriteStream } from "node:fs";
import { mkdtemp, readFile, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { Command } from "commander";
import { execa } from "execa";
import * as z from "zod";
import { buildCommand } from "../../../infra/build/build.ts";
import { journalEntrySchema } from "../../../shared/model/journal.ts";
import { type Figure, percentile, report } from "../report.ts";

const program = new Command()
  .arguments("[recording] [passes]")
  .option("--rounds <count>", "how often to replay the long journal", Number, 3)
  .option("--beside <checkout>", "also measure the command of another checkout")
  .parse();
const flags = program.opts<{ rounds: number; beside?: string }>();
const [recording = "events/incidents/sentinel-evicted.jsonl", count] = program.args;
const fewest = z.coerce.number().int().min(1).default(700).parse(count);
// Inside the checkout, so that it finds the packages.
const built = resolve("node_modules/.cache/replay-bench");

const folder = await mkdtemp(join(tmpdir(), "reknit-bench-"));
const [journal, meter, parser] = ["journal.jsonl", "meter.mjs", "parse.mjs"].map((name) =>
  join(folder, name),
) as [string, string, string];
await writeFile(meter, `process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())));`);
await writeFile(
  parser,
  `import { createReadStream } from "node:fs";
   import { createInterface } from "node:readline";
   for await (const line of createInterface(createReadStream(process.argv[2]))) JSON.parse(line);`,
);

const entries = (await readFile(recording, "utf8"))
  .trim()
  .split("\n")
  .map((line) => journalEntrySchema.parse(JSON.parse(line)));
const perCopy = entries.filter(({ kind }) => kind === "plan").length;

/** The incident again and again, each an hour later, in a hundred clusters. */
function* copies(passes: number) {
  for (let copy = 0; copy * perCopy < passes; copy += 1) {
    for (const entry of entries) {
      const time = new Date(Date.parse(entry.time) + copy * 3_600_000).toISOString();
      yield `${JSON.stringify({ ...entry, time, name: `db-${copy % 100}`, pass: "pass" in entry && `${entry.pass}-${copy}` })}\n`;
    }
  }
}

/** CPU time, which holds up on a busy machine better than the clock does. */
async function measure(...args: string[]) {
  const { stderr } = await execa(process.execPath, ["--import", meter, ...args], { stdout: "ignore" });
  const usage = JSON.parse(stderr.split("\n").at(-1)!);
  return {
    seconds: (usage.userCPUTime + usage.systemCPUTime) / 1e6,
    mebibytes: Math.round(usage.maxRSS / 1024),
  };
}

type Usage = Awaited<ReturnType<typeof measure>>;

const runs = {
  "replay --diff": ["--diff"],
  "replay -o json": ["-o", "json"],
  replay: [],
};

/** The median of each contender's rounds. They take turns, so that a busy spell weighs on all of them. */
async function measureInTurn(contenders: Record<string, string[]>, rounds: number) {
  const samples = Object.entries(contenders).map(([name, args]) => ({ name, args, usages: [] as Usage[] }));
  for (let round = 0; round < rounds; round += 1)
    for (const { args, usages } of samples) usages.push(await measure(...args));
  return samples.map(({ name, usages }) => {
    const median = (field: keyof Usage) =>
      percentile(
        usages.map((usage) => usage[field]),
        0.5,
      );
    return { name, seconds: median("seconds"), mebibytes: median("mebibytes") };
  });
}

try {
  await buildCommand(built);
  const commands = { "": built, ...(flags.beside && { ", beside": `${built}-beside` }) };
  if (flags.beside)
    await (await import(resolve(flags.beside, "infra/build/build.ts"))).buildCommand(`${built}-beside`);
  const replays = Object.entries(runs).flatMap(([run, options]) =>
    Object.entries(commands).map(([which, command]) => [
      run + which,
      [join(command, "reknit.js"), "replay", journal, ...options],
    ]),
  );
  const figures: Figure[] = [];
  for (const passes of [fewest, 10 * fewest]) {
    await pipeline(copies(passes), createWriteStream(journal));
    console.error(`${passes} passes are ${Math.round((await stat(journal)).size / 2 ** 20)} MiB`);
    // The short journal only shows that memory does not grow. Starting Node is most of its time.
    const isLong = passes > fewest;
    const [parsing, ...others] = await measureInTurn(
      { parsing: [parser, journal], ...Object.fromEntries(replays) },
      isLong ? flags.rounds : 1,
    );
    for (const { name, seconds, mebibytes } of others) {
      const measured = `${name}, ${passes} passes`;
      // Half of the parser's rate is twice its time.
      const time = {
        measure: measured,
        unit: "CPU seconds",
        reknit: seconds,
        baseline: parsing!.seconds,
        atMost: 2,
      };
      figures.push(...(isLong ? [time] : []));
      figures.push({
        measure: `${measured}, peak`,
        unit: "MiB",
        reknit: mebibytes,
        baseline: parsing!.mebibytes,
      });
    }
  }
  report(figures);
} finally {
  await Promise.all(
    [folder, built, `${built}-beside`].map((path) => rm(path, { recursive: true, force: true })),
  );
}
