import {
  AccessDenied,
  ConnectionRefused,
  messageOf,
  NotInFiles,
  SecretMissing,
  TimedOut,
} from "../errors.ts";
import type { Context } from "../reconcile/concern.ts";
import { withinFairTime } from "../reconcile/within.ts";
import type { Answer, Unreachable } from "./answer.ts";

const probeTimeoutMs = 3000;

/** Asks one server. It never rejects: a failure is a value, with no secret in its text. */
export async function probe<Value>(
  context: Context,
  ask: () => Promise<Value>,
  timeoutMs: number = probeTimeoutMs,
): Promise<Answer<Value>> {
  try {
    return { kind: "answered", value: await withinFairTime(timeoutMs, ask()) };
  } catch (error) {
    return {
      kind: "unreachable",
      cause: causeOf(error),
      detail: context.redact(messageOf(error)).slice(0, 500),
    };
  }
}

function causeOf(error: unknown): Unreachable["cause"] {
  if (error instanceof ConnectionRefused) return "refused";
  if (error instanceof TimedOut) return "timeout";
  if (error instanceof AccessDenied) return "denied";
  if (error instanceof SecretMissing) return "no-secret";
  return error instanceof NotInFiles ? "unknown" : "error";
}
