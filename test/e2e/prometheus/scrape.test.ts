import { Registry } from "prom-client";
import { expect, onTestFinished, test } from "vitest";
import { scrapeOf } from "../../../cli/run/scrape.ts";
import { startReknit } from "../../../cli/run/start.ts";
import { memoryFleet } from "../../../shared/adapters/local/fleet.ts";
import { recentJournal } from "../../../shared/adapters/local/recent-journal.ts";
import { silent } from "../../../shared/base/log.ts";
import { fleetRecorder } from "../../../shared/fleet/state/recorder.ts";
import { recordUnreachable } from "../../../shared/fleet/state/unreachable.ts";
import { serveHealth } from "../../../shared/forwarder/health.ts";
import { serverFromKubeconfig } from "../../../shared/kubernetes/kubeconfig.ts";
import type { Plan } from "../../../shared/model/plan.ts";
import { saved } from "../../cli/reknit.ts";
import { promtool, startPrometheus } from "../../lab/prometheus.ts";
import { waiting } from "../../lab/until.ts";
import { refuse, startApiServer } from "../../shared/forwarder/api-server.ts";
import { cluster } from "../../shared/forwarder/objects.ts";
import { broken, healthy, needsPerson, scriptedSite } from "../../shared/reconcile/scripted.ts";
import { folderForTest } from "../../shared/runtime/backends.ts";
import { job, monitoringIn } from "./chart.ts";

const { until, untilValue } = waiting(async () => "");
/** A scrape that takes over a second fails, and its target's series are gone until the next. */
const eventually = (expectation: () => Promise<void>) =>
  until("the dashboard is right", () => expectation().then(() => true));
const serving = { ...healthy, writable: true };
const awkward = 'a"b\\n\n} 1 # é';

/** The metrics server of a holder whose clusters have had real passes, with these plans. */
async function holder(clusters: Record<string, Plan[]>) {
  const fleet = memoryFleet();
  const record = fleetRecorder(fleet, { resyncMs: 3_600_000 });
  for (const [name, plans] of Object.entries(clusters)) {
    const site = scriptedSite();
    site.advance(Date.now() - site.now());
    for (const plan of plans) {
      site.plans(plan);
      const request = { id: "p", key: { ...site.key, name }, concerns: [], triggers: [], deadline: 0 };
      await record({ ...request, tookMs: 0, result: await site.pass() });
      site.advance(3000);
    }
  }
  const history = recentJournal({ append: async () => {} });
  const metrics = scrapeOf({ registry: new Registry(), fleet, history, answersFor: () => true });
  const server = await serveHealth({ host: "127.0.0.1", port: 0, healthy: () => true, metrics });
  onTestFinished(() => server.close());
  return { fleet, target: `127.0.0.1:${server.port}` };
}

/** All of `reknit run`, at a site that lets it watch a cluster but refuses it the Lease. */
async function runWithoutLease() {
  const api = await startApiServer(cluster("ledger", {}, { namespace: "shop" }));
  api.intercept = (_call, response) => response.req.url?.includes("/leases") && refuse(response, 403);
  let port: unknown;
  const running = await startReknit({
    targets: [
      {
        site: "rome",
        server: serverFromKubeconfig({ kubeconfig: await saved("kubeconfig", api.kubeconfig) }),
      },
    ],
    namespace: ["shop"],
    resync: 1000,
    metricsListen: { host: "127.0.0.1", port: 0 },
    log: { ...silent, info: (_message, fields) => void (port ??= fields?.["port"]) },
  });
  onTestFinished(async () => {
    await running.stop();
    api.close();
  });
  return `127.0.0.1:${Number(port)}`;
}

test("a real Prometheus scrapes each cluster once, fires the chart's rules and answers the whole dashboard", async () => {
  const folder = await folderForTest();
  const { ruleFile, dashboard } = await monitoringIn(folder);
  const former = await holder({ cache: [serving] });
  await recordUnreachable(former.fleet, "test", "It is cut off.", Date.now());
  const current = await holder({
    cache: [broken(), serving],
    orders: [{ ...needsPerson, writable: false }],
    queue: [{ ...broken(), findings: [{ code: awkward, severity: "warning", message: "It is odd." }] }],
  });
  const targets = [former.target, current.target, await runWithoutLease()];
  const prometheus = await startPrometheus(folder, {
    global: { scrape_interval: "1s", evaluation_interval: "1s" },
    rule_files: [ruleFile],
    scrape_configs: [
      { job_name: job, honor_labels: true, static_configs: [{ targets, labels: { namespace: "ops" } }] },
    ],
  });
  onTestFinished(() => prometheus.stop());

  const ask = (expr: string) =>
    prometheus.query(expr.replaceAll(/\$(site|namespace)/g, ".*").replaceAll("$__rate_interval", "1m"));
  const panels: { title: string; targets?: { expr: string }[] }[] = dashboard.panels;
  const panel = (title: string) => ask(panels.find((each) => each.title === title)!.targets![0]!.expr);
  async function untilCounts(expected: number[]) {
    const titles = ["Critical", "Degraded", "Unknown", "Healthy", "Taking no writes", "Waiting approvals"];
    const counts = async () => (await Promise.all(titles.map(panel))).map(([sample]) => sample?.value).join();
    await untilValue(`the counts are ${expected.join()}`, counts, (seen) => seen === expected.join());
  }

  await until(
    "both holders tell of cache",
    async () => (await ask('reknit_cluster_info{statefulcluster="cache"}'))[1],
  );
  await untilCounts([1, 1, 1, 1, 1, 1]);
  for (const { expr } of panels.flatMap((each) => each.targets ?? []))
    await until(`${expr} has data`, async () => (await ask(expr)).length);
  for (const { query } of dashboard.templating.list.slice(1)) {
    const [, selector = "", label = ""] = /^label_values\((.+), (\w+)\)$/.exec(query)!;
    await eventually(async () => expect((await ask(selector))[0]?.labels).toHaveProperty(label));
  }
  await eventually(async () => {
    const ranks = (await panel("Clusters")).map(({ labels, value }) => [labels["statefulcluster"], value]);
    expect(Object.fromEntries(ranks)).toEqual({ orders: 0, queue: 1, ledger: 2, cache: 3 });
    expect((await panel("Findings")).map(({ labels }) => labels["code"])).toContain(awkward);
  });
  const paging = 'ALERTS{alertname="ReknitNeedsAttention", alertstate="firing"}';
  expect(await until("it pages", async () => (await ask(paging))[0])).toMatchObject({
    labels: { site: "test", namespace: "shop", statefulcluster: "orders", severity: "critical" },
  });

  for (const target of targets) {
    const lines = (await (await fetch(`http://${target}/metrics`)).text()).split("\n");
    // prom-client names three of its own gauges as if they were counters.
    const linted = lines.filter((line) => !/nodejs_active_\w+_total/.test(line));
    expect(await promtool(["check", "metrics"], linted.join("\n"))).toBe("");
  }

  await current.fleet.removeCluster({ site: "test", namespace: "shop", name: "orders" });
  await untilCounts([0, 1, 1, 1, 0, 0]);
  await recordUnreachable(current.fleet, "test", "It is cut off.", Date.now());
  await until("no cluster is healthy", async () => (await panel("Healthy"))[0]?.value === 0);
  expect(await panel("Taking no writes")).toEqual([]);
});
