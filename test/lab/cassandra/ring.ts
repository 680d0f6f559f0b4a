import { nodeImage } from "../images/catalog.ts";
import type { Image } from "../images/image.ts";
import { labSource } from "../paths.ts";
import { programConfigMap } from "../sandbox/program.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

/** No Cassandra can be built into the lab, so there a Node.js program stands in for it. */
const cassandraImage: Image = { ...nodeImage, official: "cassandra:5.0" };

// By default Cassandra takes only one address of each seed name, so the name is expanded first.
const startCassandra = `
  until seeds=$(getent ahostsv4 "$CASSANDRA_SEEDS" | cut -d' ' -f1 | sort -u | paste -sd,); [ "$seeds" ]; do sleep 1; done
  CASSANDRA_SEEDS=$seeds exec docker-entrypoint.sh cassandra -f`;

export interface Pool {
  name: string;
  replicas: number;
}

export interface Ring {
  /** Creates or scales a pool: the StatefulSet `ring-<name>`, whose serviceName is its own name. */
  applyPools(...pools: Pool[]): Promise<void>;
  nodetool(pod: string, command: "disablebinary" | "enablebinary"): Promise<void>;
  /** The addresses that a name in the namespace has, as a pod sees them. */
  resolve(pod: string, name: string): Promise<string[]>;
}

export const ringLabels = { app: "cassandra", ring: "ring" };

/** The incident's Service: one virtual address in front of every node. */
export const loadBalancedCql = {
  apiVersion: "v1",
  kind: "Service",
  metadata: { name: "ring-cql" },
  spec: { selector: ringLabels, ports: [{ name: "cql", port: 9042 }] },
};

export async function openRing(lab: Sandbox, standIn: boolean): Promise<Ring> {
  const image = await lab.image(cassandraImage);
  const program = labSource("cassandra/stand-in/main.ts");
  if (standIn) await lab.apply(await programConfigMap("stand-in", program));
  const inNamespace = (name: string): string => `${name}.${lab.namespace}.svc.cluster.local`;

  return {
    applyPools: (...pools) =>
      lab.apply(pools.map((pool) => statefulSet(pool, image, inNamespace("ring-seeds"), standIn))),
    async nodetool(pod, command) {
      await lab.exec(pod, standIn ? `wget -qO- http://127.0.0.1:7000/${command}` : `nodetool ${command}`);
    },
    async resolve(pod, name) {
      const host = inNamespace(name);
      const lookup = standIn ? `nslookup -type=a ${host} | sed '1,/^Name/d'` : `getent ahostsv4 ${host}`;
      const output = await lab.exec(pod, `${lookup} || true`);
      return [...new Set(output.match(/\d+(\.\d+){3}/g))].toSorted();
    },
  };
}

function statefulSet({ name, replicas }: Pool, image: string, seeds: string, standIn: boolean): object {
  const labels = { ...ringLabels, pool: name };
  const container = {
    name: "cassandra",
    image,
    command: standIn ? ["node", "/app/main.mjs"] : ["sh", "-c", startCassandra],
    env: [
      { name: "CASSANDRA_BROADCAST_ADDRESS", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } },
      { name: "CASSANDRA_SEEDS", value: seeds },
      { name: "MAX_HEAP_SIZE", value: "512M" },
      { name: "HEAP_NEWSIZE", value: "128M" },
    ],
    ports: [{ name: "cql", containerPort: 9042 }],
    readinessProbe: { tcpSocket: { port: 9042 }, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 2 },
    volumeMounts: [
      { name: "data", mountPath: "/var/lib/cassandra" },
      { name: "stand-in", mountPath: "/app" },
    ],
  };
  return {
    apiVersion: "apps/v1",
    kind: "StatefulSet",
    metadata: { name: `ring-${name}` },
    spec: {
      replicas,
      serviceName: `ring-${name}`,
      podManagementPolicy: "Parallel",
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          terminationGracePeriodSeconds: standIn ? 1 : 30,
          containers: [container],
          volumes: [{ name: "stand-in", configMap: { name: "stand-in", optional: true } }],
        },
      },
      volumeClaimTemplates: [
        {
          metadata: { name: "data" },
          spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
        },
      ],
    },
  };
}
