import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fileRecords } from "../../../../shared/adapters/local/records.ts";
import { alertsOn } from "../../fleet/alerts/rig.ts";
import { sinkServer } from "../../fleet/alerts/sink-server.ts";
import { folderForTest } from "../../runtime/backends.ts";

test("with a state file, a restart neither repeats an alert nor loses one", async () => {
  const sink = await sinkServer();
  const path = join(await folderForTest(), "alerts.json");
  const start = async () => alertsOn(await fileRecords(path, expect.unreachable as never), sink.as("hook"));
  const before = await start();
  await before.raise("a");
  await before.deliver();
  await before.raise("b");

  const after = await start();
  await after.raise("a");
  await after.deliver();

  expect(sink.heard()).toEqual(["firing paris/shop/a needs a person", "firing paris/shop/b needs a person"]);
  await writeFile(path, "sinks: []");
  await expect(start()).rejects.toThrow("left as it is");
  expect(await readFile(path, "utf8")).toBe("sinks: []");
});
