import { readdirSync, readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";
import { SlowestFirst } from "./test/e2e/harness/sequencer.ts";

// No test may reach a real AWS account, or ask the instance metadata service for keys.
const env = {
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_ACCESS_KEY_ID: "test",
  AWS_SECRET_ACCESS_KEY: "test",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  // Nor the cluster of a pod that the tests run in.
  KUBERNETES_SERVICE_HOST: "",
  AWS_REGION: "us-east-1",
  AWS_ENDPOINT_URL: "http://127.0.0.1:9",
};

/** With Node's small default, the workers collect young garbage far more often. */
const execArgv = ["--max-semi-space-size=64"];

const setupFiles = ["test/properties.ts"];

const unit = {
  env,
  execArgv,
  setupFiles,
  maxWorkers: "100%",
  testTimeout: 120_000,
  hookTimeout: 120_000,
  // The default of a second is less than a busy machine can stall.
  expect: { poll: { timeout: 60_000 } },
};

/** Loading the engines for each file would take as long as the tests, so files share a process unless they change it. */
const changesProcess = /\bvi\.|process\.(env|chdir|exitCode)/;
const isolated = readdirSync("test", { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".test.ts") && !path.startsWith("e2e"))
  .map((path) => `test/${path}`)
  .filter((path) => changesProcess.test(readFileSync(path, "utf8")));

export default defineConfig({
  test: {
    sequence: { sequencer: SlowestFirst },
    globalSetup: ["test/cli/build.ts"],
    projects: [
      {
        test: {
          ...unit,
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: ["test/e2e/**", ...isolated],
          isolate: false,
        },
      },
      { test: { ...unit, name: "isolated", include: isolated } },
      {
        test: {
          name: "lab",
          env: { ...env, POWERTOOLS_METRICS_DISABLED: "true" },
          include: ["test/e2e/**/*.test.ts"],
          globalSetup: ["test/e2e/harness/setup.ts"],
          // Each file has a namespace of its own. Loading Reknit afresh for each would take a tenth of the run.
          isolate: false,
          execArgv,
          setupFiles,
          maxWorkers: 3,
          sequence: { groupOrder: 1 },
          testTimeout: 600_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});
