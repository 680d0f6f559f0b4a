import { expect } from "vitest";
import { parseEntry } from "../../../shared/inspect/recording/format.ts";
import { type ReplayOptions, replayer } from "../../../shared/inspect/replay/replayer.ts";

/** Fails unless every stored snapshot, read back from its JSON, gives the very plan that the live pass made. */
export function expectNoDifference(lines: string[], options: ReplayOptions): void {
  const planner = replayer(options);
  const differences = lines.flatMap((text, index) => {
    const place = { file: "the journal", line: index + 1 };
    const entry = parseEntry(JSON.parse(text), place);
    return entry.kind === "plan" ? planner.replay(entry, place).map((each) => ({ ...place, ...each })) : [];
  });
  expect(differences, "how the journal replays differently").toEqual([]);
}
