import { later, milliseconds } from "../../../base/duration.ts";
import { listNames } from "../../../base/list-names.ts";
import { targetOf } from "../../../engine-kit/actions.ts";
import type { Finding } from "../../../model/plan.ts";
import { formatSelector, matches } from "../../../model/selector.ts";
import type { RetentionSnapshot, SeenClaim } from "../snapshot.ts";
import { graceStart } from "./grace.ts";
import { keepAnnotation } from "./marks.ts";
import { revisionsOf } from "./revisions.ts";
import { isFullyReady, type Judged } from "./rules.ts";
import { bytesOf, formatBytes } from "./size.ts";

/** A retired StatefulSet, or the orphans of one revision that share a fate, with the storage at stake. */
export type Holding = Judged & { claims: SeenClaim[] };

export const namesShown = 10;
const kubectlNames = { claims: "persistentvolumeclaims", pods: "pods" };

export function findingsFor(holdings: Holding[], snapshot: RetentionSnapshot): Finding[] {
  return [
    ...noReadyRevision(snapshot),
    ...holdings.flatMap((holding) => [...fateOf(holding, snapshot), ...outsideSelector(holding, snapshot)]),
    ...(holdings.length > 0 ? missingFromFiles(snapshot) : []),
  ];
}

function fateOf(holding: Holding, snapshot: RetentionSnapshot): Finding[] {
  const { kind, object, fate } = holding;
  const what = describe(holding);
  const found = (code: string, severity: Finding["severity"], message: string): Finding[] => [
    { code, severity, message, target: targetOf(kind, object) },
  ];
  const leak = kind === "StatefulSet" ? "RevisionBeyondLimit" : "OrphanedClaims";
  switch (fate.kind) {
    case "in-use":
    case "within-limit":
    case "pinned":
      return [];
    case "unproven":
      return found(leak, "warning", unproven(holding));
    case "volumes-stay":
      return found(
        leak,
        "warning",
        `${what} Set spec.retention.deleteVolumes to free the storage, or delete it by hand.`,
      );
    case "no-ready-revision":
      return found(leak, "warning", `${what} Nothing is deleted until some revision is fully ready.`);
    case "held":
      return found("RevisionHeld", "warning", `${what} Reknit is holding back. ${fate.why}`);
    case "expires":
      return found(
        leak,
        "warning",
        `${what} ${whenItGoes(holding, snapshot)} To prevent that, annotate with ${keepAnnotation}=true.`,
      );
  }
}

function describe({ kind, revision, claims }: Holding): string {
  const size = formatBytes(bytesOf(claims));
  return kind === "StatefulSet"
    ? `StatefulSet ${revision}, with ${size} in claims, is retired and beyond the limit.`
    : `StatefulSet ${revision} is gone, and left ${size} that nothing uses: ${namesOf(claims)}.`;
}

function unproven({ claims }: Holding): string {
  const hint = claims.some(({ creator }) => creator === undefined)
    ? " If this is a dump, take it with --show-managed-fields: the live cluster may hold the proof."
    : "";
  return (
    `Nothing uses ${namesOf(claims)} (${formatBytes(bytesOf(claims))}), but only the name suggests that a revision made it, so Reknit leaves it. ` +
    `Delete it by hand, or annotate it with ${keepAnnotation}=true.${hint}`
  );
}

function whenItGoes(holding: Holding, snapshot: RetentionSnapshot): string {
  const { kind } = holding;
  const { spec } = snapshot;
  const since = graceStart(holding, snapshot);
  const time = since
    ? `at ${later(since, milliseconds(spec.gracePeriod))}`
    : `${spec.gracePeriod} after Reknit stamps it`;
  if (kind === "PersistentVolumeClaim") return `The storage is due for deletion ${time}.`;
  const claims = spec.deleteVolumes ? `follow ${spec.gracePeriod} later` : "stay, as deleteVolumes is off";
  return `It is due for deletion ${time}; its claims ${claims}.`;
}

function outsideSelector({ revision, claims }: Holding, { spec }: RetentionSnapshot): Finding[] {
  const outside = claims.filter(({ metadata }) => !matches(spec.selector, metadata.labels));
  if (outside.length === 0) return [];
  const message =
    `The retention selector matches StatefulSet ${revision} but not its claims ${namesOf(outside)}, so they will be ` +
    "neither deleted nor reported once it has gone. Label them, or select by labels in the StatefulSet's own selector.";
  return [
    {
      code: "ClaimsOutsideSelector",
      severity: "warning",
      message,
      target: { kind: "StatefulSet", name: revision },
    },
  ];
}

function noReadyRevision(snapshot: RetentionSnapshot): Finding[] {
  const sets = revisionsOf(snapshot);
  if (sets.some(isFullyReady)) return [];
  const selector = formatSelector(snapshot.spec.selector);
  if (sets.length === 0) {
    const message = `No StatefulSet has the labels ${selector}, so nothing is deleted. Check spec.retention.selector.`;
    return [{ code: "NoRevisions", severity: "warning", message }];
  }
  const message = `No StatefulSet of ${selector} wants a replica and is fully ready. Nothing is deleted until one is, since an old revision may be the way back.`;
  return [{ code: "NoReadyRevision", severity: "info", message }];
}

function missingFromFiles({ seen }: RetentionSnapshot): Finding[] {
  const kinds = seen.unread
    .flatMap((kind) => (kind === "referrers" ? [] : [kubectlNames[kind]]))
    .join(" or ");
  if (kinds === "") return [];
  const message = `The files hold no ${kinds}, so retention's picture may be partial. Add them to the dump.`;
  return [{ code: "RetentionPartlyUnknown", severity: "info", message }];
}

function namesOf(claims: SeenClaim[]): string {
  return listNames(
    claims.map(({ metadata }) => metadata.name),
    namesShown,
  );
}
