import * as z from "zod";
import { labelKeySchema, labelValueSchema } from "./names.ts";

const requirementSchema = z
  .strictObject({
    key: labelKeySchema,
    operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
    values: z.array(labelValueSchema).max(100).optional(),
  })
  .refine(({ operator, values = [] }) => operator.endsWith("In") === values.length > 0, {
    path: ["values"],
    message: "In and NotIn need values; Exists and DoesNotExist take none",
  });
type Requirement = z.infer<typeof requirementSchema>;

const mustSelect = "must not be empty: an empty selector matches everything in the namespace";

export const selectorSchema = z
  .strictObject({
    matchLabels: z.record(labelKeySchema, labelValueSchema).optional(),
    matchExpressions: z.array(requirementSchema).max(50).optional(),
  })
  .refine(
    (selector) =>
      Object.keys(selector.matchLabels ?? {}).length + (selector.matchExpressions?.length ?? 0) > 0,
    mustSelect,
  )
  .meta({
    description: "A Kubernetes label selector, not empty.",
    "x-kubernetes-validations": [
      {
        rule: "(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)",
        message: mustSelect,
      },
    ],
  });
export type Selector = z.infer<typeof selectorSchema>;
export type Labels = Record<string, string>;

/** A pass may try it on every workload of a namespace, so it copies nothing. */
export function matches({ matchLabels, matchExpressions }: Selector, labels: Labels): boolean {
  for (const key in matchLabels) if (labels[key] !== matchLabels[key]) return false;
  return matchExpressions?.every((requirement) => meets(requirement, labels)) ?? true;
}

/** The selector as the API server's `labelSelector` parameter takes it. */
export function formatSelector(selector: Selector): string {
  return requirementsOf(selector).map(formatRequirement).join(",");
}

function requirementsOf({ matchLabels = {}, matchExpressions = [] }: Selector): Requirement[] {
  const equalities = Object.entries(matchLabels).map(([key, value]): Requirement => ({
    key,
    operator: "In",
    values: [value],
  }));
  return [...equalities, ...matchExpressions];
}

function meets({ key, operator, values = [] }: Requirement, labels: Labels): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  const found = value !== undefined && (values.length === 0 || values.includes(value));
  return operator === "In" || operator === "Exists" ? found : !found;
}

function formatRequirement({ key, operator, values = [] }: Requirement): string {
  switch (operator) {
    case "In":
      return values.length === 1 ? `${key}=${values.join()}` : `${key} in (${values.join()})`;
    case "NotIn":
      return `${key} notin (${values.join()})`;
    case "Exists":
      return key;
    case "DoesNotExist":
      return `!${key}`;
  }
}
