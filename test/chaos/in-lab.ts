import { readlinkSync } from "node:fs";
import { execa } from "execa";
import type { Image } from "../lab/images/image.ts";
import { importImage } from "../lab/images/import.ts";
import { labDown, labUp } from "../lab/lab.ts";
import { initPid } from "../lab/machine/machine.ts";
import { stateFolder } from "../lab/paths.ts";

const networkOf = (pid: number | "self") => `/proc/${pid}/ns/net`;

/** Runs `work` in the lab's network namespace, where pods have addresses, and exits with whether it passed. */
export async function runInLab(images: Image[], work: () => Promise<boolean>): Promise<never> {
  const passed = isInLab() ? await work() : await runAgainInLab(images);
  // A connection to a pod that has gone can take minutes to give up.
  process.exit(passed ? 0 : 1);
}

function isInLab() {
  const pid = initPid(stateFolder);
  return pid !== undefined && readlinkSync(networkOf(pid)) === readlinkSync(networkOf("self"));
}

async function runAgainInLab(images: Image[]) {
  const { started } = await labUp((step) => console.log(`lab: ${step}`));
  // Nothing can be downloaded from in there.
  for (const image of images) await importImage(image);
  const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const run = execa("nsenter", [`--net=${networkOf(initPid(stateFolder)!)}`, ...again], {
    stdio: "inherit",
    reject: false,
    env: { AWS_EC2_METADATA_DISABLED: "true" },
  });
  // Ctrl-C reaches the run too, which tidies up first.
  process.on("SIGINT", () => undefined).on("SIGTERM", () => process.kill(run.pid!));
  const { exitCode } = await run;
  if (started) await labDown();
  return exitCode === 0;
}
