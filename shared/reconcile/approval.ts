import { digest } from "../base/digest.ts";
import { sameJson } from "../base/json.ts";
import { type Action, actionsOf, onlyRemembers, type Repair } from "../model/plan.ts";
import type { PendingPlan } from "../model/status.ts";
import { briefly, withoutMemorySteps } from "./summary.ts";

/** These fields hold wording, times or versions, which change from pass to pass while the plan stays the same. */
const incidental = new Set(["reason", "summary", "resourceVersion", "memory", "annotations"]);

const mostSteps = 400;

/**
 * The id covers the time when the plan was first proposed. So an approval lapses when the plan
 * changes or runs, and does not revive if the same plan is proposed again.
 */
export function propose(repairs: Repair[], previous: PendingPlan | undefined, now: string): PendingPlan {
  const fingerprint = digest(
    repairs.map(({ id, process, risk, actions }) => [id, process, risk, actions.map(essence)]),
  );
  const since = previous?.fingerprint === fingerprint ? previous.since : now;
  const shown = withoutMemorySteps(actionsOf({ repairs })).map(briefly);
  // An older CRD drops the summaries. Putting them back would cost a write and a journal entry in every pass.
  const pruned = shown.map((action) => ({ ...action, summary: undefined }));
  return {
    id: digest([fingerprint, since]),
    fingerprint,
    since,
    risks: repairs.flatMap(({ risk }) => risk ?? []),
    actions: previous?.fingerprint === fingerprint && sameJson(previous.actions, pruned) ? pruned : shown,
  };
}

/** Adds the commands of repairs that a person has just approved. */
export function withApprovedSteps(steps: string[] = [], repairs: Repair[]): string[] {
  const fresh = repairs.flatMap((repair) =>
    commandsOf(repair).flatMap((action) => digestsOf(repair, action)),
  );
  return [...new Set([...fresh, ...steps])].slice(0, mostSteps);
}

/** Whether a person has read every command of this repair, in a plan that was approved for the present fault. */
export function wasRead(repair: Repair, steps: string[] = []): boolean {
  return commandsOf(repair).every((action) => digestsOf(repair, action).some((step) => steps.includes(step)));
}

/** Writing Reknit's own memory changes nothing that a person is asked about. */
function commandsOf({ actions }: Repair): Action[] {
  return actions.filter((action) => !onlyRemembers(action));
}

/**
 * A step counts as read in two ways. Within the same repair, its verb and target are enough, since its arguments
 * may change as the work goes on. In another repair, it must be the very same step.
 */
function digestsOf({ id }: Repair, action: Action): string[] {
  return [digest([id, action.verb, action.target]), digest(essence(action))];
}

function essence(action: Action): unknown {
  return Object.entries(action).filter(([field]) => !incidental.has(field));
}
