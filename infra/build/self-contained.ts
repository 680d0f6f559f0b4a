import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import type { BuildOptions, Plugin } from "esbuild";

export const root = fileURLToPath(new URL("../..", import.meta.url));

/** A package that imports zod's `z` by name keeps every locale alive, and Reknit never leaves English. */
const englishOnly: Plugin = {
  name: "english-only",
  setup(build) {
    build.onLoad({ filter: /zod.v4.locales.index\.js$/ }, ({ path }) => ({
      contents: 'export { default as en } from "./en.js";',
      resolveDir: dirname(path),
    }));
  },
};

/** `import` runs every lazy getter of a Node module, and `require` does not. Those of `node:http` load a second HTTP client. */
const lazyBuiltins: Plugin = {
  name: "lazy-builtins",
  setup(build) {
    const namespace = "required";
    build.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === "import-statement" ? { path, namespace } : undefined,
    );
    build.onLoad({ filter: /^/, namespace }, ({ path }) => ({
      contents: `module.exports = require("${path}");`,
    }));
  },
};

/**
 * For a bundle that holds every package that it uses. Each `import()` is a file of its own, and costs no time
 * or memory until it runs. One that names a CommonJS package gets only its default export.
 */
export const selfContained = {
  absWorkingDir: root,
  outExtension: { ".js": ".mjs" },
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  platform: "node",
  format: "esm",
  target: "node20",
  // Only the AWS SDK's ES modules can be shaken down to the commands in use.
  mainFields: ["module", "main"],
  // A driver asks for this with require(), for a kind of login that Reknit never uses. Bundling it would make esbuild wrap
  // every module of the AWS SDK, which slows each function's start.
  external: ["@aws-sdk/credential-providers"],
  plugins: [englishOnly, lazyBuiltins],
  // Names and short lines are kept, so that a stack trace in the log can be read.
  minifySyntax: true,
  minifyWhitespace: true,
  lineLimit: 200,
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: {
    js: 'import { createRequire as createBundleRequire } from "node:module"; const require = createBundleRequire(import.meta.url);',
  },
  logLevel: "warning",
} satisfies BuildOptions;
