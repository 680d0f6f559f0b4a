import { afterEach, expect, test, vi } from "vitest";
import { KubernetesError } from "../../../shared/base/errors.ts";
import { orUnknown } from "../../../shared/engine-kit/read-group.ts";

afterEach(() => vi.useRealTimers());

test.each([403, 429, 500, 503])("an optional read that gets %i is unknown", async (status) => {
  expect(await orUnknown(Promise.reject(new KubernetesError(status, "no")))).toBeUndefined();
});

test("an optional read that hangs is soon unknown", async () => {
  vi.useFakeTimers();
  let result: unknown = "still waiting";
  void orUnknown(new Promise(() => {})).then((value) => (result = value));
  await vi.advanceTimersByTimeAsync(10_000);

  expect(result).toBeUndefined();
});
