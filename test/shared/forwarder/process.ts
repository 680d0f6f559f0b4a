import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { bundleForImage } from "../../../infra/image/bundle.ts";
import { waiting } from "../../lab/until.ts";

export const queueUrlPrefix = "http://127.0.0.1:9/000000000000/reknit-";

/** The image's bundle, in a folder that has no packages to fall back on. */
export async function installForwarder() {
  const folder = await mkdtemp(join(tmpdir(), "reknit-forwarder-"));
  await bundleForImage(folder);

  function run(flags: string[], sqsEndpoint = "http://127.0.0.1:9") {
    const env = {
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_ACCESS_KEY_ID: "test",
      AWS_SECRET_ACCESS_KEY: "test",
      AWS_REGION: "us-east-1",
      AWS_ENDPOINT_URL: sqsEndpoint,
    };
    const args = ["reknit.mjs", "forward", "--kubeconfig=kubeconfig", ...flags];
    return execa(process.execPath, args, { cwd: folder, env, extendEnv: false, reject: false, all: true });
  }

  async function start(kubeconfig: string, urlPrefix = queueUrlPrefix, sqsEndpoint?: string) {
    await writeFile(join(folder, "kubeconfig"), kubeconfig);
    const child = run(
      ["--site=paris", `--queue-url-prefix=${urlPrefix}`, "--metrics-listen=127.0.0.1:0"],
      sqsEndpoint,
    );
    let output = "";
    child.all.on("data", (chunk) => (output += chunk));
    const { until } = waiting(async () => output);
    const printed = (pattern: RegExp) => until(`it prints ${pattern}`, () => pattern.exec(output), 60_000);
    const [, port] = await printed(/metricsPort=(\d+)/);
    return { child, until, printed, get: (path: string) => fetch(`http://127.0.0.1:${port}${path}`) };
  }

  return { run, start, remove: () => rm(folder, { recursive: true }) };
}
