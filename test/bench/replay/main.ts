// Replays a journal and one ten times as long, beside a program that only parses the same lines. Linux only.
import { createWriteStream } from "node:fs";
import { mkdtemp, readFile, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { execa } from "execa";
import * as z from "zod";
import { buildCommand } from "../../../infra/build/build.ts";
import { journalEntrySchema } from "../../../shared/model/journal.ts";
import { type Figure, report } from "../report.ts";

const [recording = "events/incidents/sentinel-evicted.jsonl", count] = process.argv.slice(2);
const fewest = z.coerce.number().int().min(1).default(700).parse(count);
// Inside the checkout, so that it finds the packages.
const built = "node_modules/.cache/replay-bench";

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

const runs = {
  "replay --diff": ["--diff"],
  "replay -o json": ["-o", "json"],
  replay: [],
};

try {
  await buildCommand(built);
  const figures: Figure[] = [];
  for (const passes of [fewest, 10 * fewest]) {
    await pipeline(copies(passes), createWriteStream(journal));
    console.error(`${passes} passes are ${Math.round((await stat(journal)).size / 2 ** 20)} MiB`);
    const parsing = await measure(parser, journal);
    for (const [run, flags] of Object.entries(runs)) {
      const { seconds, mebibytes } = await measure(join(built, "reknit.js"), "replay", journal, ...flags);
      const measured = `${run}, ${passes} passes`;
      figures.push(
        {
          measure: measured,
          unit: "passes a CPU second",
          reknit: passes / seconds,
          baseline: passes / parsing.seconds,
        },
        { measure: `${measured}, peak`, unit: "MiB", reknit: mebibytes, baseline: parsing.mebibytes },
      );
    }
  }
  report(figures);
} finally {
  await Promise.all([folder, built].map((path) => rm(path, { recursive: true, force: true })));
}
