import { readFileSync } from "node:fs";
import { mkdir, mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { execa } from "execa";
import { root, selfContained } from "../../infra/build/self-contained.ts";

/** The last commit of 0.1.0 that the goals for a pass's cost were set against. */
export const baselineCommit = "fa23024";

/** Bundles the command as the image does, from the working tree or from a commit. */
export async function buildCommand(commit?: string) {
  const folder = await mkdtemp(join(tmpdir(), "reknit-bench-"));
  const source = commit ? join(folder, "source") : root;
  if (commit) {
    await mkdir(source);
    await execa("git", ["archive", commit], { cwd: root, buffer: false }).pipe("tar", ["-x"], {
      cwd: source,
    });
    await symlink(join(root, "node_modules"), join(source, "node_modules"));
  }
  await build({ ...selfContained, absWorkingDir: source, entryPoints: ["cli/reknit.ts"], outdir: folder });
  return { folder, remove: () => rm(folder, { recursive: true }) };
}

/** With that of its other threads, such as the garbage collector's. */
export function cpuMsOf(pid: number | undefined) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]!.split(" ").slice(11);
  return 10 * (Number(user) + Number(system));
}

function peakMegabytesOf(pid: number | undefined) {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) / 1024;
}

/** `reknit run` in a process of its own. */
export function startRun({ folder }: { folder: string }, kubeconfig: string, flags: string[]) {
  const args = [join(folder, "reknit.mjs"), "run", `--kubeconfig=${kubeconfig}`, ...flags];
  const child = execa(process.execPath, args, {
    env: { AWS_EC2_METADATA_DISABLED: "true" },
    stdio: "ignore",
    reject: false,
  });
  return {
    cpuMs: () => cpuMsOf(child.pid),
    peakMegabytes: () => peakMegabytesOf(child.pid),
    async stop() {
      child.kill();
      await child;
    },
  };
}
