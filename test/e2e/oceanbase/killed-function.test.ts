import { expect, test } from "vitest";
import { sameJson } from "../../../shared/base/json.ts";
import { silent } from "../../../shared/base/log.ts";
import { httpRequest } from "../../../shared/engine-kit/http.ts";
import { dialSql } from "../../../shared/engine-kit/sql/dial.ts";
import { oceanbaseEngine } from "../../../shared/engines/oceanbase/engine.ts";
import type { Clients } from "../../../shared/engines/oceanbase/observe.ts";
import type { Kubernetes } from "../../../shared/kubernetes/api.ts";
import type { ClusterStatus } from "../../../shared/model/status.ts";
import { runPass } from "../../../shared/reconcile/pass.ts";
import { podName, zones } from "../../lab/oceanbase/manifests.ts";
import { sandboxForTest } from "../harness/sandbox.ts";
import { formThroughFaults, incidentSite, type Site } from "./site.ts";

const recordedButUnsent = ["after record attempt", "before BOOTSTRAP"];

/** Runs real passes. The first to reach a step dies just before it, and the second just after. */
function doomedFunctions(site: Site) {
  const { lab } = site;
  const deaths: string[] = [];
  const statesWhileUnsent: unknown[] = [];
  let skewMs = 0;

  async function pass(mortal: boolean) {
    let death: string | undefined;
    const memory = (await site.status()).memory?.["oceanbase"] ?? {};

    function reach(moment: string) {
      if (mortal && !death && !deaths.includes(moment)) deaths.push((death = moment));
      if (death) throw new Error("killed");
    }

    async function step<Result>(name: string, act: () => Promise<Result>) {
      reach(`before ${name}`);
      const result = await act();
      // Concerns run side by side. A death in another one, while this write is on its way, is also a death just after it.
      if (death) deaths.push(`after ${name}`);
      reach(`after ${name}`);
      return result;
    }

    const kubernetes: Kubernetes = {
      ...lab.kubernetes,
      create: (resource, ...rest) =>
        step(`create ${resource.kind}`, () => lab.kubernetes.create(resource, ...rest)),
      delete: () => step("delete", () => Promise.reject(new Error("nothing may be deleted"))),
      replaceStatus(resource, ref, status: ClusterStatus) {
        const changed = ["formed", "attempt", "started"].find(
          (key) => !sameJson(status.memory?.["oceanbase"]?.[key], memory[key]),
        );
        return step(changed ? `record ${changed}` : "report", () =>
          lab.kubernetes.replaceStatus(resource, ref, status),
        );
      },
    };
    const ways: Clients = {
      http(context, pod, call) {
        const send = () => httpRequest(context, pod, call);
        return call.method === "POST" ? step(`${call.path} ${pod}`, send) : send();
      },
      async dialSql(context, target) {
        const client = await dialSql(context, target);
        return {
          ...client,
          query: (sql, values) =>
            sql.startsWith("SET") ? step("SET", () => client.query(sql, values)) : client.query(sql, values),
          start: (sql, values) =>
            step("BOOTSTRAP", async () => {
              const progress = await client.start(sql, values, 1);
              await lab.until(
                "the statement has arrived",
                async () => (await site.received("BOOTSTRAP")).length > 0,
              );
              return progress;
            }),
        };
      },
    };

    const now = () => Date.now() + skewMs;
    const key = { site: "lab", namespace: lab.namespace, name: "ob-test" };
    const journal = { append: ({ kind }) => step(`journal ${kind}`, async () => undefined) };
    const result = await runPass(
      { id: "pass", key, concerns: ["membership", "services"], triggers: [], deadline: now() + 60_000 },
      { kubernetes, journal, log: silent, now, engines: { oceanbase: oceanbaseEngine(ways) } },
    ).catch((error) => (death ? undefined : Promise.reject(error)));
    return { death, state: result?.reports[0]?.status?.state };
  }

  async function tick() {
    const { death = "" } = await pass(true);
    if (!recordedButUnsent.includes(death)) return;
    // Nothing tells this from a bootstrap that is running, so its timeout must pass first.
    statesWhileUnsent.push((await pass(false)).state);
    skewMs += 20 * 60_000;
  }

  return { tick, deaths, statesWhileUnsent };
}

test("exactly one BOOTSTRAP is sent, through the log's faults and a function killed at each step", async () => {
  const site = await incidentSite(await sandboxForTest("oceanbase-killed"), "heal");
  const functions = doomedFunctions(site);

  await formThroughFaults(site, functions.tick);

  const steps = [
    ...zones.map((zone) => `/api/ob/start ${podName(zone)}`),
    ...zones.map((zone) => `/api/ob/readinessUpdate ${podName(zone)}`),
    "journal plan",
    "report",
    "create Service",
    "SET",
    "record attempt",
    "BOOTSTRAP",
    "record formed",
  ];
  expect(functions.deaths).toEqual(
    expect.arrayContaining(steps.flatMap((step) => [`before ${step}`, `after ${step}`])),
  );
  // A second pass gets as far as this step only if it runs before the agents say that their servers live.
  expect(functions.deaths).toContain("before record started");
  expect(functions.deaths).not.toContain("before delete");
  expect(functions.statesWhileUnsent).toEqual(["BootstrapRunning", "BootstrapRunning"]);
});
