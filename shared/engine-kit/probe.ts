import {
  AccessDenied,
  ConnectionRefused,
  messageOf,
  NotInFiles,
  NotOnLoopback,
  SecretMissing,
  ServerFull,
  TimedOut,
} from "../base/errors.ts";
import { withinFairTime } from "../base/within.ts";
import type { Pod } from "../kubernetes/objects.ts";
import { isRunning } from "../kubernetes/pod-state.ts";
import type { Answer, Unreachable } from "./answer.ts";
import type { Context } from "./concern.ts";

export const probeTimeoutMs = 3000;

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

/** Asks the server in each running pod, all at once. The answers are by pod name. */
export async function askAll<Value>(
  context: Context,
  pods: Pod[],
  ask: (pod: Pod) => Promise<Value>,
): Promise<Record<string, Answer<Value>>> {
  const asking = pods
    .filter(isRunning)
    .map(async (pod) => [pod.metadata.name, await probe(context, () => ask(pod))] as const);
  return Object.fromEntries(await Promise.all(asking));
}

function causeOf(error: unknown): Unreachable["cause"] {
  // Plans take "refused" to mean that no server takes clients there.
  if (error instanceof NotOnLoopback) return "error";
  if (error instanceof ConnectionRefused) return "refused";
  if (error instanceof TimedOut) return "timeout";
  if (error instanceof AccessDenied) return "denied";
  if (error instanceof ServerFull) return "full";
  if (error instanceof SecretMissing) return "no-secret";
  return error instanceof NotInFiles ? "unknown" : "error";
}
