import { readFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { openOutput } from "../../../cli/record/output.ts";
import { saved } from "../reknit.ts";

test.each(["cache.yaml", "cache.YML", "incident.jsonl.gz"])(
  "does not append to %s, which replay would not read as a recording",
  async (name) => {
    const path = await saved(name, "kind: StatefulCluster");

    await expect(openOutput(path)).rejects.toThrow("--file takes the recording to write");
    expect(await readFile(path, "utf8")).toBe("kind: StatefulCluster");
  },
);
