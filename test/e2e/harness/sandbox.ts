import { onTestFinished } from "vitest";
import { createSandbox, type Sandbox } from "../../lab/sandbox/sandbox.ts";
import { target } from "./target.ts";

export type { Sandbox };

/** A fresh namespace for the running test, removed when the test ends. */
export async function sandboxForTest(name: string): Promise<Sandbox> {
  const sandbox = await openSandbox(name);
  onTestFinished(sandbox.remove);
  return sandbox;
}

/** A fresh namespace that several tests share: open it in beforeAll, and call its remove() in afterAll. */
export function openSandbox(name: string): Promise<Sandbox> {
  return createSandbox(target, name);
}
