import { expect } from "vitest";
import { createLog } from "../../cli/logs.ts";
import { localBackend } from "../../shared/adapters/local/backend.ts";
import { diagnoseCluster } from "../../shared/inspect/diagnose/diagnose-cluster.ts";
import { startRecorder } from "../../shared/inspect/recording/recorder.ts";
import * as resources from "../../shared/kubernetes/resources.ts";
import { newEvent } from "../../shared/model/event.ts";
import { allConcerns } from "../../shared/runtime/lock.ts";
import { loggedPass } from "../../shared/runtime/logged-pass.ts";
import { siteModel } from "../models/site.ts";
import type { Fixture } from "./fixture.ts";
import { quotingServer } from "./quoting-servers.ts";

// Each place has a password of its own, so that a leak names where it came from.
const planted = (place: string) => `hunter2-${place}`;
const password = planted("secret-data");
const base64 = (text: string) => Buffer.from(text).toString("base64");

const labels = { app: "db" };
const group = { selector: { matchLabels: labels }, credentials: { secret: "db", username: "admin" } };

const metadata = (name: string) => ({
  name,
  labels,
  annotations: {
    "kubectl.kubernetes.io/last-applied-configuration": planted("last-applied"),
    "example.com/dsn": planted("annotation"),
  },
  managedFields: [{ fieldsV1: { [`k:{"value":"${planted("managed-fields")}"}`]: {} } }],
});

const handler = (place: string) => ({
  exec: { command: ["login", planted(`${place}-command`)] },
  httpGet: {
    path: planted(`${place}-path`),
    port: 80,
    httpHeaders: [{ name: "A", value: planted(`${place}-header`) }],
  },
});

const container = {
  name: "server",
  image: `user:${planted("image")}@registry/db`,
  command: [planted("command")],
  args: ["--requirepass", planted("args")],
  workingDir: planted("working-dir"),
  env: ["PASSWORD", "CASSANDRA_SEEDS", "MYSQL_ROOT_PASSWORD", "EMQX_NODE__COOKIE", "OB_ROOT_PASSWORD"].map(
    (name) => ({
      name,
      value: planted(`env-${name}`),
    }),
  ),
  livenessProbe: handler("liveness"),
  readinessProbe: handler("readiness"),
  startupProbe: handler("startup"),
  lifecycle: { postStart: handler("post-start"), preStop: handler("pre-stop") },
};

const podSpec = {
  containers: [container],
  initContainers: [container],
  ephemeralContainers: [container],
  volumes: [
    { name: "a", flexVolume: { options: { password: planted("flex-volume") } } },
    { name: "b", csi: { volumeAttributes: { password: planted("csi") } } },
    { name: "c", gitRepo: { repository: planted("git-repo") } },
  ],
};

const ended = (place: string) => ({ terminated: { exitCode: 1, reason: "Error", message: planted(place) } });
// The runtime and the kubelet quote the command line, or the hook and its output.
const waiting = (reason: string) => ({
  waiting: { reason, message: `exec: "db -p${planted(reason)}" failed` },
});

const podStates = [
  { phase: "Running", state: { running: {} } },
  { phase: "Running", state: { running: {} } },
  { phase: "Running", state: { running: {} } },
  { phase: "Failed", state: ended("termination-message") },
  { phase: "Running", state: waiting("RunContainerError") },
  { phase: "Pending", state: waiting("CreateContainerError") },
  { phase: "Running", state: waiting("PostStartHookError") },
];

