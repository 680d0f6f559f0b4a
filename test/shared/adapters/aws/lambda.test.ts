import { expect, onTestFinished, test, vi } from "vitest";
import { lambdaRuntime } from "../../../../shared/adapters/aws/lambda.ts";

test("a function whose environment is incomplete says what is missing", () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("REKNIT_TABLE", "reknit");
  vi.stubEnv("REKNIT_QUEUE_URL_PREFIX", undefined);

  expect(lambdaRuntime).toThrow(/REKNIT_QUEUE_URL_PREFIX/);
});
