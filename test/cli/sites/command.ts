import { onTestFinished, vi } from "vitest";
import { siteCommand } from "../../../cli/sites.ts";
import { startLocalAws } from "../../lab/aws/local-aws.ts";
import { inProcess } from "../reknit.ts";

/** A local stack that this process's environment points at, with no kubeconfig to find. */
export async function stackForTest() {
  const aws = await startLocalAws();
  onTestFinished(() => aws.stop().finally(() => vi.unstubAllEnvs()));
  const env = { ...aws.env, KUBECONFIG: "/nonexistent", REKNIT_QUEUE_URL_PREFIX: undefined };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  return aws;
}

export const site = (...args: string[]) => inProcess(siteCommand(), args);
