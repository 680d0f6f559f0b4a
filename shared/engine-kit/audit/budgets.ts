import * as z from "zod";
import { listNames } from "../../base/list-names.ts";
import { metadataSchema } from "../../kubernetes/objects.ts";
import type { Resource } from "../../kubernetes/resources.ts";
import { type Labels, matches, selectorSchema } from "../../model/selector.ts";
import { desiredCount } from "../group.ts";
import { commonRisk, type Verdict } from "./catalogue.ts";
import type { AuditedGroup } from "./contract.ts";
import { livePods, spareCount } from "./placement.ts";

const amountSchema = z.union([z.int(), z.string()]).nullish();

const budgetSchema = z.object({
  metadata: metadataSchema,
  spec: z
    .object({
      /** An empty one selects every pod of the namespace, and a missing one selects none. */
      selector: z.object(selectorSchema.shape).nullish(),
      minAvailable: amountSchema,
      maxUnavailable: amountSchema,
    })
    .prefault({}),
  status: z.object({ expectedPods: z.int().default(0) }).prefault({}),
});
export type Budget = z.infer<typeof budgetSchema>;

export const disruptionBudgets: Resource<Budget> = {
  apiVersion: "policy/v1",
  kind: "PodDisruptionBudget",
  plural: "poddisruptionbudgets",
  schema: budgetSchema,
};

export function budgetRisks(groups: AuditedGroup[], budgets: Budget[] | undefined): Verdict[] {
  const codes = ["NoDisruptionBudget", "BudgetTooLoose", "BudgetBlocksDrains"] as const;
  if (!budgets) return commonRisk.unchecked("PodDisruptionBudgets could not be read", ...codes);
  if (groups.some((audited) => livePods(audited).length < desiredCount(audited.group)))
    return commonRisk.unchecked("a member is missing", ...codes);
  // Two groups may be the same pods.
  const pods = new Map(groups.flatMap(livePods).map(({ metadata }) => [metadata.name, metadata.labels]));
  return groups.flatMap((audited) => risksOfGroup(audited, budgets, [...pods.values()]));
}

function risksOfGroup(audited: AuditedGroup, budgets: Budget[], allPods: Labels[]): Verdict[] {
  const spare = spareCount(audited);
  const covers = livePods(audited).map(({ metadata }) =>
    budgets.filter((each) => selects(each, metadata.labels)),
  );
  const doubled = covers.find((some) => some.length > 1);
  if (doubled) {
    const names = listNames(doubled.map(({ metadata }) => metadata.name));
    const evidence = `PodDisruptionBudgets ${names} select the same pod, and Kubernetes evicts no such pod.`;
    return [commonRisk("BudgetBlocksDrains", evidence)];
  }
  const verdicts = [...new Set(covers.flat())].flatMap((budget) => {
    const selected = allPods.filter((labels) => selects(budget, labels)).length;
    const allowed = evictionsAllowed(budget, Math.max(selected, budget.status.expectedPods));
    const title = `PodDisruptionBudget ${budget.metadata.name}`;
    if (allowed < 1) return commonRisk("BudgetBlocksDrains", `${title} allows no eviction.`);
    const evidence = `${title} lets more of the ${audited.title} go than the ${spare} that can be spared.`;
    return spare > 0 && allowed > spare ? commonRisk("BudgetTooLoose", evidence) : [];
  });
  // With nothing to spare, a budget could only block drains.
  if (spare < 1 || covers.every((some) => some.length > 0)) return verdicts;
  return [
    ...verdicts,
    commonRisk("NoDisruptionBudget", `No PodDisruptionBudget covers the ${audited.title}.`),
  ];
}

export function selects({ spec: { selector } }: Budget, labels: Labels): boolean {
  return selector ? matches(selector, labels) : false;
}

/** While all of its pods are Ready. Kubernetes rounds a percentage up, in either field. */
function evictionsAllowed({ spec }: Budget, pods: number): number {
  const count = (amount: number | string): number =>
    typeof amount === "number" ? amount : Math.ceil((Number.parseInt(amount) * pods) / 100);
  return count(spec.maxUnavailable ?? pods - count(spec.minAvailable ?? pods));
}
