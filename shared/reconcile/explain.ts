import { listNames } from "../base/list-names.ts";
import type { Hold } from "../model/journal.ts";
import { actionsOf, type Finding, pageAfterMs, type Plan } from "../model/plan.ts";
import { breaker, type Policy } from "../model/policy.ts";
import type { Failure } from "../model/status.ts";
import { hasLasted } from "./back-off.ts";
import type { GuardResult } from "./guard.ts";
import { describeAction, withoutMemorySteps } from "./summary.ts";

const actionsNamed = 5;

/** One finding for each cause that held a repair back. The back-off has ActionFailed. */
export function explainHolds({ repairs, findings }: Plan, guarded: GuardResult, policy: Policy): Finding[] {
  const causes = new Map(guarded.holds.map(({ repair, cause }) => [repair, cause]));
  // The fault behind a held repair may still pass by itself, unless the engine says that it cannot.
  const needsPersonNow = findings.some(({ severity }) => severity === "critical");
  const explained = [...new Set(causes.values())].filter((cause) => cause !== "back-off");
  return explained.map((cause) => {
    const held = repairs.filter(({ id }) => causes.get(id) === cause);
    const actions = listNames(
      withoutMemorySteps(actionsOf({ repairs: held })).map(describeAction),
      actionsNamed,
    );
    const finding = explainHold(cause, actions, guarded, policy);
    const canWait = finding.severity === "critical" && !needsPersonNow;
    return canWait ? { ...finding, severity: "warning", criticalAfterMs: pageAfterMs } : finding;
  });
}

export function explainFailures(failures: Failure[] = []): Finding[] {
  return failures.map((failure) => ({
    code: "ActionFailed",
    severity: hasLasted(failure) ? "critical" : "warning",
    message: `Could not ${describeAction(failure)}: ${failure.detail}. Reknit retries, and waits longer each time.`,
    target: failure.target,
  }));
}

export function explainJournalFailure(cause: string, { writable, summary }: Plan): Finding {
  const outage = writable === false ? ` No client can write now. ${summary}` : "";
  return {
    code: "JournalFailed",
    severity: "warning",
    message: `Reknit cannot write its journal: ${cause}. It goes on healing, but a repair that may lose data waits.${outage}`,
    criticalAfterMs: pageAfterMs,
  };
}

function explainHold(
  cause: Exclude<Hold["cause"], "back-off">,
  held: string,
  { record }: GuardResult,
  policy: Policy,
): Finding {
  switch (cause) {
    case "observe":
      return {
        code: "ObserveOnly",
        severity: "info",
        message: `Not acting in observe mode. With spec.mode set to heal, Reknit would: ${held}.`,
      };
    case "paused":
      return {
        code: "Paused",
        severity: "info",
        message: `Not acting while paused. With spec.paused cleared, Reknit would: ${held}.`,
      };
    case "act-after":
      return {
        code: "WaitingToAct",
        severity: "info",
        message: `Letting an operator try first. Once the fault has stood for ${policy.actAfter} (spec.actAfter), Reknit will: ${held}.`,
      };
    case "breaker":
      return {
        code: "RepairKeepsBeingUndone",
        severity: "critical",
        message:
          `Not repeating a repair that was undone ${breaker.repairs} times in ${breaker.windowMs / 60_000} minutes on the same process: ${held}. ` +
          "Something else, such as an operator, may manage it: pause that, or pause Reknit. Reknit tries again as those repairs age out.",
      };
    case "approval":
      return {
        code: "ApprovalNeeded",
        severity: "critical",
        message: [
          `Waiting for approval to: ${held}.`,
          ...(record.pendingPlan?.risks ?? []),
          `To approve, set spec.approvedPlan to "${record.pendingPlan?.id}".`,
        ].join(" "),
      };
  }
}
