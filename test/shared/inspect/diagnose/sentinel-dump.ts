import { redisStatefulCluster, redisWorkloads } from "../../../lab/redis/manifests.ts";

function pod(name: string, component: string, status: object) {
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      name,
      namespace: "shop",
      uid: `uid-${name}`,
      resourceVersion: "7",
      labels: { app: "cache", component },
    },
    spec: { containers: [{ name: component, env: [{ name: "REDIS_PASSWORD", value: "hunter2" }] }] },
    status,
  };
}

function running(name: string, component: string, host: number) {
  return pod(name, component, {
    phase: "Running",
    podIP: `10.0.0.${host}`,
    conditions: [{ type: "Ready", status: "True" }],
    containerStatuses: [{ name: component, ready: true, state: { running: {} } }],
  });
}

/** Three Redis pods and three sentinels in namespace shop, with nothing that describes them. */
export const healthyPods = [
  ...redisWorkloads("redis:8"),
  ...[0, 1, 2].map((index) => running(`cache-redis-${index}`, "redis", 10 + index)),
  ...[0, 1, 2].map((index) => running(`cache-sentinel-${index}`, "sentinel", 20 + index)),
];

export const described = (policy: object = {}) => redisStatefulCluster(policy);

export const evicted = (message = "The node was low on ephemeral-storage.") =>
  pod("cache-sentinel-old", "sentinel", { phase: "Failed", reason: "Evicted", message });
