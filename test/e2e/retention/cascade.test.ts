import { expect, test } from "vitest";
import { claims, statefulClusters, statefulSets } from "../../../shared/kubernetes/resources.ts";
import { nodeImage } from "../../lab/images/catalog.ts";
import { startReknit } from "../harness/reknit.ts";
import { sandboxForTest } from "../harness/sandbox.ts";

test("the garbage collector takes no claim along, even with whenDeleted: Delete", async () => {
  const lab = await sandboxForTest("cascade");
  const { namespace, kubernetes } = lab;
  const image = await lab.image(nodeImage);
  const revision = (name: string) => `
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: { name: ${name}, labels: { app: store } }
    spec:
      serviceName: store
      selector: { matchLabels: { app: store, revision: ${name} } }
      persistentVolumeClaimRetentionPolicy: { whenDeleted: Delete }
      template:
        metadata: { labels: { app: store, revision: ${name} } }
        spec:
          terminationGracePeriodSeconds: 1
          containers: [{ name: main, image: "${image}", command: [sleep, "3600"] }]
      volumeClaimTemplates:
        - metadata: { name: data }
          spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
  `;
  const oldClaim = async () => (await kubernetes.get(claims, { namespace, name: "data-blue-0" }))?.metadata;
  await lab.apply([revision("blue"), revision("green")].join("\n---\n"));
  await lab.readyPods("app=store", 2);
  await lab.until("blue owns its claim", async () => (await oldClaim())?.ownerReferences[0]?.name === "blue");

  await startReknit(lab, { backend: "embedded" });
  await lab.apply({
    apiVersion: "reknit.dev/v1alpha1",
    kind: "StatefulCluster",
    metadata: { name: "store" },
    spec: {
      mode: "heal",
      retention: { selector: { matchLabels: { app: "store" } }, revisionHistoryLimit: 0, gracePeriod: "0s" },
    },
  });
  await kubernetes.patch(statefulSets, { namespace, name: "blue" }, { spec: { replicas: 0 } });
  await lab.until(
    "blue is gone",
    async () => !(await kubernetes.get(statefulSets, { namespace, name: "blue" })),
  );

  const leak = await lab.until("its claim is reported", async () => {
    const cluster = await kubernetes.get(statefulClusters, { namespace, name: "store" });
    return cluster?.status.findings?.find(({ code }) => code === "OrphanedClaims");
  });
  expect(leak.message).toMatch(/1 GiB .*data-blue-0/);
  expect((await oldClaim())?.ownerReferences).toEqual([]);
  expect((await oldClaim())?.deletionTimestamp).toBeUndefined();
});
