import { readdirSync } from "node:fs";
import { build, type Metafile, type Plugin } from "esbuild";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { bundlingOf } from "../../../infra/aws/bundle.ts";
import { registry } from "../../../shared/engines/registry.ts";

const folders = Object.keys(registry).map(
  (key) => `shared/engines/${key.replaceAll(/[A-Z]/g, "-$&").toLowerCase()}/`,
);
const functions = readdirSync("functions").filter((name) => name.endsWith(".ts"));
const isDriver = (source: string) =>
  /\/driver\.ts$|node_modules\/(ioredis|mysql2|cassandra-driver|mongodb)\//.test(source);

/** The files that Node evaluates when it imports this source. */
function filesLoadedWith(entry: string, outputs: Metafile["outputs"]): Metafile["outputs"][string][] {
  const files = new Set(Object.keys(outputs).filter((file) => outputs[file]!.entryPoint === entry));
  expect(files.size, `${entry} is in a file of its own`).toBe(1);
  for (const file of files)
    for (const { path, kind, external } of outputs[file]!.imports)
      if (kind === "import-statement" && !external) files.add(path);
  return [...files].map((file) => outputs[file]!);
}

// A driver that calls require() on a package which the function uses too makes esbuild wrap all of that package.
test("the engines and their drivers add next to nothing to the size of a function's start", async () => {
  const entry = "functions/pod-deleted.ts";
  const options = bundlingOf(entry);
  const noEngines: Plugin = {
    name: "no-engines",
    setup: (bundler) => bundler.onResolve({ filter: /^\.\/[\w-]+\/engine\.ts$/ }, () => ({ external: true })),
  };
  async function bytesAtStart(...plugins: Plugin[]) {
    const { metafile } = await build({
      ...options,
      plugins: [...plugins, ...options.plugins!],
      metafile: true,
    });
    return filesLoadedWith(entry, metafile.outputs).reduce((sum, { bytes }) => sum + bytes, 0);
  }

  expect((await bytesAtStart()) / (await bytesAtStart(noEngines))).toBeLessThan(1.05);
});

describe.each(functions)("the bundle of functions/%s", (name) => {
  let outputs: Metafile["outputs"];
  beforeAll(async () => {
    ({ outputs } = (await build({ ...bundlingOf(`functions/${name}`), metafile: true })).metafile);
  }, 60_000);

  const evaluatedWith = (entry: string) =>
    filesLoadedWith(entry, outputs).flatMap(({ inputs }) => Object.keys(inputs));
  const enginesIn = (sources: string[]) =>
    folders.filter((folder) => sources.some((source) => source.startsWith(folder)));

  test("starts with no engine and no driver", () => {
    const sources = evaluatedWith(`functions/${name}`);

    expect(enginesIn(sources)).toEqual([]);
    expect(sources.filter(isDriver)).toEqual([]);
  });

  test("starts with nothing that only some messages need", () => {
    const seldomNeeded = /node_modules\/(ws|prom-client)\/|retention\/concern\.ts/;

    expect(evaluatedWith(`functions/${name}`).filter((source) => seldomNeeded.test(source))).toEqual([]);
  });

  test("has no way to load every engine at once", () => {
    expect(Object.values(outputs).flatMap(({ inputs }) => Object.keys(inputs))).not.toContain(
      "shared/engines/all.ts",
    );
  });

  test.each(folders)("loads %s with no other engine, and no driver", (folder) => {
    const sources = evaluatedWith(`lazy:${folder}engine.ts`);

    expect(enginesIn(sources)).toEqual([folder]);
    expect(sources.filter(isDriver)).toEqual([]);
  });
});

afterAll(() => void vi.resetModules());

test.each(Object.keys(registry))("a pass over a cluster of %s loads only that engine", async (name) => {
  // A process remembers what it has loaded, so each case needs the modules anew.
  vi.resetModules();
  const fresh = (await import("../../../shared/engines/registry.ts")).registry;
  const { siteModel } = await import("../../models/site.ts");
  const names = Object.keys(fresh) as (keyof typeof fresh)[];
  const spies = names.map((each) => vi.spyOn(fresh, each));

  await siteModel({ [name]: {} }).pass();

  expect(names.filter((_, index) => spies[index]!.mock.calls.length > 0)).toEqual([name]);
});
