import { commonRisk, type RiskEntry } from "../engine-kit/audit/catalogue.ts";
import type { Actions, FindingEntry } from "../engine-kit/catalogue.ts";
import type { Engine } from "../engine-kit/engine.ts";
import { commonFinding } from "../engine-kit/findings.ts";
import { engines } from "../engines/all.ts";
import { finding as retentionFinding } from "../engines/retention/catalogue.ts";
import { finding as servicesFinding } from "../engines/services/catalogue.ts";
import { coreFinding } from "../reconcile/catalogue.ts";

// Gathers every catalogue.ts into one list, from which `npm run findings` writes docs/findings.md. A new finding goes
// in the catalogue of the code that reports it, and not here: see CONTRIBUTING.md.

export interface Section {
  title: string;
  /** Its field in the spec. Left out if the section holds for every engine. */
  engine?: string;
  findings: Record<string, FindingEntry>;
  actions?: Actions;
  risks?: Record<string, RiskEntry>;
}

export const catalogue: Section[] = [
  {
    title: "Any cluster",
    findings: { ...coreFinding.entries, ...commonFinding.entries },
    risks: commonRisk.entries,
  },
  ...Object.entries<Engine>(engines).map(([engine, { title, membership, services, audit }]) => ({
    title,
    engine,
    findings: { ...membership.findings.entries, ...ownServiceFindings(services) },
    actions: membership.actions,
    risks: audit?.risks?.entries,
  })),
  { title: "Services", findings: servicesFinding.entries },
  { title: "Retention", findings: retentionFinding.entries },
];

function ownServiceFindings(services: Engine["services"]): Section["findings"] {
  const entries = Object.entries(services?.findings.entries ?? {});
  return Object.fromEntries(entries.filter(([code]) => !Object.hasOwn(servicesFinding.entries, code)));
}
