import { Duplex, PassThrough } from "node:stream";
import { ConnectionRefused } from "../../shared/base/errors.ts";
import { claims, pods, services, statefulSets } from "../../shared/kubernetes/resources.ts";
import { type CqlOptions, serveCql } from "../lab/cassandra/stand-in/cql.ts";
import type { NodeRecord, NodeState } from "../lab/cassandra/stand-in/tables.ts";
import { siteModel } from "./site.ts";

export const uuid = (n: number) => `00000000-0000-4000-8000-${String(n).padStart(12, "0")}`;

export function nodeRecord(n: number): NodeRecord {
  return {
    address: `10.0.${n >> 8}.${n & 255}`,
    hostId: uuid(n),
    dataCenter: "dc1",
    rack: "rack1",
    release: "5.0.4",
    schemaVersion: uuid(9000),
    tokens: [String(n)],
    generation: 1,
    heartbeat: 1,
  };
}

/** Both ends of a connection in memory. */
export function socketPair(): [Duplex, Duplex] {
  const [up, down] = [new PassThrough(), new PassThrough()];
  const client = Duplex.from({ readable: down, writable: up });
  const server = Duplex.from({ readable: up, writable: down });
  return [client, server.on("error", () => undefined)];
}

export const seedsAt = (value: string) => [{ name: "CASSANDRA_SEEDS", value }];

interface PoolOptions {
  serviceName?: string;
  env?: object[];
  labels?: Record<string, string>;
}

interface PodOptions {
  state?: "ready" | "unready" | "crashing" | "pending";
  labels?: Record<string, string>;
}

/** The cluster shop/cache, whose pods answer the real driver with the lab's stand-in. */
export function cassandraSite(spec: object = {}, policy: object = {}) {
  const nodes = { selector: { matchLabels: { app: "cassandra" } } };
  const site = siteModel({ mode: "heal", ...policy, cassandra: { nodes, ...spec } });
  const { kubernetes } = site;
  const poolLabels = new Map<string, Record<string, string>>();
  /** What each pod's CQL port says. A pod that is not here refuses connections. */
  const cql = new Map<string, NodeState>();
  const options: Pick<CqlOptions, "login"> = {};
  const sockets: Duplex[] = [];

  kubernetes.dial = (name, port) => {
    const state = cql.get(name);
    if (!state) throw new ConnectionRefused(`port ${port} refuses connections`);
    const [client, server] = socketPair();
    serveCql(server, { ...options, state: () => state });
    sockets.push(client);
    return client;
  };

  /** Creates the pod anew, on the claim that it had, if there is one. */
  function pod(name: string, { state = "ready", labels }: PodOptions = {}) {
    kubernetes.remove(pods, name);
    kubernetes.put(claims, { metadata: { name: `data-${name}` } });
    const container = state === "crashing" ? { waiting: { reason: "CrashLoopBackOff" } } : { running: {} };
    const started = {
      phase: "Running",
      podIP: "10.0.0.1",
      conditions: [{ type: "Ready", status: state === "ready" ? "True" : "False" }],
      containerStatuses: [{ name: "cassandra", state: container }],
    };
    kubernetes.put(pods, {
      metadata: { name, labels: { ...poolLabels.get(name.replace(/-\d+$/, "")), ...labels } },
      spec: {
        containers: [{ name: "cassandra", ports: [{ name: "cql", containerPort: 9042 }] }],
        volumes: [{ name: "data", persistentVolumeClaim: { claimName: `data-${name}` } }],
      },
      status: state === "pending" ? { phase: "Pending" } : started,
    });
  }

  function pool(name: string, replicas: number, more: PoolOptions & PodOptions = {}) {
    const labels = { app: "cassandra", pool: name, ...more.labels };
    poolLabels.set(name, labels);
    kubernetes.put(statefulSets, {
      metadata: { name },
      spec: {
        replicas,
        serviceName: more.serviceName ?? name,
        selector: { matchLabels: labels },
        template: {
          metadata: { labels },
          spec: { containers: [{ name: "cassandra", env: more.env ?? seedsAt("cache-seeds.shop.svc") }] },
        },
        volumeClaimTemplates: [{ metadata: { name: "data" } }],
      },
    });
    for (let ordinal = 0; ordinal < replicas; ordinal += 1) pod(`${name}-${ordinal}`, { state: more.state });
  }

  let hosts = 0;
  /** Makes these pods one ring that agrees. Each has its own copy of the tables, for a test to damage. */
  function ring(...names: string[]) {
    const records = names.map((name) => cql.get(name)?.self ?? nodeRecord((hosts += 1)));
    names.forEach((name, index) => {
      const [self, peers] = [records[index]!, records.toSpliced(index, 1)];
      cql.set(name, structuredClone({ clusterName: "shop", bootstrapped: "COMPLETED", self, peers }));
    });
  }

  /** For this many seconds, gossip passes only among the pods of each side. */
  function gossip(seconds: number, ...sides: string[][]) {
    for (const side of sides) {
      const states = side.map((name) => cql.get(name)!);
      for (const { self } of states) self.heartbeat += seconds;
      for (const state of states)
        state.peers = state.peers.map((peer) => ({
          ...(states.find(({ self }) => self.hostId === peer.hostId)?.self ?? peer),
        }));
    }
  }

  return {
    ...site,
    gossip,
    cql,
    options,
    sockets,
    pod,
    pool,
    ring,
    service: (name: string, serviceSpec: object) =>
      kubernetes.put(services, { metadata: { name }, spec: serviceSpec }),
    serviceNames: () => kubernetes.all(services).map(({ metadata }) => metadata.name),
    seeds: (label = "reknit.dev/seed") =>
      kubernetes
        .all(pods)
        .filter(({ metadata }) => metadata.labels[label] === "true")
        .map(({ metadata }) => metadata.name)
        .toSorted(),
    finding: (code: string) => site.status().findings?.find((finding) => finding.code === code),
    ready: () => site.status().conditions?.find(({ type }) => type === "Ready"),
    /** One pass to act, and one to see the result. */
    async settle() {
      await site.pass();
      return site.pass();
    },
  };
}

/** Pools a (two pods) and b (one), in one ring that Reknit has set up. */
export async function healthyRing(spec: object = {}) {
  const site = cassandraSite(spec);
  site.pool("a", 2);
  site.pool("b", 1);
  site.ring("a-0", "a-1", "b-0");
  await site.settle();
  return site;
}
