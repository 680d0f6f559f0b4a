import { readdirSync, readFileSync } from "node:fs";
import yaml from "js-yaml";
import { describe, expect, test } from "vitest";
import { NotInFiles } from "../../../../shared/base/errors.ts";
import { specSchema } from "../../../../shared/engines/all.ts";
import { commandSchema } from "../../../../shared/engines/oceanbase/commands.ts";
import { oceanbase } from "../../../../shared/engines/oceanbase/engine.ts";
import { pods, statefulSets } from "../../../../shared/kubernetes/resources.ts";
import { oceanbaseModel } from "../../../models/oceanbase.ts";
import { siteModel } from "../../../models/site.ts";
import { blankServers, bootstrapOf, freshPods, isReady, names } from "./clusters.ts";

const examples = new URL("../../../../infra/examples/oceanbase/", import.meta.url);
const servers = { selector: { matchLabels: { app: "ob" } } };
const startOf = (statement: string) => JSON.parse(statement.replace("START ", ""));

test.each(readdirSync(examples))("the example %s is a valid spec", (file) => {
  const objects = yaml.loadAll(readFileSync(new URL(file, examples), "utf8"));
  expect(
    specSchema.parse(objects.find(({ kind }) => kind === "StatefulCluster").spec).oceanbase,
  ).toBeDefined();
});

test("the agent is given the spec's names and parameters, and the container's size", async () => {
  const parameters = [{ name: "log_disk_size", value: "40G" }];
  const resources = { requests: { cpu: "2500m", memory: "1Gi" }, limits: { memory: "64Gi" } };
  const ob = freshPods({ agent: { clusterId: 7, parameters } }, { container: { resources } });
  await ob.pass();
  expect(startOf(ob.received("START")[1]!)).toEqual({
    version: "4.1.0.0",
    clusterName: "cache",
    clusterId: 7,
    zoneName: "zone2",
    rsList: "10.0.0.1:2882:2881;10.0.0.2:2882:2881;10.0.0.3:2882:2881",
    cpuLimit: 2,
    memoryLimit: 64,
    customParameters: parameters,
  });
});

test.each([
  ["12.5Gi", 12],
  ["16.5G", 15],
  ["2e10", 18],
  ["512Mi", 1],
])(
  "a memory limit of %s, as a manifest may write it, gives the agent %i GiB",
  async (memory, memoryLimit) => {
    const ob = freshPods({}, { container: { resources: { limits: { memory } } } });
    await ob.pass();

    expect(startOf(ob.received("START")[0]!)).toMatchObject({ memoryLimit });
  },
);

test("pods with no agent take their zone from ZONE_NAME, and no other variable is kept", async () => {
  const ob = oceanbaseModel({ region: "east" });
  for (const name of names) {
    const env = [
      { name: "ZONE_NAME", value: `zone${name.at(-1)}` },
      { name: "PASSWORD", value: "hunter2" },
    ];
    ob.runPod(name, { agent: false, labels: {}, container: { env } });
  }
  await ob.runPassesFor(120);
  expect(ob.received("")).toEqual([bootstrapOf(1, 2, 3).replaceAll("ZONE", "REGION 'east' ZONE")]);
  expect(isReady(ob)).toBe(true);
  expect(JSON.stringify(ob.entries)).not.toContain("hunter2");
});

test.each([
  ["SVC_IP", "10.96.0.7", "10.96.0.7"],
  ["STANDALONE", "standalone", "127.0.0.1"],
])("a server with %s is known by that address, not by its pod's", async (name, value, ip) => {
  const ob = oceanbaseModel({ serverCount: 1 });
  ob.runPod("ob-1", { agent: false, ip, container: { env: [{ name, value }] } });
  ob.kubernetes.put(pods, { metadata: { name: "ob-1" }, status: { podIP: "10.0.0.9" } });
  await ob.runPassesFor(120);
  expect(ob.received("")).toEqual([`ALTER SYSTEM BOOTSTRAP ZONE 'zone1' SERVER '${ip}:2882'`]);
  expect(isReady(ob)).toBe(true);
});

