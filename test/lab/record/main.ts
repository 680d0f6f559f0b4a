// `npm run record-incidents`: remakes events/incidents/ from the journals of the incidents' lab tests.
import { mkdir, mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Argument, Command } from "commander";
import { execa } from "execa";
import { journalEntrySchema } from "../../../shared/model/journal.ts";
import { projectFolder } from "../paths.ts";
import { type Incident, incidents } from "./incidents.ts";

const folder = join(projectFolder, "events/incidents");

const { args } = new Command("record-incidents")
  .description("Record incidents again, in a lab that is up")
  .addArgument(new Argument("[incident...]", "default: all").choices(Object.keys(incidents)))
  .parse();

for (const [name, incident] of Object.entries(incidents)) {
  if (args.length > 0 && !args.includes(name)) continue;
  const lines = fromItsOpening(await journalOf(incident), incident);
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, `${name}.jsonl`), `${lines.join("\n")}\n`);
  console.log(`Wrote events/incidents/${name}.jsonl: ${lines.length} entries.`);
}

async function journalOf({ file, tests = "." }: Incident): Promise<string[]> {
  const journals = await mkdtemp(join(tmpdir(), "reknit-journals-"));
  try {
    const env = { REKNIT_TEST_JOURNALS: journals };
    await execa("npm", ["run", "test:lab", "--", file, `--testNamePattern=${tests}`], {
      cwd: projectFolder,
      env,
      stdio: "inherit",
    });
    const [only, ...others] = await readdir(journals);
    if (!only || others.length > 0)
      throw new Error(`The chosen tests of ${file} must leave exactly one journal.`);
    return (await readFile(join(journals, only), "utf8")).trimEnd().split("\n");
  } finally {
    await rm(journals, { recursive: true });
  }
}

function fromItsOpening(lines: string[], { opensWith }: Incident): string[] {
  if (!opensWith) return lines;
  const start = lines
    .map((line) => journalEntrySchema.parse(JSON.parse(line)))
    .findIndex(
      (entry) => entry.kind === "plan" && entry.plan.findings.some(({ code }) => code === opensWith),
    );
  if (start === -1) throw new Error(`No pass found ${opensWith}.`);
  return lines.slice(start);
}
