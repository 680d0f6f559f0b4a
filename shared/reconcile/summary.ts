import type { Concern } from "../engine-kit/concern.ts";
import { type Action, onlyRemembers, type Repair } from "../model/plan.ts";

type Changes = Record<string, string | null>;

/** Gives each action its summary. One of an engine's own verbs gets it from the engine's catalogue. */
export function withSummaries(repair: Repair, { actions: catalogue }: Concern): Repair {
  const actions = repair.actions.map((action) => ({
    ...action,
    summary: action.summary ?? catalogue?.[action.verb]?.summary(action) ?? describeAction(action),
  }));
  return { ...repair, actions };
}

/** Completes "Reknit would …". With no summary, as in what 0.1.0 stored, it says what the action's fields show. */
export function describeAction(
  action: Omit<Action, "reason"> & { labels?: Changes; annotations?: Changes },
): string {
  const { summary, verb, target, labels, annotations } = action;
  if (summary !== undefined) return summary;
  if (onlyRemembers(action)) return "update Reknit's own memory";
  const changes = [
    ...Object.entries(labels ?? {}).map(([key, value]) => describeLabel(target.name, key, value)),
    ...Object.entries(annotations ?? {}).map(([key, value]) =>
      value === null
        ? `remove the annotation ${key} from ${target.name}`
        : `annotate ${target.name} with ${key}`,
    ),
  ];
  return changes.join(" and ") || `${verb} ${target.kind} ${target.name}`;
}

function describeLabel(name: string, key: string, value: string | null): string {
  if (value === null) return `remove the label ${key} from ${name}`;
  return /role$/i.test(key) && value ? `label ${name} as ${value}` : `label ${name} with ${key}=${value}`;
}

/** Leaves out the steps that only remember something, unless a person would then have nothing to read. */
export function withoutMemorySteps(actions: Action[]): Action[] {
  const changes = actions.filter((action) => !onlyRemembers(action));
  return changes.length > 0 ? changes : actions;
}

/** Leaves out an action's arguments, for the status and for outcomes. */
export function briefly({ verb, target, reason, summary }: Action): Action {
  return { verb, target, reason, summary };
}
