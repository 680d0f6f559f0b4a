import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { redisImage } from "../lab/images/catalog.ts";
import { type LabNodes, startNodes } from "../lab/nodes/nodes.ts";
import { askRedis } from "../lab/redis/ask.ts";
import { openSandbox, type Sandbox } from "./harness/sandbox.ts";
import { onLab } from "./harness/target.ts";

const labels = { app: "store" };

function store(image: string) {
  const redis = {
    name: "redis",
    image,
    command: ["redis-server", "--dir", "/data", "--protected-mode", "no"],
    readinessProbe: { tcpSocket: { port: 6379 }, periodSeconds: 1 },
    volumeMounts: [{ name: "data", mountPath: "/data" }],
  };
  const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  const metadata = { name: "store" };
  return [
    { apiVersion: "v1", kind: "Service", metadata, spec: { selector: labels, ports: [{ port: 6379 }] } },
    {
      apiVersion: "apps/v1",
      kind: "StatefulSet",
      metadata,
      spec: {
        replicas: 2,
        podManagementPolicy: "Parallel",
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { terminationGracePeriodSeconds: 1, containers: [redis] } },
        volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claim }],
      },
    },
  ];
}

describe.runIf(onLab)("extra nodes", () => {
  let lab: Sandbox;
  let nodes: LabNodes;
  const podNamed = async (name: string) => (await lab.pods()).find((pod) => pod.name === name)!;
  const ping = (from: string, host: string) => lab.exec(from, `timeout 2 redis-cli -h ${host} ping`);

  beforeAll(async () => {
    lab = await openSandbox("nodes");
    nodes = await startNodes(lab, { count: 2, zones: ["east", "west"] });
    await lab.apply(nodes.spread(store(await lab.image(redisImage))));
    await lab.readyPods("app=store", 2);
  });
  afterAll(() => nodes.remove().then(lab.remove));

  test("run a pod each, with their addresses, Services, DNS and logs", async () => {
    const pods = await lab.pods();
    expect(new Set(pods.map(({ node }) => node))).toEqual(new Set(nodes.all.map(({ name }) => name)));
    const { metadata } = await lab.core.readNode({ name: nodes.all[1]!.name });
    expect(metadata?.labels).toMatchObject({ "topology.kubernetes.io/zone": "west" });

    expect(await lab.until("the other pod answers", () => ping("store-0", pods[1]!.ip!))).toBe("PONG");
    await lab.until("the Service leads to both pods", async () => {
      const ids = await lab.exec(
        "store-0",
        "for n in $(seq 12); do timeout 2 redis-cli -h store info server; done",
      );
      return new Set(ids.match(/run_id:\w+/g)).size === 2;
    });
    expect(await lab.kubectl("logs", "store-1")).toContain("Ready to accept connections");
  });

  test("one that is cut off is silent and turns NotReady, and its pod runs on", async () => {
    const [node, { ip }] = await Promise.all([nodes.of("store-1"), podNamed("store-1")]);
    await askRedis(lab, "store-1", "SET", "in-memory", "yes");

    await node.cutOff();
    // 143 is the timeout's own signal. A refusal would end the client with 1.
    await expect(ping("store-0", ip!)).rejects.toThrow("exit code 143");
    await node.untilNotReady();
    await node.reconnect();
    await node.untilReady();

    expect(await lab.until("it answers", () => askRedis(lab, "store-1", "GET", "in-memory"))).toBe("yes");
  });

  test("one that is stopped loses its processes and keeps its volumes", async () => {
    const node = await nodes.of("store-0");
    await askRedis(lab, "store-0", "SET", "saved", "yes");
    await askRedis(lab, "store-0", "SAVE");
    await askRedis(lab, "store-0", "SET", "unsaved", "yes");

    await node.stop();
    expect(await podNamed("store-0")).toMatchObject({ phase: "Running", ready: true });
    await node.start();

    expect(await lab.until("it answers", () => askRedis(lab, "store-0", "KEYS", "*"))).toEqual(["saved"]);
  });

  test("a drained node's pod waits for it, because its claim stays there", async () => {
    const node = await nodes.of("store-0");

    await node.drain();
    await lab.until("the new pod is unschedulable", async () => {
      const { status } = await lab.core.readNamespacedPod({ namespace: lab.namespace, name: "store-0" });
      return status?.conditions?.some(({ reason }) => reason === "Unschedulable");
    });
    await node.uncordon();

    await lab.readyPods("app=store", 2);
    expect(await nodes.of("store-0")).toBe(node);
  });
});
