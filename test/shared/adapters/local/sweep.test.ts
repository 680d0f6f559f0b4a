import { expect, test, vi } from "vitest";
import { memoryFleet } from "../../../../shared/adapters/local/fleet.ts";
import { startSweeping } from "../../../../shared/adapters/local/sweep.ts";
import { swept } from "../../fleet/sweep/rig.ts";
import { longWait } from "../../runtime/backends.ts";

test("in one process, timers sweep, deliver with no sweep, and retry", async () => {
  const { dependencies, config, sink, woken } = await swept();
  const options = { ...dependencies, config, reread: () => Promise.reject(new Error("ENOENT")) };
  const idle = startSweeping({ ...options, everyMs: 3_600_000 });
  sink.answer = () => (sink.tried.length === 1 ? 503 : 200);

  await idle.alerts.set({ kind: "Test" }, { code: "Test", message: "", since: new Date().toISOString() });
  await vi.waitUntil(() => sink.accepted.length === 1, longWait);
  await idle.alerts.set({ kind: "Test" }, undefined);
  await idle.stop();
  expect(sink.accepted).toHaveLength(2);

  const busy = startSweeping({ ...options, fleet: memoryFleet(), everyMs: 10 });
  await vi.waitUntil(() => woken().length > 0, longWait);
  await busy.stop();
});
