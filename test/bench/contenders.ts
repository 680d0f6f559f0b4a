import { startLabReknit } from "../lab/aws/reknit.ts";
import type { Sandbox } from "../lab/sandbox/sandbox.ts";

export type Stop = () => Promise<unknown>;

/** Switches Reknit on in this process, and resolves once it is idle after its first look. */
export async function switchOnReknit(lab: Sandbox, backend: "embedded" | "aws"): Promise<Stop> {
  process.env["AWS_EC2_METADATA_DISABLED"] = "true";
  let looked = false;
  const reknit = await startLabReknit(lab, {
    backend,
    onStep: ({ kind }) => (looked ||= kind === "released"),
  });
  await lab.until("Reknit has looked once", () => looked);
  return () => reknit.stop();
}

/** Each goes first in turn, so that none always follows the same other. */
export function rotated<Item>(items: readonly Item[], round: number) {
  const first = round % items.length;
  return [...items.slice(first), ...items.slice(0, first)];
}
