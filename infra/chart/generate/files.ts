import * as z from "zod";
import { statefulClusterCrd } from "../../../shared/engines/crd.ts";
import { specSchema } from "../../../shared/engines/stateful-cluster.ts";
import {
  leasePermissions,
  namespaceLeasePermissions,
  permissions,
  policyRuleOf,
} from "../../../shared/kubernetes/permissions.ts";
import { valuesSchema } from "./values.ts";

type JsonSchema = z.core.JSONSchema.JSONSchema;

/** What the chart takes from the code, by its path in the chart. */
export function generatedFiles(): Record<string, unknown> {
  const reconciler = (optional?: string): unknown[] =>
    permissions.reconciler.filter((permission) => permission.optional === optional).map(policyRuleOf);
  return {
    "values.schema.json": z.toJSONSchema(valuesSchema, { target: "draft-7" }),
    "generated/crd.json": statefulClusterCrd(),
    "generated/secret-fields.json": secretFields(specSchema),
    "generated/rules.json": {
      forwarder: permissions.forwarder.map(policyRuleOf),
      reconciler: reconciler(),
      readNodes: reconciler("readNodes"),
      remoteApproval: reconciler("remoteApproval"),
      namespaceLease: namespaceLeasePermissions.map(policyRuleOf),
      lease: leasePermissions.map(policyRuleOf),
    },
  };
}

/** The path of each field that names a Secret, by the section of the spec that it is in. */
export function secretFields(spec: z.ZodType): Record<string, string[]> {
  const { properties = {} } = z.toJSONSchema(spec, { io: "input" });
  const sections = Object.entries(properties).map(([name, node]) => [name, pathsIn(node, name)] as const);
  return Object.fromEntries(sections.filter(([, paths]) => paths.length > 0));
}

function pathsIn(node: JsonSchema | boolean, path: string): string[] {
  if (typeof node === "boolean") return [];
  if (node.type === "string") return /secret[^.]*$/i.test(path) ? [path] : [];
  const { properties = {}, items, additionalProperties, anyOf, oneOf } = node;
  const indirect = [items, additionalProperties, anyOf, oneOf].flat().filter((inner) => inner !== undefined);
  if (indirect.some((inner) => pathsIn(inner, path).length > 0))
    throw new Error(
      `${path} names Secrets in a list, map or union, which the admission policy cannot check.`,
    );
  return Object.entries(properties).flatMap(([name, inner]) => pathsIn(inner, `${path}.${name}`));
}
