import { hasStatus, messageOf, Settled, Stale } from "../errors.ts";
import type { Kubernetes } from "../kubernetes/api.ts";
import { claims, pods, type Resource, services, statefulSets } from "../kubernetes/resources.ts";
import { type ObjectChange, objectChangeSchema, rememberSchema, type WritableKind } from "./actions.ts";
import type { Concern, Context } from "./concern.ts";
import type { Outcome } from "./journal.ts";
import type { Action, Repair } from "./plan.ts";
import { within } from "./within.ts";

/** No action starts with less time than this left, and none is awaited for longer. */
export const actionTimeoutMs = 8000;

const resources: Record<WritableKind, Resource> = {
  Pod: pods,
  Service: services,
  StatefulSet: statefulSets,
  PersistentVolumeClaim: claims,
};

export interface Hands {
  concern: Concern;
  context: Context;
  kubernetes: Kubernetes;
  remember(memory: unknown): Promise<void>;
  /** Rejects with Stale if the spec has changed, as by a pause. */
  confirmSpec(): Promise<void>;
  now(): number;
  /** When actions must be over. */
  deadline: number;
}

type Result = Pick<Outcome, "result" | "detail">;

/** A failure ends its own repair. A failed precondition ends them all, since the snapshot is out of date. */
export async function apply(repairs: Repair[], hands: Hands, outOfDate: boolean = false): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  let stale = outOfDate;
  for (const repair of repairs) {
    let stopped: boolean = stale;
    for (const action of repair.actions) {
      const result: Result = stopped ? { result: "skipped" } : await attempt(action, repair, hands);
      const { verb, target, reason } = action;
      outcomes.push({
        repair: repair.id,
        verb,
        target,
        reason,
        ...result,
        time: new Date(hands.now()).toISOString(),
      });
      // Data is protected even if the status cannot be written.
      const goesOn = repair.protects && target.kind === "StatefulCluster" && result.result === "failed";
      stopped = result.result !== "done" && !goesOn;
      stale ||= result.result === "stale";
    }
  }
  return outcomes;
}

async function attempt(action: Action, { protects }: Repair, hands: Hands): Promise<Result> {
  const { concern, context } = hands;
  try {
    const tooLate = (): boolean => hands.deadline - hands.now() < actionTimeoutMs;
    if (concern.confirm && !tooLate()) await within(actionTimeoutMs, concern.confirm(action, context));
    await hands.confirmSpec().catch((error: unknown) => {
      if (error instanceof Stale || !protects) throw error;
    });
    if (tooLate()) return { result: "skipped", detail: "too near the deadline" };
    await within(actionTimeoutMs, perform(action, hands));
    return { result: "done" };
  } catch (error) {
    return {
      result: error instanceof Stale ? "stale" : "failed",
      detail: context.redact(messageOf(error)).slice(0, 500),
    };
  }
}

function perform(action: Action, hands: Hands): Promise<void> {
  const { concern, context } = hands;
  if (action.target.kind === "StatefulCluster") return hands.remember(rememberSchema.parse(action).memory);
  if (["create", "patch", "delete"].includes(action.verb)) {
    return changeObject(objectChangeSchema.parse(action), hands.kubernetes, context.cluster.namespace);
  }
  if (!concern.run) throw new Error(`nothing can run "${action.verb}"`);
  return concern.run(action, context).catch(async (error: unknown) => {
    if (error instanceof Settled) await hands.remember(error.memory);
    throw error;
  });
}

async function changeObject(change: ObjectChange, kubernetes: Kubernetes, namespace: string): Promise<void> {
  const { kind, name, uid } = change.target;
  const resource = resources[kind];
  try {
    if (change.verb === "create") return await kubernetes.create(resource, namespace, change.object);
    const { resourceVersion } = change;
    if (!uid || !resourceVersion) throw new Error("it has no UID and resourceVersion to hold the write to");
    if (change.verb === "delete") {
      return await kubernetes.delete(
        resource,
        { namespace, name },
        { uid, resourceVersion, propagation: change.propagation },
      );
    }
    const { labels, annotations } = change;
    await kubernetes.patch(
      resource,
      { namespace, name },
      { metadata: { uid, resourceVersion, labels, annotations } },
    );
  } catch (error) {
    throw hasStatus(error, 404, 409) ? new Stale(`${kind} ${name} changed since it was seen`) : error;
  }
}
