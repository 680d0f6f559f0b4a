import * as z from "zod";
import type { Concern } from "../../../shared/engine-kit/concern.ts";
import { loadFor } from "../../../shared/engines/stateful-cluster.ts";
import type { Plan, Repair } from "../../../shared/model/plan.ts";
import { siteModel } from "../../models/site.ts";

const selector = { matchLabels: { app: "cache" } };
export const engineSpec = {
  redisSentinel: { masterName: "mymaster", redis: { selector }, sentinel: { selector } },
};

// The first pass would load the engine from disk, and a test's fake clock would run on meanwhile.
await loadFor(engineSpec);

export const healthy: Plan = { state: "Healthy", summary: "Whole.", ready: true, findings: [], repairs: [] };

export function broken(...repairs: Repair[]): Plan {
  const findings = [{ code: "Torn", severity: "warning" as const, message: "It is torn." }];
  return { state: "Torn", summary: "Torn.", ready: false, findings, repairs };
}

export function command(verb: string, pod = "cache-0") {
  return { verb, target: { kind: "Pod", name: pod }, reason: "It is torn." };
}

export function repair(verb: string, more: Partial<Repair> = {}): Repair {
  return { id: verb, actions: [command(verb)], ...more };
}

/** It pages at once. */
export const needsPerson: Plan = {
  ...broken(repair("clone", { risk: "It may lose data." })),
  findings: [{ code: "Diverged", severity: "critical", message: "It has diverged." }],
};

/** A site whose two concerns do whatever a test assigns to them. */
export function scriptedSite(policy: object = { mode: "heal" }) {
  const ran: string[] = [];
  const scripted = (): Concern => ({
    seen: z.unknown(),
    memory: z.record(z.string(), z.unknown()),
    observe: async () => ({}),
    plan: () => healthy,
    run: async ({ verb }) => void ran.push(verb),
  });
  const [membership, services] = [scripted(), scripted()];
  const engine = { spec: z.unknown(), pods: () => [], membership, services };
  const engines = { redisSentinel: engine };
  const site = siteModel({ ...policy, ...engineSpec }, engines);
  return {
    ...site,
    engines,
    ran,
    membership,
    services,
    plans: (plan: Plan) => void (membership.plan = () => plan),
    pendingPlan: () => site.status().concerns?.[0]?.pendingPlan,
    ready: () => site.status().conditions?.find(({ type }) => type === "Ready"),
  };
}
