import { createApp } from "../../../functions/api/app.ts";
import type { ApiDependencies } from "../../../functions/api/dependencies.ts";
import { createToken, type Grant } from "../../../shared/fleet/access/token.ts";
import { Refused } from "../../../shared/fleet/sites/site.ts";
import { fleetRecorder } from "../../../shared/fleet/state/recorder.ts";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { type ClusterEvent, newEvent } from "../../../shared/model/event.ts";
import type { Repair } from "../../../shared/model/plan.ts";
import { asFunction } from "../../lab/aws/roles.ts";
import type { KubernetesModel } from "../../models/kubernetes.ts";
import { openStores } from "../../shared/adapters/stores.ts";
import { broken, repair, scriptedSite } from "../../shared/reconcile/scripted.ts";
import type { backendNames } from "../../shared/runtime/backends.ts";

export const cluster = "/v1/clusters/test/shop/cache";

/** What a pause waits for: a running Reknit reports on the paused spec. */
export function reportOnPause(kubernetes: KubernetesModel) {
  for (const { metadata, spec } of kubernetes.all(statefulClusters))
    if (Object(spec).paused)
      kubernetes.put(statefulClusters, {
        metadata: { name: metadata.name },
        status: { observedGeneration: metadata.generation },
      });
}

/** The API before the site `test`, whose one cluster has had a real pass and has a plan that waits. */
export async function apiRig(
  backend: (typeof backendNames)[number] = "embedded",
  waiting: Repair = repair("mend"),
) {
  const stores = await openStores(backend);
  const site = scriptedSite({ mode: "approve" });
  site.journal.append = (entry) => stores.journal.append(entry);
  const sent: ClusterEvent[] = [];
  const logged: unknown[] = [];
  const note = (...line: unknown[]) => void logged.push(line);
  const letter = { id: "1", function: "pod-deleted" as const, reason: "It failed." };
  const letters = [{ ...letter, event: newEvent("pod-deleted", site.key, {}) }, letter];
  const dependencies: ApiDependencies = {
    ...stores,
    queue: { send: async (events) => (sent.push(...events), reportOnPause(site.kubernetes), []) },
    async openSite(name) {
      if (name !== site.key.site) throw new Refused("Unknown site.");
      return { connect: () => site.kubernetes };
    },
    deadLetters: async () => ({ letters, truncated: false }),
    log: { info: note, warn: note, error: note },
    now: site.now,
  };
  const app = createApp(dependencies);

  async function pass() {
    site.advance(1000);
    const request = { id: "p", key: site.key, concerns: [], triggers: [], deadline: 0, tookMs: 1 };
    await fleetRecorder(stores.fleet, { now: site.now })({ ...request, result: await site.pass() });
    site.advance(1000);
  }
  const grant = (more: Partial<Grant> = {}) =>
    createToken(
      stores.tokens,
      { name: "on-call", role: "admin", sites: "*", lifeMs: 3_600_000, ...more },
      site.now(),
    );
  const admin = await grant();

  async function call(method: string, path: string, options: { token?: string; body?: object } = {}) {
    const { token = admin.token, body } = options;
    const headers = {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(body && { "content-type": "application/json" }),
    };
    const response = await asFunction("api", () =>
      app.request(path, { method, headers, body: body && JSON.stringify(body) }),
    );
    const text = await response.text();
    const isJson = response.headers.get("content-type")?.includes("json");
    return {
      status: response.status,
      headers: response.headers,
      text,
      json: isJson ? JSON.parse(text) : undefined,
    };
  }

  site.plans(broken(waiting));
  await pass();
  return { ...stores, dependencies, app, site, sent, logged, admin, pass, grant, call };
}
