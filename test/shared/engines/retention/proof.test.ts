import { describe, expect, test } from "vitest";
import { KubernetesError } from "../../../../shared/base/errors.ts";
import {
  claims,
  coreEvents,
  statefulClusters,
  statefulSets,
  volumes,
} from "../../../../shared/kubernetes/resources.ts";
import {
  type BlueGreen,
  blueGreen,
  claimsOf,
  createdBy,
  GiB,
  hour,
  labels,
} from "../../../models/blue-green.ts";
import { emqxSite } from "../../../models/emqx.ts";

const keep = "reknit.dev/keep";

/** The StatefulSet a was deleted before Reknit first looked, and left its claims; b serves. */
function orphaned(retention?: object) {
  const site = blueGreen(retention);
  site.rollOutEach("a b");
  site.kubernetes.remove(statefulSets, "a");
  return site;
}

function forget({ kubernetes }: Pick<BlueGreen, "kubernetes">) {
  kubernetes.put(statefulClusters, { metadata: { name: "cache" }, status: null });
}

function refuse(site: BlueGreen, refused: string, status = 403) {
  site.kubernetes.before = ({ verb, kind }) => {
    if (kind === refused && verb !== "create") throw new KubernetesError(status, "refused");
  };
}

describe("a claim that is only named like a revision's", () => {
  test.each([
    ["was made by a person", createdBy("kubectl-create")],
    ["has no record of its maker", {}],
  ])("is reported and left untouched if it %s", async (_, maker) => {
    const site = orphaned();
    site.addClaim("data-backup-1", { labels, ...maker });
    await site.settle();

    expect(site.claims()).toEqual([...claimsOf("b"), "data-backup-1"]);
    expect(site.kubernetes.writes.filter(({ name }) => name === "data-backup-1")).toEqual([]);
    expect(site.messages("OrphanedClaims")).toEqual([expect.stringContaining("data-backup-1")]);
  });

  test("goes with a revision only if that revision's pod has mounted it", async () => {
    const site = blueGreen({ revisionHistoryLimit: 0 });
    for (const name of ["data-a-0", "data-a-7"]) site.addClaim(name);
    site.rollOut("a");
    await site.pass();
    site.rollOut("b");
    await site.settle();

    expect(site.claims()).toEqual(["data-a-7", ...claimsOf("b")]);
  });

  test("with no record of its maker, goes if it has its revision's own label", async () => {
    const site = blueGreen();
    site.rollOut("core-b", { labels: { ...labels, hash: "b" } });
    site.addClaim("data-core-a-0", { labels: { ...labels, hash: "a" } });
    site.addClaim("data-core-copy-0", { labels: { ...labels, hash: "a" } });
    await site.settle();

    expect(site.claims()).toEqual([...claimsOf("core-b"), "data-core-copy-0"]);
  });
});

describe("a claim stays while it is named by", () => {
  const source = { kind: "PersistentVolumeClaim", name: "data-a-0" };
  const podWith = (volume: object) => ({ template: { spec: { volumes: [{ name: "v", ...volume }] } } });
  const mounting = podWith({ persistentVolumeClaim: { claimName: "data-a-0" } });

  test.each([
    ["a CronJob", "CronJob", { jobTemplate: { spec: mounting } }],
    ...["Job", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"].map(
      (kind) => [`a ${kind}`, kind, mounting] as const,
    ),
    ["a clone's dataSource", "PersistentVolumeClaim", { dataSource: source }],
    ["a clone's dataSourceRef", "PersistentVolumeClaim", { dataSourceRef: source }],
    [
      "a StatefulSet that clones it",
      "StatefulSet",
      { volumeClaimTemplates: [{ metadata: { name: "copy" }, spec: { dataSource: source } }] },
    ],
    [
      "a Job that clones it",
      "Job",
      podWith({ ephemeral: { volumeClaimTemplate: { spec: { dataSource: source } } } }),
    ],
  ])("%s, and for a grace period after", async (_, kind, spec) => {
    const site = orphaned();
    const resource = { ...claims, kind, plural: `${kind.toLowerCase()}s` };
    site.kubernetes.put(resource, { metadata: { name: "export" }, spec });
    await site.settle();
    site.kubernetes.remove(resource, "export");
    await site.pass();
    expect(site.claims()).toEqual(["data-a-0", ...claimsOf("b")]);

    await site.settle();
    expect(site.claims()).toEqual(claimsOf("b"));
  });
});

