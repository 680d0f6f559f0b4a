import { expect, test } from "vitest";
import { NotInFiles } from "../../../../shared/base/errors.ts";
import { servicesConcern } from "../../../../shared/engines/services/concern.ts";
import { governingServices, type WantedService } from "../../../../shared/engines/services/needs.ts";
import { pods, services, statefulSets } from "../../../../shared/kubernetes/resources.ts";
import { actionsOf } from "../../../../shared/model/plan.ts";
import type { Selector } from "../../../../shared/model/selector.ts";
import { apply } from "../../../../shared/reconcile/apply.ts";
import { openAccess } from "../../../../shared/reconcile/context.ts";
import { examine } from "../../../../shared/reconcile/examine.ts";
import { kubernetesModel } from "../../../models/kubernetes.ts";

const ports = [{ name: "sql", port: 3306 }];
const labels = { app: "db", cluster: "one" };
const headless = { clusterIP: "None", publishNotReadyAddresses: true, selector: labels };

function site(selector: Selector = { matchLabels: labels }, clients: Partial<WantedService> = {}) {
  const kubernetes = kubernetesModel();
  const forClients = { name: "db", purpose: "clients connect", headless: false, ports, ...clients };
  const concern = servicesConcern({
    selector: () => selector,
    needs: ({ group }) => ({
      wanted: [{ publishNotReadyAddresses: false, ...forClients }, ...governingServices(group, ports)],
    }),
  });
  const pod = (name: string, own: Record<string, string>, phase = "Running") =>
    kubernetes.put(pods, {
      metadata: { name, labels: own },
      spec: { containers: [{ name: "db", ports: [{ name: "sql", containerPort: 3306 }] }] },
      status: { phase },
    });
  const set = (name: string, serviceName: string, own: Record<string, string> = labels) =>
    kubernetes.put(statefulSets, {
      metadata: { name },
      spec: { serviceName, selector: { matchLabels: own }, template: { metadata: { labels: own } } },
    });
  const service = (name: string, spec: object, metadata = {}) =>
    kubernetes.put(services, { metadata: { name, ...metadata }, spec });

  async function pass() {
    const access = openAccess(kubernetes, { namespace: "shop", name: "one", uid: "u" });
    const bound = { name: "services", concern, spec: {}, memoryKey: "services" } as const;
    const { plan, context, snapshot } = await examine(bound, access, {}, Date.now);
    const applyContext = { concern, context, kubernetes, remember: async () => undefined, now: () => 0 };
    await apply(plan.repairs, { ...applyContext, confirmSpec: async () => undefined, deadline: Infinity });
    return { ...plan, snapshot, codes: plan.findings.map(({ code }) => code) };
  }
  const made = (name: string) => kubernetes.all(services).find(({ metadata }) => metadata.name === name);
  return { kubernetes, pod, set, service, pass, made };
}

test("creates missing Services with no owner, before any pod exists, and then rests", async () => {
  const { set, pass, made, kubernetes } = site();
  set("db", "db-peers", { ...labels, pool: "x" });

  expect((await pass()).codes).toEqual(["ServiceMissing", "ServiceMissing"]);
  expect(made("db")).toMatchObject({ metadata: { ownerReferences: [] }, spec: { selector: labels, ports } });
  expect(made("db")!.spec.clusterIP).toBeUndefined();
  expect(made("db-peers")!.spec).toMatchObject({ ...headless, selector: { ...labels, pool: "x" } });
  expect(await pass()).toMatchObject({ ready: true, findings: [], lookAgainMs: undefined });
  expect(kubernetes.writes).toHaveLength(2);
});

test("makes one Service for StatefulSets that share a serviceName, and it selects both", async () => {
  const { set, pass, made } = site();
  set("x", "peers", { ...labels, pool: "x" });
  set("y", "peers", { ...labels, pool: "y" });

  expect(actionsOf(await pass())).toHaveLength(2);
  expect(made("peers")!.spec.selector).toEqual(labels);
});

test("makes nothing from a selector that matches nothing", async () => {
  expect(await site().pass()).toMatchObject({ state: "NoPods", repairs: [] });
});

