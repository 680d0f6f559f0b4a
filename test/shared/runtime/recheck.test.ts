import { expect, test, vi } from "vitest";
import { localBackend } from "../../../shared/adapters/local/backend.ts";
import { silent } from "../../../shared/base/log.ts";
import { newEvent } from "../../../shared/model/event.ts";
import { breaker } from "../../../shared/model/policy.ts";
import { hopLimit } from "../../../shared/runtime/recheck.ts";
import { broken, healthy, repair } from "../reconcile/scripted.ts";
import { deliver, interceptSends, queueNow, rigOn } from "./rig.ts";

function looksAgainIn(lookAgainMs?: number) {
  const rig = rigOn(localBackend(silent));
  rig.site.plans({ ...healthy, lookAgainMs });
  const change = () => deliver(rig.runtime, [newEvent("cluster-changed", rig.key, {})]);
  return { ...rig, change, sent: interceptSends(rig.runtime) };
}

test("a healthy cluster asks for no recheck", async () => {
  const { change, sent } = looksAgainIn(undefined);

  await change();

  expect(sent).toEqual([]);
});

test("a chain of rechecks backs off and ends, and a change starts it afresh", async () => {
  const { runtime, change, sent } = looksAgainIn(1000);

  await change();
  for (const { event } of sent) if (sent.length < 100) await deliver(runtime, [event]);

  const delays = sent.map(({ delayMs }) => delayMs!);
  expect(delays).toHaveLength(hopLimit);
  expect(delays).toEqual(delays.toSorted((a, b) => a - b));
  expect([delays[0], delays[10], delays.at(-1)]).toEqual([1000, 1000, 21_176]);
  await change();
  expect(sent.at(-1)).toMatchObject({ delayMs: 1000, event: { data: { hops: 1 } } });
});

test("an outage is looked at again when its page is due, however long the chain", async () => {
  const { runtime, site, key, sent } = looksAgainIn(1000);
  site.plans({ ...broken(), writable: false, lookAgainMs: 1000 });

  await deliver(runtime, [newEvent("cluster-changed", key, { reason: "Recheck", hops: hopLimit })]);

  expect(sent).toHaveLength(1);
  expect(sent[0]!.delayMs).toBeGreaterThan(110_000);
  expect(sent[0]!.delayMs).toBeLessThanOrEqual(120_000);
});

test("a repair late in a chain is followed up promptly, and the chain still ends if it is undone each time", async () => {
  const { runtime, site, key, sent } = looksAgainIn(1000);
  site.plans({ ...broken(repair("mend", { process: "one" })), lookAgainMs: 1000 });

  await deliver(runtime, [newEvent("cluster-changed", key, { reason: "Recheck", hops: hopLimit })]);
  expect(sent).toMatchObject([{ delayMs: 1000, event: { data: { hops: 1 } } }]);

  // The last one is for the breaker's page, two minutes later.
  for (const { event, delayMs } of sent)
    if (sent.length < 100 && delayMs! < 60_000) await deliver(runtime, [event]);
  expect(sent).toHaveLength(breaker.repairs + hopLimit);
});

test.each([{}, { process: "one", resumes: true }])(
  "a repair that the breaker would never hold (%j) does not lengthen a chain",
  async (more) => {
    const { runtime, site, key, sent } = looksAgainIn(1000);
    site.plans(broken(repair("mend", more)));

    await deliver(runtime, [newEvent("cluster-changed", key, { reason: "Recheck", hops: hopLimit })]);

    expect([site.ran, sent]).toEqual([["mend"], []]);
  },
);

test("a change that comes while an old chain holds the lock is followed up promptly", async () => {
  const { runtime, site, key, sent, passes } = looksAgainIn(1000);
  site.membership.observe = async () =>
    passes.length === 0 && deliver(runtime, [newEvent("pod-deleted", key, {})]);

  await deliver(runtime, [newEvent("cluster-changed", key, { reason: "Recheck", hops: hopLimit })]);

  expect(sent).toMatchObject([{ delayMs: 1000, event: { data: { hops: 1 } } }]);
});

test("a recheck that a later pass overtook ends its chain, even within the skew allowance", async () => {
  const { runtime, change, sent, passes } = looksAgainIn(1000);
  runtime.clockSkewMs = 2000;
  await change();
  const sentAt = queueNow();
  await change();

  await deliver(runtime, [sent[0]!.event], { sentAt });

  expect([passes.length, sent.length]).toEqual([2, 2]);
});

test("a wait under a second is spent in the function, with the lock free", async () => {
  const { runtime, site, change, sent, passes } = looksAgainIn(100);
  const release = vi.spyOn(runtime.lock, "release");
  site.membership.plan = () => ({ ...healthy, lookAgainMs: passes.length === 0 ? 100 : undefined });

  await change();

  expect([passes.length, sent.length]).toEqual([2, 0]);
  expect(passes[1]!.triggers).toMatchObject([{ reason: "Recheck" }]);
  expect(release).toHaveBeenCalledTimes(2);
});

test("a short wait goes to the queue when the function has little time left", async () => {
  const { runtime, key, sent } = looksAgainIn(100);

  await deliver(runtime, [newEvent("cluster-changed", key, {})], { remainingMs: 21_000 });

  expect(sent).toMatchObject([{ delayMs: 100 }]);
});

test("a message fails if its recheck is refused", async () => {
  const { runtime, change } = looksAgainIn(1000);
  runtime.queue = { send: async (events) => events };

  expect(await change()).toHaveLength(1);
});
