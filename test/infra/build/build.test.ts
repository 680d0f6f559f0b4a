import { access, constants } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildCommand } from "../../../infra/build/build.ts";
import manifest from "../../../package.json" with { type: "json" };
import { folderForTest } from "../../shared/runtime/backends.ts";

const driver = /^(ioredis|mysql2|cassandra-driver)(\/|$)/;

test("the built command needs only its declared packages, and loads a driver only on first use", async () => {
  const folder = await folderForTest();

  const { outputs } = await buildCommand(folder);

  await access(join(folder, "reknit.js"), constants.X_OK);
  const packages = Object.values(outputs)
    .flatMap(({ imports }) => imports)
    .filter(({ path, external }) => external && !isBuiltin(path))
    .map(({ path }) => /^(@[^/]+\/)?[^/]+/.exec(path)![0]);
  expect(Object.keys(manifest.dependencies)).toEqual(expect.arrayContaining(packages));

  const loadedWith = (file: string): string[] =>
    (outputs[file]?.imports ?? [])
      .filter(({ kind }) => kind === "import-statement")
      .flatMap(({ path }) => [path, ...loadedWith(path)]);
  const eager = Object.keys(outputs)
    .filter((file) => outputs[file]!.entryPoint?.startsWith("cli/"))
    .flatMap(loadedWith);
  expect(eager).toContain("@middy/core");
  expect(eager.filter((path) => driver.test(path))).toEqual([]);
});