test.each([
  ["ServiceNotHeadless", "peers", { ...headless, clusterIP: "10.96.0.9" }],
  ["ServiceHidesUnreadyPods", "peers", { ...headless, publishNotReadyAddresses: false }],
  ["ServiceSelectorWrong", "peers", { ...headless, selector: { app: "other" } }],
  ["ServiceSelectorWrong", "peers", { ...headless, selector: null }],
  ["ServicePortMissing", "db", { selector: labels, ports: [{ port: 3306, targetPort: 80 }] }],
])("reports %s on %s, and does not touch it", async (code, name, spec) => {
  const { set, pod, service, pass, kubernetes } = site();
  set("db", "peers");
  pod("db-0", labels);
  service(name === "db" ? "peers" : "db", { ...headless, ports });
  service(name, spec);

  expect(await pass()).toMatchObject({ codes: [code], state: code, ready: false });
  expect(kubernetes.writes).toEqual([]);
});

test("accepts a port that leads to the pods' port by name", async () => {
  const { pod, service, pass } = site();
  pod("db-0", labels);
  service("db", { selector: labels, ports: [{ port: 1, targetPort: "sql" }] });

  expect((await pass()).codes).toEqual([]);
});

test("reports a Service that also leads clients to another cluster's live pods", async () => {
  const { pod, service, pass } = site();
  pod("db-0", labels);
  pod("backup", { app: "db" }, "Succeeded");
  service("db", { selector: { app: "db" }, ports });
  expect((await pass()).codes).toEqual([]);

  pod("two-0", { app: "db", cluster: "two" });
  expect((await pass()).findings[0]?.message).toContain("selects two-0, which is no member");
});

test("turns a selector's expressions into labels that last", async () => {
  const { pod, pass, made } = site({
    matchExpressions: [{ key: "app", operator: "In", values: ["db", "sql"] }],
  });
  pod("db-0", { app: "db", revision: "7" });
  await pass();

  expect(made("db")!.spec.selector).toEqual({ app: "db" });
});

test("will not make a client Service that takes in excluded pods, but still names the members", async () => {
  const { set, pod, pass, made } = site({
    matchLabels: { app: "db" },
    matchExpressions: [{ key: "canary", operator: "DoesNotExist" }],
  });
  set("db", "peers");
  pod("canary", { ...labels, canary: "true" });

  expect((await pass()).codes).toEqual(["ServiceSelectorImpossible", "ServiceMissing"]);
  expect([made("db"), made("peers")?.metadata.name]).toEqual([undefined, "peers"]);
});

test.each(["db.prod", "1db", "d".repeat(64)])("explains that no Service can be named %s", async (name) => {
  const { pod, pass } = site(undefined, { name });
  pod("db-0", labels);

  expect(await pass()).toMatchObject({ codes: ["ServiceNameInvalid"], repairs: [] });
});

test("waits for a terminating Service to go", async () => {
  const { pod, service, pass } = site();
  pod("db-0", labels);
  service("db", { selector: labels, ports }, { deletionTimestamp: "2026-01-01T00:00:00Z" });

  expect(await pass()).toMatchObject({ codes: ["ServiceTerminating"], repairs: [], lookAgainMs: 2000 });
});

test("keeps other Services and pods out of the snapshot", async () => {
  const { pod, service, pass } = site({ matchExpressions: [{ key: "cluster", operator: "Exists" }] });
  pod("db-0", labels);
  pod("web-0", { app: "web" });
  service("web", { selector: { app: "web" } });

  expect(JSON.stringify((await pass()).snapshot)).not.toContain("web");
});

test.each([
  ["Service", ["ServicesUnknown"]],
  ["Pod", ["ServiceMissing", "ServiceMissing"]],
  ["StatefulSet", ["ServiceMissing"]],
])("on files that hold no %s, says only what the rest shows", async (absent, codes) => {
  const { set, pod, pass, kubernetes } = site();
  set("db", "peers");
  pod("db-0", labels);
  kubernetes.before = ({ verb, kind }) => {
    if (verb === "list" && kind === absent) throw new NotInFiles(kind);
  };

  expect((await pass()).codes).toEqual(codes);
});
