import * as z from "zod";
import { toDotPath } from "zod/v4/core";
import { isCollection } from "../base/json.ts";
import type { Concern } from "../engine-kit/concern.ts";
import type { Engine } from "../engine-kit/engine.ts";
import { policySchema } from "../model/policy.ts";
import { type Engines, loadEngine, registry } from "./registry.ts";
import { retentionSpecSchema } from "./retention/spec.ts";

type EngineSpecs = { [Name in keyof Engines]: z.ZodOptional<Engines[Name]["spec"]> };
type OtherFields = {
  retention: z.ZodOptional<typeof retentionSpecSchema>;
  acceptedRisks: z.ZodOptional<z.ZodArray<z.ZodType<string>>>;
};
type SpecSchema = z.ZodObject<typeof policySchema.shape & EngineSpecs & OtherFields, z.core.$strict>;
export type ClusterSpec = z.infer<SpecSchema>;

/** The schema of a spec that may name one of these engines. */
export function specSchemaOf(engines: Record<string, Engine>, riskCode: z.ZodType<string>): SpecSchema {
  const names = Object.keys(registry);
  const oneEngine = `name at most one engine of ${names.join(", ")}`;
  const engineSpecs = Object.fromEntries(
    Object.entries(engines).map(([name, engine]) => [name, engine.spec.optional()]),
  ) as EngineSpecs;
  return policySchema
    .extend({
      ...engineSpecs,
      retention: retentionSpecSchema.optional(),
      acceptedRisks: z
        .array(riskCode)
        .max(100)
        .describe("The codes of the risks that a person has accepted. Those are no longer listed.")
        .optional(),
    })
    .refine((spec: Record<string, unknown>) => names.filter((name) => spec[name]).length <= 1, oneEngine)
    .meta({
      description: "The database cluster to look after, and how freely Reknit may act.",
      "x-kubernetes-validations": [
        {
          rule: `[${names.map((name) => `has(self.${name})`).join(", ")}].filter(x, x).size() <= 1`,
          message: oneEngine,
        },
      ],
    });
}

/** The code that a cluster's concerns are made from. */
export interface ConcernCode {
  engines: Record<string, Engine>;
  /** Needed only if the spec has `retention`. */
  retentionConcern?: (chosen?: ChosenEngine) => Concern;
}

type LoadedFor = ConcernCode & { schema: SpecSchema };

/** By the fields that a spec has. Making a schema costs more than a pass's other work on the spec. */
const loadedByFields = new Map<string, LoadedFor>();

/**
 * Loads only the code that a spec asks for, and gives the schema to check that spec with. It takes any code as an accepted
 * risk: the API server has checked those against every engine's, and one that is unknown accepts nothing.
 */
export async function loadFor(unchecked: unknown): Promise<LoadedFor> {
  const has = (field: string): boolean => isCollection(unchecked) && field in unchecked;
  const names = Object.keys(registry).filter(has);
  const fields = [...names, has("retention")].join();
  const known = loadedByFields.get(fields);
  if (known) return known;
  const loading = names.map(async (name) => [name, await loadEngine(name)]);
  const engines = Object.fromEntries(await Promise.all(loading)) as Record<string, Engine>;
  const retention = has("retention") ? await import("./retention/concern.ts") : undefined;
  const loaded = {
    engines,
    retentionConcern: retention?.retentionConcern,
    schema: specSchemaOf(engines, z.string()),
  };
  loadedByFields.set(fields, loaded);
  return loaded;
}

export interface ChosenEngine {
  name: string;
  engine: Engine;
  spec: unknown;
}

export function engineOf(spec: ClusterSpec, engines: Record<string, Engine>): ChosenEngine | undefined {
  const fields: Record<string, unknown> = spec;
  return Object.entries(engines)
    .map(([name, engine]) => ({ name, engine, spec: fields[name] }))
    .find((chosen) => chosen.spec !== undefined);
}

/** Each fault of a spec, with its field. */
export function describeSpecError(error: z.ZodError): string {
  return error.issues.map(({ path, message }) => `${toDotPath(["spec", ...path])}: ${message}`).join("; ");
}
