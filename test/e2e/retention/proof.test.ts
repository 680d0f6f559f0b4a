import { expect, test } from "vitest";
import { claims, statefulClusters, statefulSets } from "../../../shared/kubernetes/resources.ts";
import { nodeImage } from "../../lab/images/catalog.ts";
import { startReknit } from "../harness/reknit.ts";
import { sandboxForTest } from "../harness/sandbox.ts";

test("of the claims with the selector's label, only one that a revision made and nothing wants is deleted", async () => {
  const lab = await sandboxForTest("proof");
  const { namespace, kubernetes } = lab;
  const image = await lab.image(nodeImage);
  const storage = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Mi" } } };
  const labels = { app: "store" };
  const containers = [{ name: "main", image, command: ["sleep", "3600"] }];
  const set = (name: string, replicas: number, templates = ["data"]) => ({
    apiVersion: "apps/v1",
    kind: "StatefulSet",
    metadata: { name, labels },
    spec: {
      replicas,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { terminationGracePeriodSeconds: 0, containers } },
      volumeClaimTemplates: templates.map((template) => ({ metadata: { name: template }, spec: storage })),
    },
  });
  const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data-export-0" } }];
  const cronJob = {
    apiVersion: "batch/v1",
    kind: "CronJob",
    metadata: { name: "export" },
    spec: {
      schedule: "@yearly",
      jobTemplate: { spec: { template: { spec: { restartPolicy: "Never", containers, volumes } } } },
    },
  };
  const handMade = {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { name: "data-backup-1", labels },
    spec: storage,
  };
  const claimNames = async () =>
    (await kubernetes.list(claims, { namespace })).map(({ metadata }) => metadata.name);
  const setNames = async () =>
    (await kubernetes.list(statefulSets, { namespace })).map(({ metadata }) => metadata.name);

  await lab.apply([
    ...["export", "kept", "leak", "live"].map((name) => set(name, 1)),
    set("metrics", 0, []),
    cronJob,
    handMade,
  ]);
  await lab.readyPods("app=store", 4);
  await lab.kubectl("delete", "statefulset", "export", "leak");
  await lab.kubectl("annotate", "statefulset", "kept", "reknit.dev/keep=true");
  await startReknit(lab, { backend: "embedded" });
  await lab.apply({
    apiVersion: "reknit.dev/v1alpha1",
    kind: "StatefulCluster",
    metadata: { name: "store" },
    spec: {
      mode: "heal",
      retention: {
        selector: { matchLabels: labels },
        revisionHistoryLimit: 0,
        deleteVolumes: true,
        gracePeriod: "0s",
      },
    },
  });
  await lab.untilValue("the leak is gone", claimNames, (names) => !names.includes("data-leak-0"));

  await lab.kubectl("delete", "statefulset", "kept");
  const status = async () => (await kubernetes.get(statefulClusters, { namespace, name: "store" }))?.status;
  const settled = await lab.untilValue("the kept revision's claim is reported as kept", status, (now) =>
    Boolean(now?.concerns?.[0]?.summary.includes("claims of kept (for good)")),
  );
  expect(await claimNames()).toEqual(["data-backup-1", "data-export-0", "data-kept-0", "data-live-0"]);
  expect(await setNames()).toEqual(["live", "metrics"]);
  expect(settled?.findings).toMatchObject([{ code: "OrphanedClaims", target: { name: "data-backup-1" } }]);
});
