import * as z from "zod";
import { storeParts } from "../../../shared/adapters/local/store/secrets.ts";
import type { AdmissionRule } from "../../../shared/engine-kit/engine.ts";
import { engines, specSchema } from "../../../shared/engines/all.ts";
import { statefulClusterCrd } from "../../../shared/engines/crd.ts";
import { permissions } from "../../../shared/engines/permissions.ts";
import {
  leasePermissions,
  namespaceLeasePermissions,
  policyRuleOf,
} from "../../../shared/kubernetes/permissions.ts";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { clusterAlerts } from "./cluster-alerts.ts";
import { grafanaDashboard } from "./grafana-dashboard.ts";
import { valuesSchema } from "./values.ts";

type JsonSchema = z.core.JSONSchema.JSONSchema;

/** What the chart takes from the code, by its path in the chart. */
export function generatedFiles(): Record<string, unknown> {
  const rules = (part: keyof typeof permissions, optional?: string): unknown[] =>
    permissions[part].filter((permission) => permission.optional === optional).map(policyRuleOf);
  return {
    "values.schema.json": z.toJSONSchema(valuesSchema, { target: "draft-7" }),
    "generated/crd.json": statefulClusterCrd(),
    "generated/secret-fields.json": secretFields(specSchema),
    "generated/engine-validations.json": engineValidations(),
    "generated/cluster-alerts.json": clusterAlerts(),
    "generated/grafana-dashboard.json": grafanaDashboard(),
    "generated/store.json": storeParts,
    "generated/rules.json": {
      forwarder: rules("forwarder"),
      watchNodes: rules("forwarder", "readNodes"),
      reconciler: rules("reconciler"),
      readNodes: rules("reconciler", "readNodes"),
      remoteApproval: rules("reconciler", "remoteApproval"),
      namespaceLease: namespaceLeasePermissions.map(policyRuleOf),
      lease: leasePermissions.map(policyRuleOf),
    },
  };
}

/** The engines' own admission rules, by the section of the spec that each checks. */
function engineValidations(): Record<string, unknown[]> {
  const sections = Object.entries(engines).flatMap(([name, { admission = [] }]) =>
    admission.length > 0 ? [[name, admission.map((rule) => validationOf(name, rule))] as const] : [],
  );
  return Object.fromEntries(sections);
}

/** admission-policy.yaml defines the variables. */
function validationOf(
  section: string,
  { needs: { verb, resource }, unless, message }: AdmissionRule,
): unknown {
  const group = resource.apiVersion.replace(/\/?[^/]+$/, "");
  const name = resource === statefulClusters ? ".name(object.metadata.name)" : "";
  const ways = [
    `!variables.${section}Edited`,
    `(${unless.replaceAll(/\bself\b/g, `variables.now.${section}`)})`,
    `authorizer.group('${group}').resource('${resource.plural}').namespace(request.namespace)${name}.check('${verb}').allowed()`,
  ];
  return { expression: ways.join(" || "), message, reason: "Forbidden" };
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
