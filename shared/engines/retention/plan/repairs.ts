import { deleteObject, patchObject } from "../../../engine-kit/actions.ts";
import type { Action, Repair } from "../../../model/plan.ts";
import type { RetentionSnapshot, SeenClaim } from "../snapshot.ts";
import { graceLeftMs } from "./grace.ts";
import { isPinned, keepAnnotation, keptWith, stampAnnotation, stampedAt, stampFor } from "./marks.ts";
import { claimsOfRevisions, claimsToKeep } from "./revisions.ts";
import { type Judged, propagationFor } from "./rules.ts";
import { bytesOf, formatBytes } from "./size.ts";

/** Each deletion reads the namespace again, and a pass is short. The rest follow in the next ones. */
const maxClaimsPerPass = 100;

export function isDue(judged: Judged, snapshot: RetentionSnapshot): boolean {
  return judged.fate.kind === "expires" && graceLeftMs(judged, snapshot) <= 0;
}

export function repairsFor(all: Judged[], snapshot: RetentionSnapshot): Repair[] {
  const retired = all.filter(({ fate }) => fate.kind !== "in-use" && fate.kind !== "unproven");
  const oldestFirst = retired.filter(({ kind }) => kind === "StatefulSet").toReversed();
  const claims = retired.filter(
    ({ kind, fate }) => kind === "PersistentVolumeClaim" && fate.kind !== "pinned",
  );
  const alone = (judged: Judged): Repair[] =>
    nextStep(judged, snapshot).map((action) => ({
      id: `${action.verb}/${action.target.name}`,
      actions: [action],
    }));

  // Stamps decide the ranking. So that a crash or a failure cannot leave an old revision to be stamped
  // after a newer one, those without a stamp make one repair, which stops at the first that fails.
  const firstSeen = oldestFirst.filter((set) => !isStamped(set)).flatMap((set) => nextStep(set, snapshot));
  return [
    ...keepWithRevision(snapshot),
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
  return [patchObject(kind, object, { annotations }, `${state}: record when it was retired.`)];
}

function deletion({ kind, object, revision }: Judged, { spec, seen }: RetentionSnapshot): Action {
  const grace = `its grace period of ${spec.gracePeriod} is over`;
  if (kind === "PersistentVolumeClaim") {
    const size = formatBytes(bytesOf([object]));
    return deleteObject(
      kind,
      object,
      `StatefulSet ${revision} is gone, nothing uses these ${size}, and ${grace}.`,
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

/** The claims get their revision's annotation, so that they stay kept if someone deletes the StatefulSet. */
function keepWithRevision(snapshot: RetentionSnapshot): Repair[] {
  const owned = claimsOfRevisions(snapshot);
  const annotate = (claim: SeenClaim, value: string | null, reason: string): Action[] => [
    patchObject("PersistentVolumeClaim", claim, { annotations: { [keepAnnotation]: value } }, reason),
  ];
  const keeping = claimsToKeep(snapshot).map((claim): Repair => {
    const owner = owned.find((each) => each.claim === claim)?.set;
    const actions = annotate(claim, owner ? keptWith(owner.metadata) : "true", "Keep it with its revision.");
    return { id: `keep/${claim.metadata.name}`, actions, protects: true };
  });
  const releasing = owned
    .filter(
      ({ claim, set }) =>
        !isPinned(set.metadata) && claim.metadata.annotations[keepAnnotation] === keptWith(set.metadata),
    )
    .map(({ claim }): Repair => ({
      id: `release/${claim.metadata.name}`,
      actions: annotate(claim, null, "Its revision is no longer kept."),
    }));
  return [...keeping, ...releasing];
}

export function isStamped({ object }: Judged): boolean {
  return stampedAt(object.metadata) !== undefined;
}
