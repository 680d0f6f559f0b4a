import { expect, test } from "vitest";
import { waiting } from "./until.ts";

const { until, untilValue } = waiting(() => Promise.resolve("The pods are Pending."));

test("waits through errors and falsy values, and gives the first truthy one", async () => {
  const attempts = [() => Promise.reject(new Error("refused")), () => undefined, () => "PONG"];

  expect(await until("it answers", () => attempts.shift()?.())).toBe("PONG");
});

test("a failure shows the last value and the explanation", async () => {
  const wait = untilValue(
    "all agree",
    () => ({ agreeing: 2 }),
    ({ agreeing }) => agreeing === 3,
    100,
  );

  await expect(wait).rejects.toThrow(/until all agree.*agreeing: 2.*The pods are Pending/s);
});

test("a failure shows the last error", async () => {
  await expect(until("it answers", () => Promise.reject(new Error("refused")), 100)).rejects.toThrow(
    "refused",
  );
});

test("a condition that never answers does not outlast the deadline", async () => {
  await expect(until("it answers", () => new Promise(() => {}), 100)).rejects.toThrow("had not answered");
});