test.each([403, 429])("nothing is deleted while a list of workloads fails with %d", async (status) => {
  const site = blueGreen({ revisionHistoryLimit: 0 });
  site.rollOutEach("a b c");
  site.kubernetes.remove(statefulSets, "a");
  refuse(site, "CronJob", status);
  await site.settle();

  expect([site.sets(), site.claims()]).toEqual([["b", "c"], claimsOf("a b c")]);
  expect(site.findingCodes()).not.toEqual([]);
});

describe("the claims of a kept revision", () => {
  async function kept(mode: string) {
    const site = blueGreen({}, { mode });
    site.rollOutEach("a b");
    site.annotate(statefulSets, "a", { [keep]: "true" });
    await site.pass();
    return site;
  }

  test.each(["heal", "approve", "observe"])("stay when it is deleted by hand in %s mode", async (mode) => {
    const site = await kept(mode);
    site.kubernetes.remove(statefulSets, "a");
    site.edit({ mode: "heal" });
    await site.settle();
    forget(site);
    await site.settle();
    expect(site.claims()).toEqual(claimsOf("a b"));

    site.annotate(claims, "data-a-0", { [keep]: null });
    await site.settle();
    expect(site.claims()).toEqual(["data-a-1", ...claimsOf("b")]);
  });

  test.each(["heal", "observe"])(
    "stay when it is deleted before any pass in %s mode saw the annotation",
    async (mode) => {
      const site = blueGreen({}, { mode });
      site.rollOutEach("a b c");
      await site.pass();
      const keptAndDeleted = [{ name: "a", uid: site.setNamed("a")!.metadata.uid }];
      const triggers = [{ id: "1", type: "dev.reknit.statefulset.replaced", keptAndDeleted }];
      for (const name of ["a", "b"]) site.kubernetes.remove(statefulSets, name);
      await site.pass();
      await site.pass({ triggers });
      site.edit({ mode: "heal" });
      await site.settle();
      expect(site.claims()).toEqual(claimsOf("a c"));

      // The forwarder goes on saying it, which must not undo what the person does.
      site.annotate(claims, "data-a-0", { [keep]: null });
      await site.pass({ triggers });
      await site.settle();
      expect(site.claims()).toEqual(["data-a-1", ...claimsOf("c")]);
    },
  );

  test("go once it is no longer kept, but for one that is kept for itself", async () => {
    const site = await kept("heal");
    site.annotate(claims, "data-a-1", { [keep]: "true" });
    site.annotate(statefulSets, "a", { [keep]: null });
    site.edit({ retention: { revisionHistoryLimit: 0 } });
    await site.settle();

    expect(site.claims()).toEqual(["data-a-1", ...claimsOf("b")]);
  });
});

describe("a StatefulSet with no disk that shares the label", () => {
  test("is no revision", async () => {
    const site = blueGreen();
    site.rollOutEach("a b c");
    await site.settle();
    site.declare("exporter", { replicas: 0, templates: [] });
    site.sync("exporter");
    await site.settle();

    expect(site.sets()).toEqual(["a", "b", "c", "exporter"]);
  });

  test("does not stand in for a ready revision", async () => {
    const site = orphaned();
    site.sync("b", false);
    site.declare("exporter", { templates: [] });
    site.sync("exporter");
    await site.settle();

    expect(site.claims()).toEqual(claimsOf("a b"));
  });
});

