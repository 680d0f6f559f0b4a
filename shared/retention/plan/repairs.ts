import { deleteObject, patchObject } from "../../reconcile/actions.ts";
import type { Action, Repair } from "../../reconcile/plan.ts";
import { elapsed, milliseconds } from "../../spec/duration.ts";
import type { RetentionSnapshot } from "../snapshot.ts";
import { stampAnnotation, stampedAt, stampFor } from "./marks.ts";
import { type Judged, propagationFor } from "./rules.ts";
import { bytesOf, formatBytes } from "./size.ts";

/** Each deletion reads the namespace again, and a pass is short. The rest follow in the next ones. */
const maxClaimsPerPass = 100;

export function graceLeftMs({ object }: Judged, { spec, now }: RetentionSnapshot): number {
  return milliseconds(spec.gracePeriod) - elapsed(stampedAt(object.metadata) ?? now, now);
}

export function isDue(judged: Judged, snapshot: RetentionSnapshot): boolean {
  return judged.fate.kind === "expires" && graceLeftMs(judged, snapshot) <= 0;
}

export function repairsFor(all: Judged[], snapshot: RetentionSnapshot): Repair[] {
  const retired = all.filter(({ fate }) => fate.kind !== "in-use");
  const oldestFirst = retired.filter(({ kind }) => kind === "StatefulSet").toReversed();
  const claims = retired.filter(({ kind }) => kind === "PersistentVolumeClaim");
  const alone = (judged: Judged): Repair[] =>
    nextStep(judged, snapshot).map((action) => ({
      id: `${action.verb}/${action.target.name}`,
      actions: [action],
    }));

  // Stamps decide the ranking. So that a crash or a failure cannot leave an old revision to be stamped
  // after a newer one, those without a stamp make one repair, which stops at the first that fails.
  const firstSeen = oldestFirst.filter((set) => !isStamped(set)).flatMap((set) => nextStep(set, snapshot));
  return [
    ...all.flatMap(clearStamp),
    ...oldestFirst.filter(isStamped).flatMap(alone),
    ...(firstSeen[0] ? [{ id: `retire/${firstSeen[0].target.name}`, actions: firstSeen }] : []),
    ...claims.flatMap(alone).slice(0, maxClaimsPerPass),
  ];
}

function nextStep(judged: Judged, snapshot: RetentionSnapshot): Action[] {
  if (isDue(judged, snapshot)) return [deletion(judged, snapshot)];
  if (isStamped(judged)) return [];
  const { kind, object } = judged;
  const annotations = { [stampAnnotation]: stampFor(object.metadata, snapshot.now) };
  const state = kind === "StatefulSet" ? "It wants no replicas and has no pods" : "Its StatefulSet is gone";
  return [patchObject(kind, object, { annotations }, `${state}: its grace period starts.`)];
}

function deletion({ kind, object, revision }: Judged, { spec, seen }: RetentionSnapshot): Action {
  const grace = `its grace period of ${spec.gracePeriod} is over`;
  if (kind === "PersistentVolumeClaim") {
    const size = formatBytes(bytesOf([object]));
    return deleteObject(
      kind,
      object,
      `StatefulSet ${revision} is gone, no pod mounts these ${size}, and ${grace}.`,
    );
  }
  const reason = `It is retired and beyond the limit of ${spec.revisionHistoryLimit}, and ${grace}. No claim goes with it.`;
  return deleteObject(kind, object, reason, propagationFor(object, seen));
}

function clearStamp({ kind, object, fate }: Judged): Repair[] {
  if (fate.kind !== "in-use" || !(stampAnnotation in object.metadata.annotations)) return [];
  const action = patchObject(
    kind,
    object,
    { annotations: { [stampAnnotation]: null } },
    "It is in use again.",
  );
  // Stopping the clock can lose nothing, so it waits for no approval.
  return [{ id: `revive/${object.metadata.name}`, actions: [action], resumes: true, protects: true }];
}

export function isStamped({ object }: Judged): boolean {
  return stampedAt(object.metadata) !== undefined;
}
