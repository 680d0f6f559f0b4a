import * as z from "zod";
import { statusSchema } from "../model/status.ts";
import { specSchema } from "./all.ts";

const ready = '.status.conditions[?(@.type=="Ready")]';

export function statefulClusterCrd(): Record<string, unknown> {
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "statefulclusters.reknit.dev" },
    spec: {
      group: "reknit.dev",
      scope: "Namespaced",
      names: {
        kind: "StatefulCluster",
        plural: "statefulclusters",
        singular: "statefulcluster",
        shortNames: ["stc"],
      },
      versions: [
        {
          name: "v1alpha1",
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: [
            { name: "Mode", type: "string", jsonPath: ".spec.mode" },
            { name: "Ready", type: "string", jsonPath: `${ready}.status` },
            { name: "State", type: "string", jsonPath: `${ready}.reason` },
            { name: "Paused", type: "boolean", jsonPath: ".status.paused" },
            { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
            { name: "Summary", type: "string", jsonPath: `${ready}.message`, priority: 1 },
          ],
          schema: {
            openAPIV3Schema: {
              type: "object",
              description: "One database cluster that Reknit keeps whole.",
              required: ["spec"],
              properties: { spec: structural(specSchema), status: structural(statusSchema) },
            },
          },
        },
      ],
    },
  };
}

/** Kubernetes takes a subset of OpenAPI: every node is typed, and it prunes unknown fields itself. */
function structural(schema: z.ZodType): unknown {
  return z.toJSONSchema(schema, {
    target: "openapi-3.0",
    io: "input",
    override: ({ jsonSchema, zodSchema }) => {
      delete jsonSchema.propertyNames;
      if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
      if (zodSchema instanceof z.ZodUnknown) jsonSchema["x-kubernetes-preserve-unknown-fields"] = true;
    },
  });
}
