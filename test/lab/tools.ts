import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { exclusively } from "./exclusively.ts";
import { toolsFolder } from "./paths.ts";

const kubernetesPackages = [
  "kubernetes-server=1.34.3",
  "kubernetes-client=1.34.3",
  "coredns=1.8.4",
  "jq",
  "openssl",
];
const nodePackages = [
  "containerd",
  "runc",
  "containernetworking-plugins",
  "etcd-server",
  "busybox-static",
  "catatonit",
];
const nftablesPackages = [
  "nftables",
  "libnftables1",
  "libnftnl11",
  "libxtables12",
  "libjansson4",
  "libedit2",
  "libbsd0",
  "libmnl0",
];

/** Installs conda-forge packages into the tool cache, once, and gives their prefix: programs are in its bin/. */
export function condaPrefix(name: string, packages: string[]): Promise<string> {
  // Its own package cache, so that purging the tools removes the downloads too.
  const mamba = join(toolsFolder, "mamba");
  const env = { MAMBA_ROOT_PREFIX: mamba, CONDA_PKGS_DIRS: join(mamba, "pkgs") };
  return installOnce("conda", name, packages, async (prefix) => {
    const flags = ["--quiet", "--yes", "--override-channels", "--channel=conda-forge", `--prefix=${prefix}`];
    await execa("micromamba", ["create", ...flags, ...packages], { env });
  });
}

export async function kubernetesProgram(name: "kubectl" | "openssl"): Promise<string> {
  return join(await condaPrefix("kubernetes", kubernetesPackages), "bin", name);
}

export function debianRoot(): Promise<string> {
  return debianPrefix("root", [...nodePackages, ...nftablesPackages]);
}

/** Debian's packages are unpacked, not installed: no maintainer script runs and no service starts. */
export function debianPrefix(name: string, packages: string[]): Promise<string> {
  return installOnce("debian", name, packages, async (root) => {
    const downloads = join(root, "downloads");
    await mkdir(downloads, { recursive: true });
    const run = execa({ cwd: downloads });
    await run`apt-get -qq update`;
    await run`apt-get -qq download ${packages}`;
    const archives = await readdir(downloads);
    await Promise.all(archives.map((archive) => run`dpkg --extract ${archive} ${root}`));
    await rm(downloads, { recursive: true });
  });
}

export async function installTools(): Promise<void> {
  await Promise.all([condaPrefix("kubernetes", kubernetesPackages), debianRoot()]);
}

async function installOnce(
  source: string,
  name: string,
  packages: string[],
  install: (folder: string) => Promise<void>,
): Promise<string> {
  const folder = join(toolsFolder, source, name);
  const receipt = join(folder, ".installed");
  const isInstalled = async (): Promise<boolean> =>
    existsSync(receipt) && (await readFile(receipt, "utf8")) === packages.join("\n");

  if (await isInstalled()) return folder;
  await exclusively(source, async () => {
    if (await isInstalled()) return;
    await rm(folder, { recursive: true, force: true });
    await install(folder);
    await writeFile(receipt, packages.join("\n"));
  });
  return folder;
}

/** The folder that holds the Node of Lambda and of the image. It is installed if need be. */
export async function shippedNodeFolder() {
  return join(await condaPrefix("node", ["nodejs=24.16.0=h3d65ac4_0"]), "bin");
}
