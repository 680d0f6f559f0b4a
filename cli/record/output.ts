import { fileJournal } from "../../shared/adapters/local/journal.ts";
import type { Entry } from "../../shared/inspect/recording/format.ts";
import { cannot } from "../failure.ts";
import { printable } from "../output/printable.ts";

export interface Output {
  write: (entry: Entry) => void;
  /** Resolves if a write fails. */
  broken: Promise<void>;
  close(): Promise<Record<Entry["kind"], number>>;
}

/** Where a recording goes: the end of a file, or else standard output. */
export async function openOutput(path: string | undefined): Promise<Output> {
  const cannotWrite = cannot("write the recording");
  // In kubectl, -f names a manifest. Someone who does that here must not get a recording appended to it.
  if (/\.(ya?ml|gz)$/i.test(path ?? ""))
    throw new Error(
      `--file takes the recording to write as plain JSON Lines, such as incident.jsonl, not ${path}.`,
    );
  const file = path === undefined ? undefined : await fileJournal<Entry>(path).catch(cannotWrite);
  const counts = { event: 0, plan: 0, outcome: 0, healed: 0, change: 0 };
  let written: Promise<unknown> = Promise.resolve();
  let onBroken = (): void => {};
  return {
    broken: new Promise((resolve) => (onBroken = resolve)),
    write(entry) {
      counts[entry.kind] += 1;
      if (!file) return void process.stdout.write(`${escapeControls(JSON.stringify(entry))}\n`);
      written = Promise.all([written, file.append(entry)]).then(() => {});
      written.catch(onBroken);
    },
    close: () => written.then(() => counts, cannotWrite),
  };
}

/** Control characters must not reach a terminal. They are escaped, not dropped, so that the snapshot replays the same. */
function escapeControls(json: string): string {
  return json.replaceAll(/[^ -~]/g, (sign) =>
    printable(sign) === sign ? sign : `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