describe("the grace period", () => {
  test.each<[string, (site: BlueGreen) => void]>([
    ["a rollout", (site) => site.rollOut("d")],
    ["a lower limit", (site) => site.edit({ retention: { revisionHistoryLimit: 1 } })],
  ])("starts when %s puts a revision past the limit", async (_, change) => {
    const site = blueGreen();
    site.rollOutEach("a b c");
    await site.settle();
    change(site);
    await site.pass();
    site.advance(hour - 1);
    await site.pass();
    expect(site.sets()).toContain("a");

    site.advance(1);
    await site.pass();
    expect(site.sets()).not.toContain("a");
  });

  test.each<[string, number, (site: BlueGreen) => unknown]>([
    ["between two passes", hour / 2, () => undefined],
    [
      "so long ago that its events are gone",
      3 * hour,
      ({ kubernetes }) =>
        kubernetes.all(coreEvents).map(({ metadata }) => kubernetes.remove(coreEvents, metadata.name)),
    ],
  ])("restarts for a StatefulSet that came and went %s", async (_, laterMs, meanwhile) => {
    const site = orphaned();
    await site.pass();
    site.advance(hour / 2);
    site.declare("a");
    site.sync("a");
    site.removePods("a");
    site.kubernetes.remove(statefulSets, "a");
    meanwhile(site);
    site.advance(laterMs);
    await site.pass();
    expect(site.claims()).toEqual(claimsOf("a b"));

    await site.settle();
    expect(site.claims()).toEqual(claimsOf("b"));
  });

  test("restarts for a StatefulSet that came and went during a pause", async () => {
    const site = orphaned();
    await site.pass();
    site.edit({ paused: true });
    site.declare("a", { replicas: 0 });
    await site.settle();
    site.kubernetes.remove(statefulSets, "a");
    site.edit({ paused: false });
    await site.pass();

    expect(site.claims()).toEqual(claimsOf("a b"));
  });
});

describe("a deleted claim's volume", () => {
  function bound() {
    const site = orphaned();
    for (const [name, policy] of [
      ["data-a-0", "Retain"],
      ["data-a-1", "Delete"],
    ] as const) {
      const { uid } = site.kubernetes.all(claims).find(({ metadata }) => metadata.name === name)!.metadata;
      site.kubernetes.put(claims, { metadata: { name }, spec: { volumeName: `pv-${name}` } });
      const spec = { persistentVolumeReclaimPolicy: policy, claimRef: { uid } };
      site.kubernetes.put(volumes, { metadata: { name: `pv-${name}` }, spec });
    }
    return site;
  }

  test("is left behind if its policy is Retain, and reclaimed only once someone deletes it", async () => {
    const site = bound();
    await site.settle();
    expect(site.concern("retention").figures).toMatchObject({ reclaimedBytes: GiB, leftBehindBytes: GiB });
    expect(site.messages("VolumesLeftBehind")).toEqual([expect.stringContaining("pv-data-a-0")]);

    site.kubernetes.remove(volumes, "pv-data-a-0");
    await site.pass();
    expect(site.concern("retention").figures).toMatchObject({ reclaimedBytes: 2 * GiB, leftBehindBytes: 0 });
    expect(site.findingCodes()).toEqual([]);
  });

  test("does not count as reclaimed if it cannot be read", async () => {
    const site = bound();
    refuse(site, volumes.kind);
    await site.settle();

    expect([site.claims(), site.concern("retention").figures?.reclaimedBytes]).toEqual([claimsOf("b"), 0]);
    expect(site.findingCodes()).toEqual(["VolumesUnknown"]);
  });
});

test("what may be EMQX's only copy is still kept by a StatefulCluster that lost its status", async () => {
  const site = emqxSite({ revisionHistoryLimit: 0 });
  site.rollOut("a");
  await site.pass();
  site.rollOut("b", { alone: true });
  await site.settle();
  forget(site);
  await site.settle();

  expect(site.claims()).toEqual(claimsOf("a b"));
});
