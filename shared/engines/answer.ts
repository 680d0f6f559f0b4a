import * as z from "zod";
import { type Finding, pageAfterMs } from "../reconcile/plan.ts";

const unreachableSchema = z.object({
  kind: z.literal("unreachable"),
  /** `unknown`: the snapshot came from files, so nobody asked. No cause is proof of death. */
  cause: z.enum(["refused", "timeout", "denied", "no-secret", "unknown", "error"]),
  detail: z.string(),
});
export type Unreachable = z.infer<typeof unreachableSchema>;

export type Answer<Value> = { kind: "answered"; value: Value } | Unreachable;

export function answerSchema<Value>(value: z.ZodType<Value>): z.ZodType<Answer<Value>> {
  return z.discriminatedUnion("kind", [z.object({ kind: z.literal("answered"), value }), unreachableSchema]);
}

export function valueOf<Value>(answer: Answer<Value> | undefined): Value | undefined {
  return answer?.kind === "answered" ? answer.value : undefined;
}

/** A cause that all pods share names no pod, so that its findings fold into one. */
export function unreachableFinding(pod: string, { cause, detail }: Unreachable): Finding {
  // A rollout that changes a password, or a Secret that another tool is about to make, mends these by itself.
  const ifItLasts = { severity: "warning", criticalAfterMs: pageAfterMs } as const;
  if (cause === "no-secret") return { code: "SecretMissing", ...ifItLasts, message: detail };
  if (cause === "unknown") {
    const message =
      "The servers' own state is unknown, because files cannot show it. Diagnose the live cluster to see it.";
    return { code: "StateUnknown", severity: "info", message };
  }
  const target = { kind: "Pod", name: pod };
  if (cause === "denied") {
    const message = `Pod ${pod} turned Reknit away (${detail}). Check the credentials in the spec, and the user's grants.`;
    return { code: "AccessDenied", ...ifItLasts, message, target };
  }
  const message = `Pod ${pod} does not answer (${detail}). It counts as unknown, not as dead. If this lasts, check its logs.`;
  return { code: "MemberUnreachable", severity: "warning", message, target };
}
