import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { chmod, cp, mkdir, mkdtemp, rename, rm, stat, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { execa } from "execa";
import type { Image, Layer } from "./image.ts";

interface Descriptor {
  mediaType: string;
  digest: string;
  size: number;
}

// The same files always give the same archive, so that images share their layers. Any user may read them.
const tarFlags = ["--sort=name", "--mtime=@0", "--owner=0", "--group=0", "--mode=a+rX"];

/** Writes an uncompressed OCI image layout into an empty folder. */
export async function writeLayout(
  folder: string,
  names: string[],
  config: Image["config"],
  contents: Layer[],
): Promise<void> {
  await mkdir(join(folder, "blobs/sha256"), { recursive: true });
  const layers = await Promise.all(contents.map((layer) => addLayer(folder, layer)));
  const configuration = await addJson(folder, "config", {
    architecture: "amd64",
    os: "linux",
    config: { Env: ["PATH=/usr/local/bin:/bin"], ...config },
    rootfs: { type: "layers", diff_ids: layers.map((layer) => layer.digest) },
  });
  const manifest = await addJson(folder, "manifest", { schemaVersion: 2, config: configuration, layers });
  const manifests = names.map((name) => ({ ...manifest, annotations: { "io.containerd.image.name": name } }));
  await writeFile(join(folder, "index.json"), JSON.stringify({ schemaVersion: 2, manifests }));
  await writeFile(join(folder, "oci-layout"), JSON.stringify({ imageLayoutVersion: "1.0.0" }));
}

async function addLayer(folder: string, layer: Layer): Promise<Descriptor> {
  const root = await mkdtemp(join(folder, "layer-"));
  for (const [path, source] of Object.entries(layer.files)) {
    await cp(source, join(root, path), { recursive: true, dereference: true });
  }
  for (const [path, target] of Object.entries(layer.links ?? {})) {
    await mkdir(join(root, dirname(path)), { recursive: true });
    await symlink(target, join(root, path));
  }
  for (const path of layer.scratch ?? []) {
    await mkdir(join(root, path), { recursive: true });
    await chmod(join(root, path), 0o1777);
  }
  await execa("tar", ["--create", ...tarFlags, `--file=${root}.tar`, `--directory=${root}`, "."]);
  await rm(root, { recursive: true });
  return addBlob(folder, `${root}.tar`, "layer.v1.tar");
}

async function addJson(folder: string, kind: string, content: object): Promise<Descriptor> {
  await writeFile(join(folder, kind), JSON.stringify(content));
  return addBlob(folder, join(folder, kind), `${kind}.v1+json`);
}

async function addBlob(folder: string, file: string, type: string): Promise<Descriptor> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(file), hash);
  const hex = hash.digest("hex");
  const { size } = await stat(file);
  await rename(file, join(folder, "blobs/sha256", hex));
  return { mediaType: `application/vnd.oci.image.${type}`, digest: `sha256:${hex}`, size };
}
