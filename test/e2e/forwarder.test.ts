import { expect, onTestFinished, test } from "vitest";
import { startForwarder } from "../../shared/forwarder/forwarder.ts";
import { kubernetesClient } from "../../shared/kubernetes/client.ts";
import { serverFromKubeconfig } from "../../shared/kubernetes/kubeconfig.ts";
import { pods, statefulClusters } from "../../shared/kubernetes/resources.ts";
import { startControlPlane } from "../lab/control-plane.ts";
import { waiting } from "../lab/until.ts";
import { redisSpec, running } from "../shared/forwarder/objects.ts";
import { recordingLog, recordingQueue } from "../shared/forwarder/recorders.ts";
import { onLab } from "./harness/target.ts";

test.runIf(onLab)("the forwarder misses nothing across a restart of the API server", async () => {
  const plane = await startControlPlane();
  onTestFinished(plane.stop);
  const server = serverFromKubeconfig(plane);
  const kubernetes = kubernetesClient(server);
  const namespace = "default";
  const [queue, log] = [recordingQueue(), recordingLog()];
  const { until, untilValue } = waiting(async () => log.text());
  const sent = (event: string) => untilValue(`${event} is sent`, queue.sent, (all) => all.includes(event));
  const createPod = (name: string, app: string) =>
    kubernetes.create(pods, namespace, {
      metadata: { name, labels: { app } },
      spec: { containers: [{ name: "server", image: "redis" }] },
    });
  const setPodStatus = (name: string, status: object) =>
    plane.kubectl("patch", "pod", name, "--subresource=status", `--patch=${JSON.stringify({ status })}`);

  // The forwarder is held back after the restart, so that what happens next is missed by its watches.
  let reachable = true;
  const authorize = () => (reachable ? server.authorize() : Promise.reject(new Error("cut off")));
  await createPod("redis-0", "redis");
  await createPod("sentinel-a", "sentinel");
  const forwarder = startForwarder({
    server: { ...server, authorize },
    site: "lab",
    queue,
    log,
    resyncMs: 3_600_000,
  });
  onTestFinished(() => forwarder.stop());
  await forwarder.synced;
  await kubernetes.create(statefulClusters, namespace, { metadata: { name: "cache" }, spec: redisSpec() });
  await sent("cluster-changed default/cache Listed");

  await plane.restart(async () => {
    await until("it notices", () => !forwarder.healthy());
    reachable = false;
  });
  queue.events.length = 0;
  const cache = { namespace, name: "cache" };
  const { resourceVersion } = (await kubernetes.get(statefulClusters, cache))!.metadata;
  await kubernetes.replaceStatus(statefulClusters, { ...cache, resourceVersion }, { findings: [] });
  await plane.kubectl("delete", "pod", "redis-0");
  await setPodStatus("sentinel-a", { phase: "Succeeded" });
  reachable = true;

  await sent("sentinel-evicted default/cache Finished sentinel-a");
  await sent("pod-deleted default/cache Deleted redis-0");
  await until("it is healthy again", () => forwarder.healthy());
  await createPod("sentinel-b", "sentinel");
  await setPodStatus("sentinel-b", {
    phase: "Running",
    containerStatuses: [running],
  });
  await sent("cluster-changed default/cache Started sentinel-b");

  // The edit follows the status write on one watch, so that write has been seen by now.
  await kubernetes.patch(statefulClusters, cache, { spec: { mode: "heal" } });
  const events = await sent("cluster-changed default/cache Edited cache");
  expect(events.filter((event) => event.startsWith("cluster-changed"))).toEqual([
    "cluster-changed default/cache Started sentinel-b",
    "cluster-changed default/cache Edited cache",
  ]);
});
