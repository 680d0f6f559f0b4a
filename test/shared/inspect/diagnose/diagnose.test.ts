import { expect, test } from "vitest";
import { KubernetesError } from "../../../../shared/base/errors.ts";
import { diagnoseSite } from "../../../../shared/inspect/diagnose/diagnose-site.ts";
import { couldNotBeChecked, hasSomethingToReport } from "../../../../shared/inspect/diagnose/diagnosis.ts";
import { readDump } from "../../../../shared/inspect/files/dump.ts";
import type { Kubernetes } from "../../../../shared/kubernetes/api.ts";
import { healthy, scriptedSite } from "../../reconcile/scripted.ts";
import { described, evicted, healthyPods } from "./sentinel-dump.ts";

async function diagnose(objects: object[], refuse: Record<string, number> = {}) {
  const dump = await readDump([{ name: "dump", text: JSON.stringify(objects) }], "shop");
  const list: Kubernetes["list"] = async (resource, query) => {
    const status = refuse[resource.kind];
    if (status) throw new KubernetesError(status, "refused");
    return dump.kubernetes.list(resource, query);
  };
  const warnings: string[] = [];
  const site = { ...dump, kubernetes: { ...dump.kubernetes, list }, now: () => 0 };
  return { clusters: await diagnoseSite({ ...site, warn: (text) => warnings.push(text) }), warnings };
}

const deletion = {
  verb: "delete",
  target: { kind: "Pod", name: "cache-sentinel-old" },
  reason: expect.any(String),
};

test.each([
  [{ mode: "heal" }, undefined],
  [{ mode: "observe" }, "observe"],
  [{ mode: "approve" }, "approval"],
  [{ mode: "heal", paused: true }, "paused"],
])("plans to delete a finished sentinel under %o, and says what holds it back", async (policy, heldBy) => {
  const { clusters } = await diagnose([...healthyPods, evicted(), described(policy)]);

  expect(clusters).toMatchObject([{ namespace: "shop", name: "cache", actions: [{ ...deletion, heldBy }] }]);
  expect(clusters[0]!.findings[0]).toMatchObject({ code: "SentinelPodFinished", severity: "warning" });
});

test("a healthy dump has nothing to report, and is unknown rather than ready", async () => {
  const { clusters } = await diagnose([...healthyPods, described()]);

  expect(clusters).toMatchObject([{ ready: false, actions: [] }]);
  expect(clusters[0]!.findings.map(({ code }) => code)).toEqual(["StateUnknown"]);
  expect(clusters.some(hasSomethingToReport)).toBe(false);
});

test("does not take pods that the files leave out for pods that are gone", async () => {
  const { clusters } = await diagnose([described()]);

  expect(clusters).toMatchObject([
    {
      state: "Unknown",
      findings: [{ severity: "info", message: expect.stringContaining("no pods") }],
      actions: [],
    },
  ]);
});

test.each([
  ["the files hold none", {}, 0],
  ["the CRD is not installed", { StatefulCluster: 404 }, 0],
  ["they may not be listed", { StatefulCluster: 403 }, 1],
])("goes by labels when there is no StatefulCluster because %s", async (_why, refuse, warned) => {
  const { clusters, warnings } = await diagnose([...healthyPods, evicted()], refuse);

  expect(clusters).toMatchObject([{ name: "cache", discovered: expect.any(String), actions: [deletion] }]);
  expect(warnings).toHaveLength(warned);
});

test("reports a bad StatefulCluster with its field, and goes on to the others", async () => {
  const bad = {
    kind: "StatefulCluster",
    metadata: { name: "bad" },
    spec: { mode: "fix" },
    status: { conditions: 1 },
  };
  const bare = { kind: "StatefulCluster", metadata: { name: "bare" } };
  const { clusters } = await diagnose([...healthyPods, evicted(), described(), bad, bare]);

  expect(clusters).toMatchObject([
    {
      name: "bad",
      findings: [{ code: "InvalidSpec", message: expect.stringContaining("spec.mode") }],
      actions: [],
    },
    { name: "bare", findings: [{ code: "InvalidSpec" }] },
    { name: "cache", actions: [deletion] },
  ]);
});

test("a read that fails is a failed check, not a healthy cluster", async () => {
  const { clusters } = await diagnose([...healthyPods, described()], { Pod: 500 });

  expect(clusters.map(couldNotBeChecked)).toEqual([true]);
  await expect(diagnose(healthyPods, { StatefulCluster: 500 })).rejects.toThrow("refused");
});

async function diagnoseLive(site: ReturnType<typeof scriptedSite>) {
  const [cluster] = await diagnoseSite({ ...site, secretKeys: async () => undefined, warn: () => {} });
  return cluster!;
}

test("there is something to report while no client can write, though the engine only waits", async () => {
  const site = scriptedSite();
  site.plans({ ...healthy, state: "FailingOver", ready: false, writable: false });

  expect(hasSomethingToReport(await diagnoseLive(site))).toBe(true);
});

test("a loss is reported until it is acknowledged", async () => {
  const site = scriptedSite();
  site.plans({ ...healthy, losses: [{ id: "a", severity: "critical", message: "It is gone." }] });
  expect((await diagnoseLive(site)).findings).toMatchObject([{ code: "DataLost" }]);
  await site.pass();
  site.plans(healthy);
  expect((await diagnoseLive(site)).findings).toMatchObject([{ code: "DataLost" }]);

  site.acknowledge();
  expect((await diagnoseLive(site)).findings).toEqual([]);
});
