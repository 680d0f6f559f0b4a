import { join, relative } from "node:path";
import { build, type BuildOptions, type Plugin } from "esbuild";
import { zipSync } from "fflate";
import { root, selfContained } from "../build/self-contained.ts";

export function artifactOf(name: string): string {
  return `.serverless/${name}.zip`;
}

export function handlerOf(name: string): string {
  return `functions/${name}.handler`;
}

/**
 * esbuild makes a file for each set of entries that share some code, and each `import()` is an entry. That would cut a
 * function's start into dozens of files, which cost Node a millisecond each. If every lazy part also imports the function,
 * they all share the same code.
 */
function fewFilesAtStart(entry: string): Plugin {
  const namespace = "lazy";
  return {
    name: "few-files-at-start",
    setup(bundler) {
      bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ path, kind, resolveDir }) =>
        kind === "dynamic-import" ? { path: relative(root, join(resolveDir, path)), namespace } : undefined,
      );
      bundler.onLoad({ filter: /^/, namespace }, ({ path }) => ({
        contents: [`import "./${entry}";`, `export * from ${JSON.stringify(`./${path}`)};`].join("\n"),
        resolveDir: root,
      }));
    },
  };
}

export function bundlingOf(entry: string): BuildOptions & { write: false } {
  return {
    ...selfContained,
    plugins: [...selfContained.plugins, fewFilesAtStart(entry)],
    entryPoints: [entry],
    outbase: ".",
    outdir: ".",
    write: false,
  };
}

/** One function with every package that it uses, the AWS SDK included, so that Lambda runs what was tested. */
export async function zipFunction(entry: string): Promise<Uint8Array> {
  const { outputFiles } = await build(bundlingOf(entry));
  const files = Object.fromEntries(outputFiles.map(({ path, contents }) => [relative(root, path), contents]));
  // Lambda runs as another user, who must be able to read them. With a fixed time, the same code is the same zip.
  return zipSync(files, { os: 3, attrs: 0o100644 << 16, mtime: new Date(2000, 0) });
}
