import { type Action, type Finding, pageAfterMs } from "../model/plan.ts";

// Each engine lists its findings and actions once, in its catalogue.ts. A plan can report only what is listed, and the
// reference page, the CLI, the dashboard and the alerts all take their words from there. This file holds only the
// builders. CONTRIBUTING.md shows how to add a finding.

export interface FindingEntry extends Pick<Finding, "severity" | "criticalAfterMs"> {
  /** What is wrong, in a sentence that holds for every cluster. A finding's own message adds the evidence. */
  meaning: string;
  /** What a person should do. */
  advice: string;
}

export function info(meaning: string, advice: string): FindingEntry {
  return { severity: "info", meaning, advice };
}

export function warning(meaning: string, advice: string): FindingEntry {
  return { severity: "warning", meaning, advice };
}

/** For a fault that may pass with no person's help. It is a warning until it has lasted, and then it pages. */
export function criticalIfItLasts(
  meaning: string,
  advice: string,
  afterMs: number = pageAfterMs,
): FindingEntry {
  return { ...warning(meaning, advice), criticalAfterMs: afterMs };
}

/** For a fault that only a person can end. It pages at once. */
export function critical(meaning: string, advice: string): FindingEntry {
  return { severity: "critical", meaning, advice };
}

export interface Findings<Code extends string = never> {
  /** `details` names the target. It may also change the severity, if the entry's meaning says when. */
  (code: Code, message: string, details?: Partial<Omit<Finding, "code" | "message">>): Finding;
  entries: Record<string, FindingEntry>;
}

/** Gives the function that makes these findings: `finding("NoMaster", "There is no master.")`. */
export function defineFindings<Code extends string>(entries: Record<Code, FindingEntry>): Findings<Code> {
  function finding(...[code, message, details]: Parameters<Findings<Code>>): Finding {
    const { severity, criticalAfterMs } = entries[code];
    return { code, severity, message, ...(criticalAfterMs && { criticalAfterMs }), ...details };
  }
  return Object.assign(finding, { entries });
}

export interface ActionEntry<Command = Action> {
  /** What Reknit sends, and what that does. */
  meaning: string;
  /** Completes "Reknit would …", as in "promote cache-1 to master". */
  summary(command: Command): string;
}

/** An entry for each of an engine's own verbs. */
export type Actions<Command extends Action = Action> = {
  [Verb in Command["verb"]]: ActionEntry<Command & { verb: Verb }>;
};
