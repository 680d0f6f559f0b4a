import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

export interface Host {
  platform: string;
  arch: string;
  uid: number | undefined;
  cgroupV1: boolean;
  hasProgram: (name: string) => boolean;
}

/** Says why the lab cannot start on this machine, or gives undefined if it can. */
export function whyLabCannotStart(host: Host = thisHost()): string | undefined {
  if (host.platform !== "linux") return `the lab needs Linux, and this is ${host.platform}`;
  if (host.arch !== "x64") return `the lab needs an x86-64 processor, and this is ${host.arch}`;
  if (host.uid !== 0) return "the lab needs root, to make namespaces and run a kubelet";
  if (!host.cgroupV1) return "the lab needs cgroup v1, and this machine has only cgroup v2";
  if (!host.hasProgram("apt-get")) return "the lab needs Debian's packages, and apt-get is not on the PATH";
  if (!host.hasProgram("micromamba")) {
    return "the lab needs micromamba on the PATH (see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html)";
  }
  return undefined;
}

export function assertLabCanStart(): void {
  const reason = whyLabCannotStart();
  if (reason) throw new Error(`Cannot start here: ${reason}.`);
}

function thisHost(): Host {
  const path = process.env["PATH"]?.split(delimiter) ?? [];
  return {
    platform: process.platform,
    arch: process.arch,
    uid: process.getuid?.(),
    cgroupV1: existsSync("/sys/fs/cgroup/cpuacct"),
    hasProgram: (name) => path.some((folder) => existsSync(join(folder, name))),
  };
}
