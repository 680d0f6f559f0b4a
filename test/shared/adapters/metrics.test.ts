import { Registry } from "prom-client";
import { expect, onTestFinished, test, vi } from "vitest";
import { cloudWatchMeter } from "../../../shared/adapters/aws/cloudwatch.ts";
import { localBackend } from "../../../shared/adapters/local/backend.ts";
import { prometheusMeter } from "../../../shared/adapters/local/prometheus.ts";
import { silent } from "../../../shared/base/log.ts";
import { newEvent } from "../../../shared/model/event.ts";
import { type Meter, metered } from "../../../shared/runtime/meter.ts";
import { broken, healthy, repair } from "../reconcile/scripted.ts";
import { deliver, interceptSends, rigOn } from "../runtime/rig.ts";

/** A repair is held, then done, and the cluster is whole 7 s later. Then the lock is busy, and a stranger sends. */
async function incident(meter: Meter) {
  const { site, key, runtime, passes } = rigOn(localBackend(silent));
  interceptSends(runtime);
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const send = (to = key) =>
    deliver(metered(runtime, meter), [newEvent("cluster-changed", to, {})], {
      sentAt: Number.MAX_SAFE_INTEGER,
    });

  await send();
  site.edit({ paused: true });
  site.plans(broken(repair("mend")));
  await send();
  site.edit({ paused: false });
  await send();
  site.plans(healthy);
  vi.setSystemTime(Date.now() + 7000);
  await send();

  await runtime.lock.raise(key, { concerns: ["membership"], triggers: [], since: Infinity });
  const lease = { owner: "another", now: Date.now(), expiresAt: Infinity };
  await runtime.lock.take(key, { ...lease, concerns: ["membership"], begunAt: 0 });
  await send();
  await send({ ...key, site: "oslo" });
  expect(passes).toHaveLength(4);
}

test("Prometheus gets passes, actions, holds, time to heal, lock waits and refusals", async () => {
  const registry = new Registry();
  await incident(prometheusMeter(registry));

  expect((await registry.metrics()).split("\n")).toEqual(
    expect.arrayContaining([
      'reknit_pass_duration_seconds_count{result="done"} 4',
      'reknit_actions_total{result="done"} 1',
      'reknit_holds_total{cause="paused"} 1',
      'reknit_holds_total{cause="breaker"} 0',
      "reknit_time_to_heal_seconds_sum 7",
      "reknit_lock_waits_total 1",
      "reknit_refused_events_total 1",
    ]),
  );
});

test("CloudWatch gets the same, as whole JSON lines with the stack as their only dimension", async () => {
  const write = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  await incident(cloudWatchMeter("reknit-test"));

  const sums: Record<string, number> = {};
  for (const [line] of write.mock.calls) {
    const document = JSON.parse(String(line));
    expect(document).toMatchObject({
      service: "reknit-test",
      _aws: {
        Timestamp: expect.any(Number),
        CloudWatchMetrics: [{ Namespace: "Reknit", Dimensions: [["service"]] }],
      },
    });
    for (const { Name } of document._aws.CloudWatchMetrics[0].Metrics)
      sums[Name] = (sums[Name] ?? 0) + document[Name];
  }
  expect(sums).toEqual({
    Passes: 4,
    FailedPasses: 0,
    PassDuration: 0,
    Actions: 1,
    FailedActions: 0,
    Holds: 1,
    TimeToHeal: 7000,
    LockWaits: 1,
    RefusedEvents: 1,
  });
});