function plantedSite(engine: string, fixture: Fixture) {
  const retention = { selector: group.selector, revisionHistoryLimit: 0, gracePeriod: "0s" };
  const spec = { mode: "heal", [engine]: fixture.specFor(group), retention };
  const site = siteModel(spec);
  const { kubernetes } = site;
  const template = { metadata: metadata("template"), spec: podSpec };
  const workload = {
    replicas: podStates.length,
    template,
    serviceName: "db",
    volumeClaimTemplates: [{ metadata: metadata("data") }],
  };

  kubernetes.put(resources.statefulClusters, { metadata: metadata("cache") });
  kubernetes.put(resources.statefulSets, { metadata: metadata("db"), spec: workload });
  kubernetes.put(resources.statefulSets, {
    metadata: metadata("db-old"),
    spec: { ...workload, replicas: 0 },
  });
  kubernetes.put(resources.deployments, { metadata: metadata("db"), spec: workload });
  kubernetes.put(resources.claims, { metadata: metadata("data-db-old-0") });
  kubernetes.put(resources.services, {
    metadata: metadata("db"),
    spec: { selector: labels, ports: [{ port: 9042 }] },
  });
  kubernetes.put(resources.nodes, { metadata: metadata("node") });
  kubernetes.put(resources.secrets, {
    metadata: metadata("db"),
    data: { password: base64(password), other: base64(planted("other-key")) },
    stringData: { password: planted("string-data") },
  });
  podStates.forEach(({ phase, state }, index) => {
    const statuses = [{ name: "server", state, lastState: ended("last-termination-message") }];
    const name = `db-${index}`;
    kubernetes.put(resources.pods, {
      metadata: metadata(name),
      spec: { ...podSpec, nodeName: "node", hostname: name, subdomain: "db" },
      status: {
        phase,
        podIP: `10.0.0.${index + 1}`,
        conditions: [{ type: "example.com/gate", status: "False", message: planted("readiness-gate") }],
        containerStatuses: statuses,
        initContainerStatuses: [{ name: "init", state: ended("init-termination-message") }],
        ephemeralContainerStatuses: statuses,
      },
    });
    kubernetes.put(resources.coreEvents, {
      metadata: { name },
      involvedObject: { kind: "Pod", name },
      reason: "Unhealthy",
      message: `Readiness probe failed: ${planted("probe-output")}`,
    });
  });
  return { ...site, spec };
}

/** Passwords are planted wherever a pod or a workload can hold one, and the server quotes the real one. */
export async function expectNoPlantedPassword(
  engine: string,
  fixture: Fixture,
  protocol: Fixture["protocols"][number],
) {
  const site = plantedSite(engine, fixture);
  const { kubernetes, key, now } = site;
  kubernetes.dial = await quotingServer(protocol, `you sent ${password}`);

  const recording: unknown[] = [];
  const keep = (said: unknown) => void recording.push(said);
  const recorder = startRecorder({ kubernetes, now, write: keep, warn: keep });
  await recorder.take(newEvent("cluster-changed", key, {}));
  await recorder.stop();

  const diagnosis = await diagnoseCluster(
    { ...key, uid: "", spec: site.spec, status: {} },
    { kubernetes, now },
  );

  const logged: string[] = [];
  const log = createLog("json", (line) => logged.push(line));
  const sites = { admit: async () => ({ connect: () => kubernetes }) };
  const runtime = { ...localBackend(log, site.journal), log, sites };
  const request = { id: "pass", key, concerns: allConcerns, triggers: [], deadline: Date.now() + 100_000 };
  await loggedPass(request, await sites.admit(), runtime);

  const events = kubernetes
    .all(resources.coreEvents)
    .filter(({ involvedObject }) => involvedObject.kind !== "Pod");
  const outputs = { recording, diagnosis, journal: site.entries, status: site.status(), logged, events };
  const leaks = Object.entries(outputs).flatMap(([output, value]) => {
    const text = JSON.stringify(value);
    const encoded = [password, `admin:${password}`].filter((secret) => text.includes(base64(secret)));
    return [...new Set(text.match(/hunter2[\w-]*/g)), ...encoded].map((leak) => `${output}: ${leak}`);
  });
  expect(leaks).toEqual([]);
  // The pods and the server's words did get there, so the search had something to find.
  for (const stored of [recording, site.entries]) {
    expect(JSON.stringify(stored)).toContain("RunContainerError");
    expect(JSON.stringify(stored)).toContain("you sent [secret]");
  }
  for (const told of [logged, events, site.status().findings]) expect(told?.length).toBeGreaterThan(0);
}
