export const podNames = Array.from({ length: 6 }, (_, index) => `cache-${index}`);
const labels = { app: "cache" };

export interface Layout {
  /** More lines of redis.conf. The shell expands them. */
  config?: string[];
  /** Keeps the data and nodes.conf on a claim. Without it they outlive a container, but not its pod. */
  claims?: boolean;
  /** A Secret to mount at /secret. */
  secret?: string;
}

/** Six blank servers. A file /data/wipe has the files that it names removed at the next start. */
export function clusterWorkloads(image: string, { config = [], claims, secret }: Layout = {}): object[] {
  const lines = ["cluster-enabled yes", "protected-mode no", "dir /data", 'save \\"\\"', ...config];
  const script = [
    "cd /data && rm -rf $(cat wipe 2>/dev/null) wipe",
    `printf '%s\\n' ${lines.map((line) => `"${line}"`).join(" ")} > /tmp/redis.conf`,
    // The first process of a container gets no SIGKILL from inside it.
    "redis-server /tmp/redis.conf & trap 'kill $!; wait' TERM; wait",
  ];
  const container = {
    name: "redis",
    image,
    command: ["sh", "-c", script.join("\n")],
    ports: [{ containerPort: 6379 }, { containerPort: 16_379 }],
    volumeMounts: [
      { name: "data", mountPath: "/data" },
      ...(secret ? [{ name: "secret", mountPath: "/secret" }] : []),
    ],
  };
  const volumes = [
    ...(claims ? [] : [{ name: "data", emptyDir: {} }]),
    ...(secret ? [{ name: "secret", secret: { secretName: secret } }] : []),
  ];
  const claim = {
    metadata: { name: "data" },
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
  };
  const spec = {
    replicas: podNames.length,
    serviceName: "cache",
    podManagementPolicy: "Parallel",
    selector: { matchLabels: labels },
    template: {
      metadata: { labels },
      spec: { terminationGracePeriodSeconds: 5, containers: [container], volumes },
    },
    volumeClaimTemplates: claims ? [claim] : [],
  };
  return [{ apiVersion: "apps/v1", kind: "StatefulSet", metadata: { name: "cache" }, spec }];
}

/** `nodes` goes into the pod group. */
export function clusterResource(nodes: object = {}): object {
  return {
    apiVersion: "reknit.dev/v1alpha1",
    kind: "StatefulCluster",
    metadata: { name: "cache" },
    spec: { mode: "heal", redisCluster: { nodes: { selector: { matchLabels: labels }, ...nodes } } },
  };
}
