import { expect, test } from "vitest";
import { memoryFleet } from "../../../../shared/adapters/local/fleet.ts";
import { fleetRecorder } from "../../../../shared/fleet/state/recorder.ts";
import type { FleetStore } from "../../../../shared/fleet/state/store.ts";
import { viewOfCluster, viewOfSite } from "../../../../shared/fleet/state/views.ts";
import { statefulClusters } from "../../../../shared/kubernetes/resources.ts";
import type { ForwarderReport } from "../../../../shared/reconcile/pass.ts";
import { broken, healthy, repair, scriptedSite } from "../../reconcile/scripted.ts";

const resync: ForwarderReport = { forwarderVersion: "1.2.3", queueLagMs: 20, resyncMs: 60_000 };

function recordedSite(policy?: object) {
  const site = scriptedSite(policy);
  const kept = memoryFleet();
  let writes = 0;
  const fleet: FleetStore = {
    ...kept,
    putCluster: (row) => ((writes += 1), kept.putCluster(row)),
    putSite: (row) => ((writes += 1), kept.putSite(row)),
  };
  const now = () => new Date(site.now()).toISOString();
  return {
    ...site,
    fleet,
    /** Gives how many writes it cost. Each has a recorder of its own, as on Lambda. */
    async recordedPass(forwarder: ForwarderReport | null = resync) {
      writes = 0;
      const ending = await site.pass().then(
        (result) => ({ result }),
        (error) => ({ error }),
      );
      const request = { id: "p", key: site.key, concerns: [], triggers: [], deadline: 0, tookMs: 1 };
      await fleetRecorder(fleet, { now: site.now })({
        ...request,
        ...ending,
        forwarder: forwarder ?? undefined,
      });
      return writes;
    },
    cluster: async () => viewOfCluster((await fleet.cluster(site.key))!, now()),
    site: async () => viewOfSite((await fleet.site(site.key.site))!, now()),
  };
}

test("an idle resync writes once at most, and the cluster never looks stale between them", async () => {
  const site = recordedSite();
  await site.recordedPass();
  const costs: number[] = [];

  for (let n = 0; n < 60; n += 1) {
    site.advance(54_000 + ((n * 7919) % 12_001));
    expect([(await site.cluster()).health, (await site.site()).state]).toEqual(["healthy", "ok"]);
    costs.push(await site.recordedPass({ ...resync, queueLagMs: n * 3 }));
  }

  expect(Math.max(...costs)).toBe(1);
  expect(costs.filter(Boolean).length).toBeLessThan(50);
});

test("a change is written at once, with the time that it took to heal", async () => {
  const site = recordedSite();
  await site.recordedPass();

  site.plans(broken());
  await site.recordedPass();
  expect(await site.cluster()).toMatchObject({ health: "degraded", severity: "warning", state: "Torn" });

  site.advance(4000);
  site.plans({ ...healthy, figures: { reclaimedBytes: 7 } });
  await site.recordedPass();
  expect(await site.cluster()).toMatchObject({
    health: "healthy",
    heals: [{ afterMs: 4000 }],
    figures: { reclaimedBytes: 7 },
  });
});

test("a plan that waits needs a person", async () => {
  const site = recordedSite({ mode: "approve" });
  site.plans(broken(repair("mend")));

  await site.recordedPass();

  expect(await site.cluster()).toMatchObject({
    health: "critical",
    pendingPlans: [{ id: site.pendingPlan()!.id, approved: false }],
  });
});

test("nothing of a cluster that is no longer checked counts as healthy", async () => {
  const site = recordedSite();
  site.plans({ ...healthy, members: [{ name: "cache-0", role: "master", health: "ok" }] });
  await site.recordedPass();

  site.advance(300_000);

  expect(await site.cluster()).toMatchObject({
    stale: true,
    health: "unknown",
    state: "Stale",
    ready: false,
    members: [{ health: "unknown" }],
    concerns: [{ ready: false }, { ready: false }],
    conditions: [{ status: "Unknown" }, { status: "Unknown" }],
  });
});

test("a forwarder with a long resync is given that long", async () => {
  const site = recordedSite();
  await site.recordedPass({ ...resync, resyncMs: 3_600_000 });
  site.advance(200_000);
  await site.recordedPass(null);

  site.advance(3_600_000);

  expect([(await site.cluster()).stale, (await site.site()).state]).toEqual([false, "ok"]);
});

test("Reknit's own passes keep a cluster fresh, but do not speak for its forwarder", async () => {
  const site = recordedSite();
  await site.recordedPass();

  site.advance(600_000);
  await site.recordedPass(null);

  expect((await site.cluster()).health).toBe("healthy");
  expect(await site.site()).toMatchObject({ state: "silent", forwarderVersion: "1.2.3", queueLagMs: 20 });
});

test("after a failed pass, a healthy cluster is unknown and a broken one still broken, until a pass succeeds", async () => {
  const [good, bad] = [recordedSite(), recordedSite({ mode: "approve" })];
  bad.plans(broken(repair("mend")));
  for (const site of [good, bad]) {
    await site.recordedPass();
    site.kubernetes.before = () => Promise.reject(new Error("connect ETIMEDOUT"));
    await site.recordedPass();
  }

  expect(await good.cluster()).toMatchObject({ health: "unknown", state: "CheckFailed", stale: true });
  expect(await bad.cluster()).toMatchObject({ health: "critical", state: "Torn", stale: true });
  expect(await good.site()).toMatchObject({ state: "failing", lastError: { message: "connect ETIMEDOUT" } });
  good.advance(1000);
  expect(await good.recordedPass()).toBe(0);

  good.kubernetes.before = undefined;
  await good.recordedPass();
  expect([(await good.cluster()).health, (await good.site()).state]).toEqual(["healthy", "ok"]);
});

test("a deleted cluster loses its row", async () => {
  const site = recordedSite();
  await site.recordedPass();

  site.kubernetes.remove(statefulClusters, "cache");
  await site.recordedPass();

  expect(await site.fleet.cluster(site.key)).toBeUndefined();
});

test("a pass that ends after a later one does not put its older status back", async () => {
  const site = recordedSite();
  const result = await site.pass();
  site.advance(1000);
  site.plans(broken());
  await site.recordedPass();
  const latest = await site.cluster();
  site.advance(1000);

  const request = { id: "slow", key: site.key, concerns: [], triggers: [], deadline: 0, tookMs: 2000 };
  await fleetRecorder(site.fleet, { now: site.now })({ ...request, result });

  expect((await site.cluster()).health).toBe(latest.health);
});
