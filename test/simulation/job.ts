// The entry of the bundle: a process that runs each seed that it is sent.
// Compiled schemas accept and refuse the same, several times faster. This must load before any schema is built.
import "zod/compile";
import { takeOverProcess } from "./clock.ts";
import type { Play } from "./rota.ts";
import { simulate } from "./simulate.ts";

takeOverProcess();
// Ctrl-C reaches every process, and is for the parent to act on.
process.on("SIGINT", () => {});
process.on("message", (job: { play: Play; traced: boolean }) => void answer(job.play, job.traced));

async function answer(play: Play, traced: boolean) {
  const before = process.cpuUsage();
  const run = await simulate(play);
  const { user, system } = process.cpuUsage(before);
  process.send!({ ...run, trace: traced ? run.trace : [], cpuMs: (user + system) / 1000 });
}
