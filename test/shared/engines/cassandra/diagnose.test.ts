import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { diagnoseSite } from "../../../../shared/inspect/diagnose/diagnose-site.ts";
import { readDump } from "../../../../shared/inspect/files/dump.ts";

const cluster = readFileSync(
  new URL("../../../../infra/examples/cassandra/statefulsets.yaml", import.meta.url),
  "utf8",
);

const pool = (name: string) => `
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: ${name}, namespace: shop }
spec:
  serviceName: ${name}
  selector: { matchLabels: { pool: ${name} } }
  template:
    metadata: { labels: { app: cassandra, ring: ring, pool: ${name} } }
    spec: { containers: [{ name: cassandra, env: [{ name: CASSANDRA_SEEDS, value: a-0.a }] }] }
---
apiVersion: v1
kind: Pod
metadata: { name: ${name}-0, namespace: shop, labels: { app: cassandra, ring: ring, pool: ${name} } }
status:
  phase: Running
  podIP: 10.0.0.1
  conditions: [{ type: Ready, status: "True" }]
  containerStatuses: [{ name: cassandra, state: { running: {} } }]
`;

const balanced = `
apiVersion: v1
kind: Service
metadata: { name: cql, namespace: shop }
spec: { clusterIP: 10.96.0.4, selector: { app: cassandra }, ports: [{ port: 9042 }] }
`;

test("a dump of the incident is enough to plan its Services and seeds", async () => {
  const text = [cluster, pool("a"), pool("b"), balanced].join("---\n");
  const dump = await readDump([{ name: "dump.yaml", text }]);
  const [diagnosis] = await diagnoseSite({ ...dump, now: () => 0, warn: () => undefined });

  expect(diagnosis?.actions.map(({ verb, target }) => `${verb} ${target.name}`)).toEqual([
    "patch a-0",
    "patch b-0",
    "create ring-nodes",
    "create ring-seeds",
    "create a",
    "create b",
  ]);
  expect(new Set(diagnosis?.findings.map(({ code }) => code))).toEqual(
    new Set(["NoSeed", "ServiceMissing", "LoadBalancedCql", "FixedSeedList", "StateUnknown"]),
  );
});

test("a namespace with no Service at all, which kubectl's output cannot show, has its Services planned", async () => {
  const dump = await readDump([{ name: "dump.yaml", text: [cluster, pool("a")].join("---\n") }]);
  const [diagnosis] = await diagnoseSite({ ...dump, now: () => 0, warn: () => undefined });

  const created = diagnosis?.actions.filter(({ verb }) => verb === "create");
  expect(created?.map(({ target }) => target.name)).toEqual(["ring-nodes", "ring-seeds", "a"]);
  expect(diagnosis?.findings.find(({ code }) => code === "ServicesUnknown")?.message).toContain(
    "If you left them out",
  );
});
