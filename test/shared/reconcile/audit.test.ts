import { expect, test } from "vitest";
import { diagnosisPage } from "../../../cli/output/diagnosis.ts";
import { statusDetail } from "../../../cli/output/status.ts";
import { KubernetesError } from "../../../shared/base/errors.ts";
import { disruptionBudgets } from "../../../shared/engine-kit/audit/budgets.ts";
import { specSchema } from "../../../shared/engines/all.ts";
import { checkedRow } from "../../../shared/fleet/state/cluster-row.ts";
import { diagnoseSite } from "../../../shared/inspect/diagnose/diagnose-site.ts";
import { hasSomethingToReport } from "../../../shared/inspect/diagnose/diagnosis.ts";
import { lastReportOf, needsAttention } from "../../../shared/inspect/diagnose/last-report.ts";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { heal, state } from "../engines/redis-sentinel/cluster.ts";
import { wellBuilt } from "../engines/redis-sentinel/well-built.ts";
import { audited, because } from "../engines/risks.ts";

const screen = { colour: false };

async function withoutBudget() {
  const site = await wellBuilt();
  site.kubernetes.remove(disruptionBudgets, "redis");
  expect(Object.keys(await audited(site))).toEqual(["NoDisruptionBudget"]);
  const reads: string[] = [];
  site.kubernetes.before = ({ kind }) => {
    if (kind === "PodDisruptionBudget") reads.push(kind);
  };
  const diagnose = async () =>
    (await diagnoseSite({ ...site, secretKeys: async () => [], warn: expect.unreachable }))[0]!;
  return { ...site, reads, diagnose, cluster: () => site.kubernetes.all(statefulClusters)[0]! };
}

test("a risk shows in a diagnosis and in the status, and changes no health, page or exit status", async () => {
  const site = await withoutBudget();
  const [diagnosis, report] = [await site.diagnose(), lastReportOf(site.cluster())];

  expect(diagnosis).toMatchObject({
    state: "Healthy",
    findings: [],
    risks: [{ code: "NoDisruptionBudget" }],
  });
  expect(report.risks).toEqual(diagnosis.risks);
  expect(diagnosisPage(screen, [diagnosis])).toMatch(
    /risk +NoDisruptionBudget\n.*covers the Redis servers.*no fault\.\n1 risk found/s,
  );
  expect(statusDetail(screen, [report], 0)).toMatch(/risk +NoDisruptionBudget/);
  expect([hasSomethingToReport(diagnosis), needsAttention(report)]).toEqual([false, false]);
  expect(site.attention()).toBe("NoPersonNeeded");
  const row = checkedRow(undefined, { key: site.key, cluster: site.cluster(), now: "", staleAt: "" });
  expect([row.health, row.risks]).toEqual(["healthy", [{ code: "NoDisruptionBudget" }]]);
});

test("an accepted risk is no longer listed, until the acceptance is withdrawn", async () => {
  const site = await withoutBudget();

  site.edit({ acceptedRisks: ["NoDisruptionBudget"] });
  expect(await audited(site)).toEqual({});
  expect(await site.diagnose()).toMatchObject({ risks: [], audit: { accepted: ["NoDisruptionBudget"] } });

  site.edit({ acceptedRisks: null });
  expect(await audited(site)).toHaveProperty("NoDisruptionBudget");
  expect(specSchema.safeParse({ acceptedRisks: ["NoBudget"] }).error?.message).toContain(
    "NoDisruptionBudget",
  );
});

test("through a failover the risks stay as they are, and the audit reads nothing", async () => {
  const site = await withoutBudget();
  const { risks, audit } = site.status();

  site.stop("redis-0");
  for (let pass = 0; pass < 4; pass += 1) {
    await site.pass(because("Deleted"));
    site.settle();
    expect(site.status()).toMatchObject({ risks, audit });
  }
  expect([state(site), site.reads]).toEqual(["Degraded", []]);
  expect((await site.diagnose()).risks).toEqual(risks);

  site.start("redis-0", { appendOnly: true });
  await heal(site);
  await audited(site);
  expect([state(site), site.status().risks]).toEqual(["Healthy", risks]);
});

test("one idle resync in seven audits", async () => {
  const site = await withoutBudget();

  for (let minute = 0; minute < 14; minute += 1) {
    site.advance(60_000);
    await site.pass(because("Resync"));
  }

  expect(site.reads).toHaveLength(2);
});

test("a read that fails keeps the risk, and says what was not checked", async () => {
  const site = await withoutBudget();
  site.kubernetes.before = ({ kind }) => {
    if (["PodDisruptionBudget", "Node"].includes(kind)) throw new KubernetesError(403, "forbidden");
  };

  expect(Object.keys(await audited(site))).toEqual(["NoDisruptionBudget"]);
  expect(state(site)).toBe("Healthy");
  expect(diagnosisPage(screen, [await site.diagnose()])).toContain(
    "Not checked, because the pods' Nodes could not be read: OneZone.",
  );
});
