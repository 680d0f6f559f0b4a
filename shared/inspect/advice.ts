import { explainRisk } from "../engine-kit/audit/catalogue.ts";
import type { Engine } from "../engine-kit/engine.ts";
import { commonFinding } from "../engine-kit/findings.ts";
import { finding as retentionFinding } from "../engines/retention/catalogue.ts";
import { finding as servicesFinding } from "../engines/services/catalogue.ts";
import type { Finding } from "../model/plan.ts";
import type { ClusterRisk } from "../model/risk.ts";
import { coreFinding } from "../reconcile/catalogue.ts";

// Finds the catalogues' words for what was stored by its code.

/** Gives back their words, though not their evidence, to risks that were stored by code. */
export function risksInWords(
  stored: { chart?: string; risks?: Omit<ClusterRisk, "message">[] },
  engine: Engine | undefined,
): ClusterRisk[] {
  const audit = engine?.audit;
  const chart = audit?.charts?.find(({ name }) => name === stored.chart);
  return (stored.risks ?? []).map((risk) => ({
    ...risk,
    message: explainRisk(risk, audit?.risks?.entries, chart),
  }));
}

/** The share of its words that a message must hold for advice to count as said already. */
const mostlySaid = 0.6;

/** What a person should do about a fault, unless its own message already says so. */
export function adviceFor({ code, severity, message }: Finding, engine?: Engine): string | undefined {
  if (severity === "info") return undefined;
  // Two engines may use one code, each with its own meaning.
  const own = [engine?.membership.findings, engine?.services?.findings];
  const catalogues = [...own, commonFinding, coreFinding, servicesFinding, retentionFinding];
  const found = catalogues.find((each) => each && Object.hasOwn(each.entries, code));
  const advice = found?.entries[code]?.advice ?? "";
  const said = new Set(wordsOf(message));
  const words = wordsOf(advice);
  return words.filter((word) => said.has(word)).length < mostlySaid * words.length ? advice : undefined;
}

/** Short words, such as "the", are in every sentence. */
function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/\w{4,}/g) ?? [];
}
