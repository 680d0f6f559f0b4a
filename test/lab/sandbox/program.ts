import type { V1ConfigMap } from "@kubernetes/client-node";
import { build } from "esbuild";

// Bundled CommonJS packages still call require() for Node's own modules.
const REQUIRE =
  'import { createRequire as createBundleRequire } from "node:module"; const require = createBundleRequire(import.meta.url);';

/** Bundles a TypeScript entry file into a ConfigMap with the one key main.mjs, to mount and run on the node image. */
export async function programConfigMap(name: string, entryFile: string): Promise<V1ConfigMap> {
  const { outputFiles } = await build({
    entryPoints: [entryFile],
    bundle: true,
    platform: "node",
    format: "esm",
    target: "node20",
    // A ConfigMap holds 1 MiB.
    minify: true,
    keepNames: true,
    banner: { js: REQUIRE },
    write: false,
  });
  const data = { "main.mjs": outputFiles.map((file) => file.text).join("") };
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data };
}
