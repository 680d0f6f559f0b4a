import { expect, test } from "vitest";
import { outageClock } from "./outages.ts";

test("counts each long gap after the first write, even one that has not ended, but no pause", async () => {
  let now = 0;
  const clock = outageClock(() => now);

  for (now of [9000, 9100, 12_000, 12_100]) clock.acknowledged();
  await clock.whilePaused(async () => (now = 20_000));
  now = 21_000;

  expect(clock.outages()).toEqual([
    { from: 9100, to: 12_000 },
    { from: 20_000, to: 21_000 },
  ]);
});
