import * as z from "zod";
import { commonRisk } from "../engine-kit/audit/catalogue.ts";
import type { Engine } from "../engine-kit/engine.ts";
import { type Engines, loadEngine, registry } from "./registry.ts";
import { specSchemaOf } from "./stateful-cluster.ts";

// Importing this file loads every engine. It is for the forwarder, the commands and the generators, and for no function.

const loading = Object.keys(registry).map(async (name) => [name, await loadEngine(name)]);
export const engines = Object.fromEntries(await Promise.all(loading)) as Engines;

const list: Engine[] = Object.values(engines);

export function engineNamed(name: string | undefined): Engine | undefined {
  return new Map<string | undefined, Engine>(Object.entries(engines)).get(name);
}

/** The roles that any engine gives to such members. A role's word has the same meaning in every engine. */
export function rolesOf(kind: "leaders" | "monitors"): string[] {
  return list.flatMap(({ roles }) => roles?.[kind] ?? []);
}

const riskCatalogues = [commonRisk, ...list.map(({ audit }) => audit?.risks)];
const riskCodes = [
  ...new Set(riskCatalogues.flatMap((risks) => Object.keys(risks?.entries ?? {}))),
].toSorted();

/** The whole of a StatefulCluster's spec, from which the CRD is made. */
export const specSchema = specSchemaOf(engines, z.enum(riskCodes));
