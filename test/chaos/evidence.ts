import { appendFileSync, mkdtempSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** The folder that a run leaves for diagnosis, and its progress lines. */
export function openEvidence(title: string) {
  const folder = mkdtempSync(join(tmpdir(), `reknit-${title}-`));
  const path = (name: string) => join(folder, name);
  return {
    folder,
    path,
    /** Appends to `<name>.jsonl`. */
    note(name: string, record: object) {
      appendFileSync(path(`${name}.jsonl`), `${JSON.stringify({ time: new Date(), ...record })}\n`);
    },
    say(text: string) {
      const line = `${new Date().toISOString().slice(11, 19)} ${text}\n`;
      process.stdout.write(line);
      appendFileSync(path("progress.log"), line);
    },
    count: (name: string, text: string) => readFileSync(path(name), "utf8").split(text).length - 1,
  };
}
export type Evidence = ReturnType<typeof openEvidence>;
