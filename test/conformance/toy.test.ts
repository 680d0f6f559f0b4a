import { afterAll, describe, expect, test, vi } from "vitest";
import { wideTopology } from "../../functions/api/pages/parts/topology.ts";
import { generatedFiles } from "../../infra/chart/generate/files.ts";
import { groupBy } from "../../shared/base/group-by.ts";
import { permissions } from "../../shared/engines/permissions.ts";
import { Classifier } from "../../shared/forwarder/classifier/classifier.ts";
import { discover } from "../../shared/inspect/discover/discover.ts";
import { replayer } from "../../shared/inspect/replay/replayer.ts";
import { parseSetting } from "../../shared/inspect/replay/settings.ts";
import { pods, statefulClusters } from "../../shared/kubernetes/resources.ts";
import { conformance } from "./suite.ts";
import { toy } from "./toy/engine.ts";
import { fixture, toyCluster } from "./toy/fixture.ts";

// This stands for the line in registry.ts, and is all that Reknit is told of the toy engine. It runs before the imports,
// since the spec's schema is made as they load. The resets keep the toy from other test files that share this process.
await vi.hoisted(async () => {
  vi.resetModules();
  const { registry } = await import("../../shared/engines/registry.ts");
  Object.assign(registry, { toy: async () => (await import("./toy/engine.ts")).toy });
});
afterAll(() => void vi.resetModules());

describe("conformance", () => conformance("toy", fixture));

test("the CRD has its fields, and takes it as one of the engines", () => {
  const { spec } = Object(generatedFiles()["generated/crd.json"]).spec.versions[0].schema.openAPIV3Schema
    .properties;

  expect(spec.properties.toy.properties).toMatchObject({
    servers: { required: ["selector"] },
    reckless: { default: false },
  });
  expect(spec["x-kubernetes-validations"][0].rule).toContain("has(self.toy)");
});

test("the chart grants its permission, and checks its Secrets and its own rule", () => {
  expect(permissions.reconciler.map(({ why }) => why)).toContain("Toy: to learn which captain is preferred.");
  expect(generatedFiles()).toMatchObject({
    "generated/rules.json": {
      reconciler: expect.arrayContaining([{ apiGroups: [""], resources: ["configmaps"], verbs: ["get"] }]),
    },
    "generated/secret-fields.json": { toy: ["toy.servers.tls.secret", "toy.servers.credentials.secret"] },
    "generated/engine-validations.json": {
      toy: [
        {
          expression:
            "!variables.toyEdited || (!variables.now.toy.reckless) || authorizer.group('reknit.dev').resource('statefulclusters')" +
            ".namespace(request.namespace).name(object.metadata.name).check('approve').allowed()",
        },
      ],
    },
  });
});

test("the deletion of one of its pods is an event", async () => {
  const { kubernetes } = (await toyCluster()).site;
  const classifier = new Classifier();
  classifier.classify({
    type: "ADDED",
    object: { ...kubernetes.all(statefulClusters)[0], kind: "StatefulCluster" },
  });
  const hints: unknown[] = [];
  kubernetes.watch = (event) => hints.push(...classifier.classify(event));

  kubernetes.remove(pods, "toy-2");

  expect(hints).toMatchObject([{ to: "pod-deleted", name: "cache", data: { object: { name: "toy-2" } } }]);
});

test("discovery finds it", async () => {
  const { clusters } = await discover((await toyCluster()).site);

  expect(clusters).toMatchObject([
    { name: "toy", spec: { toy: { servers: { selector: { matchLabels: { app: "toy" } } } } } },
  ]);
});

test("the picture sets its captain apart from the crew", async () => {
  const { site } = await toyCluster();
  const { boxes } = wideTopology(site.status().concerns![0]!.members!, toy.roles!);
  const columns = groupBy(boxes, ({ x }) => String(x)).values();

  expect([...columns].map((column) => column.map(({ member }) => member.name))).toEqual([
    ["toy-1"],
    ["toy-0", "toy-2"],
  ]);
});

test("replay plans its incident again, and shows what another setting would have done", async () => {
  const { site, servers } = await toyCluster();
  servers.delete("toy-1");
  await site.pass();
  const entry = site.entries.findLast((each) => each.kind === "plan")!;
  const place = { file: "journal" };

  expect(replayer().replay(entry, place)).toEqual([]);
  const reckless = replayer({ settings: [parseSetting("toy.reckless=true")] }).replay(entry, place);
  expect(JSON.stringify(reckless)).toContain("toy-0");
});
