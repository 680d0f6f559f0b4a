import { type ClusterEvent, functionOf } from "../../../shared/model/event.ts";
import { isWorthShowing, type JournalEntry } from "../../../shared/model/journal.ts";
import { describeAction } from "../../../shared/reconcile/summary.ts";
import type { OnStep } from "../aws/steps.ts";
import type { Actor } from "./print.ts";

export interface Line {
  actor: Actor;
  text: string;
  seconds: number;
}

/** Tells each pass that had news, from the event that caused it to the lock's release. Idle passes are left out. */
export function timeline(print: (line: Line) => void): OnStep {
  const journeys = new Map<string, Line[]>();
  let lockGranted: Line[] = [];
  let telling = false;

  function tellEntry(entry: JournalEntry): void {
    if (entry.kind === "plan") {
      const { state, summary, repairs } = entry.plan;
      if (repairs.length === 0 && !entry.plan.ready) return;
      const journey = journeys.get(entry.triggers.find(({ id }) => journeys.has(id))?.id ?? "") ?? [];
      [...journey, ...lockGranted.splice(0), line("function", `${state}: ${summary}`)].forEach(print);
      for (const { id } of entry.triggers) journeys.delete(id);
      telling = true;
    } else if (entry.kind === "outcome") {
      for (const outcome of entry.outcomes.filter(isWorthShowing))
        print(line("action", `${describeAction(outcome)}: ${outcome.result}. ${outcome.reason}`));
    }
  }

  return (step) => {
    if (step.kind === "sent" && step.event.data?.hops === undefined)
      journeys.set(step.event.id, [line("forwarder", `sends ${step.event.type} (${causeOf(step.event)})`)]);
    if (step.kind === "received")
      journeys.get(step.event.id)?.push(line("SQS", `delivers it to the ${functionOf(step.event)} function`));
    if (step.kind === "locked") lockGranted = [line("DynamoDB", "grants the lock")];
    if (step.kind === "journalled") tellEntry(step.entry);
    if (step.kind === "released" && telling) {
      print(line("DynamoDB", "releases the lock"));
      telling = false;
    }
  };
}

function line(actor: Actor, text: string): Line {
  return { actor, text, seconds: process.uptime() };
}

function causeOf({ data }: ClusterEvent): string {
  return [data?.object?.name, data?.reason].filter(Boolean).join(": ");
}