test("each pod of a lone StatefulSet is a zone, and all of its replicas are waited for", async () => {
  const ob = oceanbaseModel();
  ob.kubernetes.put(statefulSets, {
    metadata: { name: "ob" },
    spec: { replicas: 3, template: { metadata: { labels: { app: "ob" } } } },
  });
  ob.runPod("ob-0", { labels: {} });
  await ob.runPassesFor(60);
  expect(ob.message("PodsMissing")).toContain("podManagementPolicy Parallel");

  for (const name of ["ob-1", "ob-2"]) ob.runPod(name, { labels: {} });
  await ob.runPassesFor(120);
  expect(ob.received("BOOTSTRAP")).toEqual([bootstrapOf(1, 2, 3)]);
});

test("a zone's second server is added after the bootstrap", async () => {
  const ob = freshPods();
  ob.runPod("second-1");
  await ob.runPassesFor(150);
  expect(ob.received("ALTER")).toEqual([
    bootstrapOf(1, 2, 3),
    "ALTER SYSTEM ADD SERVER '10.0.0.4:2882' ZONE 'zone1'",
  ]);
  expect(ob.status().concerns![0]!.members!.map(({ role, health }) => `${role} ${health}`)).toEqual([
    "root service ok",
    "observer ok",
    "observer ok",
    "observer ok",
  ]);
});

test("one approval covers the bootstrap, though its record moves with the clock", async () => {
  const ob = await blankServers();
  ob.edit({ mode: "approve" });
  await ob.runPassesFor(10);
  expect(ob.received("BOOTSTRAP")).toEqual([]);
  ob.edit({ approvedPlan: ob.status().concerns![0]!.pendingPlan!.id });
  await ob.runPassesFor(10);
  expect(ob.received("BOOTSTRAP")).toHaveLength(1);
});

test("from files, the servers' state is unknown and nothing is planned for them", async () => {
  const site = siteModel({ mode: "heal", oceanbase: { servers } }, { oceanbase });
  for (const pod of freshPods().kubernetes.all(pods)) {
    site.kubernetes.put(pods, pod);
    site.kubernetes.setNode(pod.spec.nodeName!, { ready: true });
  }
  site.kubernetes.dial = () => {
    throw new NotInFiles("files cannot be dialled");
  };
  await site.pass({ concerns: ["membership"] });
  expect(
    site
      .status()
      .findings!.filter(({ concern }) => concern === "membership")
      .map(({ code }) => code),
  ).toEqual(["StateUnknown"]);
});

describe.each(["a b", "a;b", "a'b", 'a"b', "$(a)", "`a`", "a\nb", "a,b=c", ""])("the value %j", (value) => {
  test("is refused in a spec", () => {
    const places = [
      { region: value },
      { agent: { clusterName: value } },
      { agent: { parameters: [{ name: value, value: "1" }] } },
      { agent: { parameters: [{ name: "cpu_count", value }] } },
    ];
    expect(
      places.filter((place) => specSchema.safeParse({ oceanbase: { servers, ...place } }).success),
    ).toEqual([]);
  });

  test.each([
    ["ZONE_NAME", "ZoneUnknown", {}],
    ["SVC_IP", "AddressUnusable", undefined],
  ])("as a pod's %s reaches no agent and no server", async (name, code, labels) => {
    const ob = freshPods({}, { labels, container: { env: [{ name, value }] } });
    await ob.runPassesFor(10);
    expect(ob.findingCodes()).toContain(code);
    expect(ob.ledger).toEqual([]);
  });

  test("is refused again as a command runs", () => {
    const commandIn = (zone: string) => ({
      verb: "add-server",
      target: { kind: "Pod", name: "ob-1" },
      reason: "",
      pods: [{ pod: "ob-1", uid: "1", restarts: 0, ip: "10.0.0.1" }],
      through: "ob-2",
      server: { zone, host: "10.0.0.1", port: 2882 },
    });
    expect(["zone1", value].map((zone) => commandSchema.safeParse(commandIn(zone)).success)).toEqual([
      true,
      false,
    ]);
  });
});
