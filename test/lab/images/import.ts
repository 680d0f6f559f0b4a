import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { type Cluster, isLab } from "../cluster.ts";
import { exclusively } from "../exclusively.ts";
import { initPid, waitingOn } from "../machine/machine.ts";
import { stateFolder } from "../paths.ts";
import { debianRoot } from "../tools.ts";
import type { Image, Layer } from "./image.ts";
import { writeLayout } from "./oci.ts";

/** What to write in a pod's `image` to run that image on that cluster. */
export async function imageFor(cluster: Cluster, image: Image): Promise<string> {
  if (isLab(cluster)) return importImage(image);
  if (image.official) return image.official;
  throw new Error(`The image ${image.name} has no official counterpart, so only the lab can run it.`);
}

/** Builds the image into the lab unless it is there. Its tag follows its files; the newest build is also `:lab`. */
export async function importImage(image: Image): Promise<string> {
  const socket = await containerdSocket();
  const layers = await image.layers();
  const tag = await fingerprint(image, layers);
  // Without a host in its name, the kubelet would look for it in a registry.
  const repository = `localhost/${image.name}`;
  const receipt = join(stateFolder, `imported-${tag}`);

  await exclusively(`image-${image.name}`, async () => {
    if (existsSync(receipt)) return;
    const layout = await mkdtemp(join(stateFolder, "image-"));
    await writeLayout(layout, [`${repository}:${tag}`, `${repository}:lab`], image.config, layers);
    const ctr = join(await debianRoot(), "usr/bin/ctr");
    const run = execa({ cwd: layout });
    await run`tar --create --file=image.tar oci-layout index.json blobs`;
    await run`${ctr} --address=${socket} --namespace=k8s.io images import image.tar`;
    await rm(layout, { recursive: true });
    await writeFile(receipt, repository);
  });
  return `${repository}:${tag}`;
}

async function containerdSocket(): Promise<string> {
  const pid = initPid(stateFolder);
  if (pid === undefined) throw new Error("The lab is not up. Start it with: npm run lab -- up");
  const socket = `/proc/${pid}/root/run/containerd/containerd.sock`;
  await waitingOn(stateFolder).until("containerd listens", () => existsSync(socket));
  return socket;
}

async function fingerprint({ name, config }: Image, layers: Layer[]): Promise<string> {
  const sources = layers.flatMap((layer) => Object.values(layer.files));
  const { stdout: versions } = await execa("find", [
    "-L",
    ...sources,
    "-type",
    "f",
    "-printf",
    "%p %s %T@\n",
  ]);
  return createHash("sha256")
    .update(JSON.stringify({ name, config, layers, versions }))
    .digest("hex")
    .slice(0, 12);
}
