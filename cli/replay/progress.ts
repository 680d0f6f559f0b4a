import { stat } from "node:fs/promises";
import type { Tally } from "../../shared/inspect/timeline/step.ts";
import { counted } from "../../shared/inspect/timeline/wording.ts";

const quietMs = 500;
const redrawMs = 100;

export interface Progress {
  onBytes: (count: number) => void;
  show(tally: Tally): void;
  clear: () => void;
}

/** One line on standard error, if that is a terminal and the work is not over at once. */
export async function progressOver(paths: string[]): Promise<Progress> {
  const sizes = await Promise.all(
    paths.map((path) =>
      stat(path).then(
        ({ size }) => size,
        () => 0,
      ),
    ),
  );
  // A pipe has no size, and then there is no percentage.
  const total = sizes.includes(0) ? 0 : sizes.reduce((sum, size) => sum + size, 0);
  const { stderr } = process;
  let read = 0;
  let next = performance.now() + quietMs;
  let drawn = false;

  function clear(): void {
    if (drawn) stderr.write("\r\u001B[K");
    drawn = false;
  }

  return {
    onBytes: (count) => void (read += count),
    show({ passes, events, different }) {
      if (!stderr.isTTY || process.env["TERM"] === "dumb" || performance.now() < next) return;
      next = performance.now() + redrawMs;
      const share = total > 0 ? `${Math.min(Math.floor((100 * read) / total), 100)}%, ` : "";
      const done =
        passes > 0
          ? `${counted(passes, "pass", "passes")}, ${counted(different, "differs", "differ")}`
          : counted(events, "event");
      stderr.write(`\r${`Replaying: ${share}${done}`.slice(0, (stderr.columns || 80) - 1)}\u001B[K`);
      drawn = true;
    },
    clear,
  };
}
