import { fork } from "node:child_process";
import { mkdir, mkdtemp, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { build, type Plugin } from "esbuild";
import type { Play } from "./rota.ts";
import { type Rule, takeOut } from "./rules.ts";
import type { simulate } from "./simulate.ts";

export const root = join(import.meta.dirname, "../..");
export type Run = Awaited<ReturnType<typeof simulate>> & { cpuMs: number };
/** Runs one seed at a time, in a process of its own. */
export type Job = (play: Play, traced?: boolean) => Promise<Run>;

/** A seed's garbage dies young, so a large nursery saves most of the collections. */
const nodeFlags = ["--min-semi-space-size=64", "--max-semi-space-size=64", "--stack-trace-limit=0"];

/** Bundles the simulation with the product, less one rule if given. The working tree is never touched. */
export async function withJobs<Result>(
  count: number,
  without: Rule | undefined,
  use: (jobs: Job[]) => Promise<Result>,
) {
  const cache = join(root, "node_modules/.cache");
  await mkdir(cache, { recursive: true });
  const directory = await mkdtemp(join(cache, "simulation-"));
  const outfile = join(directory, "job.mjs");
  let jobs: ReturnType<typeof startJob>[] = [];
  try {
    await build({
      entryPoints: [join(import.meta.dirname, "job.ts")],
      outfile,
      bundle: true,
      format: "esm",
      platform: "node",
      packages: "external",
      // These load on first use, which never comes here.
      external: ["*/driver.ts", "*/discover.ts"],
      plugins: without ? [patcher(without)] : [],
      logLevel: "error",
    });
    jobs = Array.from({ length: count }, () => startJob(outfile));
    return await use(jobs.map(({ run }) => run));
  } finally {
    for (const { child } of jobs) child.kill();
    await rm(directory, { recursive: true });
  }
}

function startJob(file: string) {
  const child = fork(file, { execArgv: nodeFlags });
  const run: Job = (play, traced = false) =>
    new Promise((resolve, reject) => {
      const onExit = () => reject(new Error(`Seed ${play.seed} ended its process.`));
      child.once("exit", onExit).once("message", (answer) => {
        child.off("exit", onExit);
        resolve(answer as Run);
      });
      child.send({ play, traced });
    });
  return { child, run };
}

function patcher(rule: Rule): Plugin {
  return {
    name: "take out a rule",
    setup: (bundler) =>
      bundler.onLoad({ filter: new RegExp(`${rule.file}$`) }, async ({ path }) => ({
        contents: takeOut(rule, await readFile(path, "utf8")),
        loader: "ts",
      })),
  };
}
