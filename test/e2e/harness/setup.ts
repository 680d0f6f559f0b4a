import { installCrd } from "../../lab/cluster.ts";
import { labDown, labUp } from "../../lab/lab.ts";
import { onLab, target } from "./target.ts";

/** Vitest's global setup. It brings the lab up if need be, and takes it down only if it was the one to start it. */
export default async function setup(): Promise<(() => Promise<void>) | undefined> {
  if (!onLab) {
    await installCrd(target);
    return undefined;
  }
  const { started } = await labUp((step) => process.stdout.write(`lab: ${step}\n`));
  return started ? labDown : undefined;
}
