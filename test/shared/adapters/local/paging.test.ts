import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { localBackend } from "../../../../shared/adapters/local/backend.ts";
import { memoryFleet } from "../../../../shared/adapters/local/fleet.ts";
import { leaderElection } from "../../../../shared/adapters/local/leader-election.ts";
import { startSweeping } from "../../../../shared/adapters/local/sweep.ts";
import { KubernetesError } from "../../../../shared/base/errors.ts";
import { silent as log } from "../../../../shared/base/log.ts";
import { alerting } from "../../../../shared/fleet/alerts/attention.ts";
import { noSinks } from "../../../../shared/fleet/alerts/config.ts";
import { memoryRecords } from "../../../../shared/fleet/records.ts";
import { fleetRecorder } from "../../../../shared/fleet/state/recorder.ts";
import { newEvent } from "../../../../shared/model/event.ts";
import { allHandlers } from "../../../../shared/runtime/handler.ts";
import { broken, repair } from "../../reconcile/scripted.ts";
import { rigOn } from "../../runtime/rig.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const wait = (seconds: number) => vi.advanceTimersByTimeAsync(seconds * 1000);
/** It takes a moment, as a real one does: a recheck that is sent in the instant that its pass began counts as served. */
async function refusal(status: number) {
  await new Promise((resolve) => setTimeout(resolve, 5));
  throw new KubernetesError(status, "refused");
}

/** The parts of `reknit run`, joined as it joins them. Each resync comes 5 s after a sweep, which is the worst order. */
async function running() {
  const backend = localBackend(log);
  const { site, key, runtime } = rigOn(backend);
  const { kubernetes } = site;
  const [fleet, records, { queue }] = [memoryFleet(), memoryRecords(), backend];
  const inUse = () => new Set([key.namespace]);
  const leader = leaderElection(queue, {
    kubernetes,
    identity: "a",
    log,
    inUse,
    onHandedOver: async () => {},
  });
  const { alerts } = startSweeping({
    config: noSinks,
    reread: async () => noSinks,
    sites: async () => new Map([[key.site, { connect: () => kubernetes }]]),
    standsBy: () => leader.standsBy(),
    records,
    fleet,
    queue,
    log,
  });
  const afterPass = alerting(alerts, fleetRecorder(fleet, { renewMs: 0 }));
  queue.deliverTo(
    leader.gate(allHandlers({ ...runtime, sites: leader.fence(runtime.sites), records, afterPass })),
  );

  const resync = () =>
    void queue.send([newEvent("cluster-changed", key, { reason: "Resync", forwarderVersion: "1" })]);
  await wait(5);
  resync();
  setInterval(resync, 60_000);
  await wait(15);
  return { site, pages: async () => (await alerts.open()).map(({ code, message }) => `${code}: ${message}`) };
}

test.each([
  ["a Lease that is refused", "Lease", 403, /^CheckFailed: .*cannot use the Lease.*refused/],
  ["a StatefulCluster that cannot be read", "StatefulCluster", 429, /^CheckFailed: .*refused/],
  ["an API server that is down", "StatefulCluster", 503, /^SiteUnreachable: .*refused/],
])("%s pages after two minutes and within three, until it is mended", async (_what, kind, status, page) => {
  const { site, pages } = await running();
  site.kubernetes.before = (call) =>
    call.kind === kind && (status !== 429 || call.verb === "get") ? refusal(status) : undefined;

  await wait(120);
  expect(await pages()).toEqual([]);
  await wait(60);
  expect(await pages()).toEqual([expect.stringMatching(page)]);

  site.kubernetes.before = undefined;
  await wait(120);
  expect(await pages()).toEqual([]);
});

test.each([
  ["Lease", 403],
  ["StatefulCluster", 429],
  ["StatefulCluster", 503],
  ["Pod", 429],
])("once reads of a %s stop failing with %i, healing does not wait for the resync", async (kind, status) => {
  for (const seconds of [110, 130, 150, 170, 290]) {
    vi.clearAllTimers();
    const { site } = await running();
    let failing = true;
    site.kubernetes.before = (call) => (failing && call.kind === kind ? refusal(status) : undefined);
    site.membership.observe = async () => (failing && kind === "Pod" ? refusal(status) : {});
    site.plans({ ...broken(repair("mend")), writable: false });
    await wait(seconds);
    failing = false;

    await wait(22);

    expect(site.ran, `after ${seconds} s`).toContain("mend");
  }
});

test.each([429, 503])(
  "a known outage pages on time, though reads have since begun to fail with %i",
  async (status) => {
    const { site, pages } = await running();
    site.plans({ ...broken(), writable: false });
    await wait(46 + 90);
    expect(await pages()).toEqual([]);

    site.kubernetes.before = (call) =>
      call.kind === "StatefulCluster" && (status !== 429 || call.verb === "get")
        ? refusal(status)
        : undefined;
    await wait(89);

    expect(await pages()).toHaveLength(1);
  },
);

test("an outage that began while passes failed pages within three minutes of that, though they work again", async () => {
  const { site, pages } = await running();
  site.kubernetes.before = (call) =>
    call.kind === "StatefulCluster" && call.verb === "get" ? refusal(429) : undefined;
  site.plans({ ...broken(), writable: false });
  await wait(46 + 100);
  site.kubernetes.before = undefined;
  await wait(15);
  expect(await pages()).toEqual([]);

  await wait(15);

  expect(await pages()).toEqual([expect.stringMatching(/^WritesDown/)]);
});
