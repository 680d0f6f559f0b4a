import type * as z from "zod";
import type { stepSchema } from "./schema.ts";

// `reknit replay -o json` and `reknit history -o json` print these as they are.

/** One way in which today's plan is not the recorded one. A side that has no such thing is left out. */
export interface Difference {
  what: string;
  recorded?: string;
  replayed?: string;
}

type StepOf<Kind> = Extract<z.infer<typeof stepSchema>, { kind: Kind }>;

/** One concern's part of a pass: what woke it, what it saw, what it decided and how that ended. */
export interface PassStep extends StepOf<"pass"> {
  /** Left out unless the pass was planned again. */
  differences?: Difference[];
}

export type StepAction = PassStep["actions"][number];
export type ChangeStep = StepOf<"change">;
export type Step = PassStep | ChangeStep | StepOf<"event" | "healed">;

export interface Tally {
  events: number;
  passes: number;
  /** Those that were done. */
  actions: number;
  /** Passes that today's code plans otherwise. */
  different: number;
}

export const emptyTally: Tally = { events: 0, passes: 0, actions: 0, different: 0 };

export function differs(step: Step): boolean {
  return step.kind === "pass" && (step.differences?.length ?? 0) > 0;
}

export function tallied({ events, passes, actions, different }: Tally, step: Step): Tally {
  const done = step.kind === "pass" ? step.actions.filter(({ result }) => result === "done").length : 0;
  return {
    events: events + Number(step.kind === "event"),
    passes: passes + Number(step.kind === "pass"),
    actions: actions + done,
    different: different + Number(differs(step)),
  };
}
