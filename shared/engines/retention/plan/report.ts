// What retention tells a person: its findings, its summary and its figures.

import { later, milliseconds } from "../../../base/duration.ts";
import { groupBy } from "../../../base/group-by.ts";
import { listNames } from "../../../base/list-names.ts";
import { targetOf } from "../../../engine-kit/actions.ts";
import { claimStemsOf } from "../../../kubernetes/declared.ts";
import type { Finding, Plan } from "../../../model/plan.ts";
import { formatSelector, matches } from "../../../model/selector.ts";
import { finding } from "../catalogue.ts";
import type { RetentionSnapshot, SeenClaim } from "../snapshot.ts";
import { graceStart } from "./grace.ts";
import { keepAnnotation } from "./marks.ts";
import { isFullyReady, revisionsOf, stemOf } from "./revisions.ts";
import { isLeaked, type Judged } from "./rules.ts";
import { bytesIn, bytesOf, formatBytes, type Released, releasedIn } from "./storage.ts";

/** A retired StatefulSet, or the orphans of one revision that share a fate, with the storage at stake. */
type Retired = Judged & { claims: SeenClaim[] };

const namesShown = 10;
const kubectlNames = { claims: "persistentvolumeclaims", pods: "pods" };

export function report(
  all: Judged[],
  snapshot: RetentionSnapshot,
): Pick<Plan, "summary" | "findings" | "figures"> {
  const retired = groupRetired(all, snapshot);
  const kept = retired.filter((group) => !isLeaked(group));
  const leaked = retired.filter(isLeaked);
  const released = releasedIn(snapshot);
  return {
    summary: summarize(kept, leaked),
    findings: [
      ...noReadyRevision(snapshot),
      ...retired.flatMap((group) => [...leak(group, snapshot), ...outsideSelector(group, snapshot)]),
      ...(retired.length > 0 ? missingFromFiles(snapshot) : []),
      ...volumesLeft(released),
    ],
    figures: {
      keptRevisions: kept.filter(({ kind }) => kind === "StatefulSet").length,
      keptBytes: storageOf(kept),
      leakedClaims: leaked.flatMap(({ claims }) => claims).length,
      leakedBytes: storageOf(leaked),
      leftBehindBytes: bytesIn(released, "retained"),
      reclaimedBytes: snapshot.memory.reclaimedBytes + bytesIn(released, "freed"),
    },
  };
}

function groupRetired(all: Judged[], snapshot: RetentionSnapshot): Retired[] {
  const { seen } = snapshot;
  const claimsByStem = groupBy(seen.claims, ({ metadata }) => stemOf(metadata.name));
  const retired = all.filter(({ fate }) => fate.kind !== "in-use");
  const groups = groupBy(retired, (judged) =>
    [
      judged.kind,
      judged.revision,
      judged.fate.kind,
      judged.fate.kind === "expires" && graceStart(judged, snapshot),
    ].join(),
  );
  const claimsOf = ({ kind, object }: Judged): SeenClaim[] =>
    kind === "StatefulSet" ? claimStemsOf(object).flatMap((stem) => claimsByStem.get(stem) ?? []) : [object];
  return [...groups.values()].map((group) => ({ ...group[0], claims: group.flatMap(claimsOf) }));
}

function summarize(kept: Retired[], leaked: Retired[]): string {
  const names = kept.map(({ revision, fate, kind }) => {
    const name = kind === "StatefulSet" ? revision : `claims of ${revision}`;
    return fate.kind === "pinned" ? `${name} (for good)` : name;
  });
  const keeping =
    kept.length > 0
      ? `Keeping ${formatBytes(storageOf(kept))}: ${listNames(names, namesShown)}.`
      : "No retired revision is kept.";
  return `${keeping} ${storageOf(leaked) > 0 ? `${formatBytes(storageOf(leaked))} leaked.` : "No storage is leaked."}`;
}

function storageOf(groups: Retired[]): number {
  return bytesOf(groups.flatMap(({ claims }) => claims));
}

function leak(group: Retired, snapshot: RetentionSnapshot): Finding[] {
  const { kind, object, fate } = group;
  const message = explainFate(group, snapshot);
  const code = kind === "StatefulSet" ? "RevisionBeyondLimit" : "OrphanedClaims";
  const target = targetOf(kind, object);
  return message ? [finding(fate.kind === "held" ? "RevisionHeld" : code, message, { target })] : [];
}

function explainFate(group: Retired, snapshot: RetentionSnapshot): string | undefined {
  const what = describe(group);
  switch (group.fate.kind) {
    case "in-use":
    case "within-limit":
    case "pinned":
      return undefined;
    case "unproven":
      return unproven(group);
    case "volumes-stay":
      return `${what} Set spec.retention.deleteVolumes to free the storage, or delete it by hand.`;
    case "no-ready-revision":
      return `${what} Nothing is deleted until some revision is fully ready.`;
    case "held":
      return `${what} Reknit is holding back. ${group.fate.why}`;
    case "expires":
      return `${what} ${whenItGoes(group, snapshot)} To prevent that, annotate with ${keepAnnotation}=true.`;
  }
}

function describe({ kind, revision, claims }: Retired): string {
  const size = formatBytes(bytesOf(claims));
  return kind === "StatefulSet"
    ? `StatefulSet ${revision}, with ${size} in claims, is retired and beyond the limit.`
    : `StatefulSet ${revision} is gone, and left ${size} that nothing uses: ${namesOf(claims)}.`;
}

function unproven({ claims }: Retired): string {
  const hint = claims.some(({ creator }) => creator === undefined)
    ? " If this is a dump, take it with --show-managed-fields: the live cluster may hold the proof."
    : "";
  return (
    `Nothing uses ${namesOf(claims)} (${formatBytes(bytesOf(claims))}), but only the name suggests that a revision made it, so Reknit leaves it. ` +
    `Delete it by hand, or annotate it with ${keepAnnotation}=true.${hint}`
  );
}

function whenItGoes(group: Retired, snapshot: RetentionSnapshot): string {
  const { kind } = group;
  const { spec } = snapshot;
  const since = graceStart(group, snapshot);
  const time = since
    ? `at ${later(since, milliseconds(spec.gracePeriod))}`
    : `${spec.gracePeriod} after Reknit stamps it`;
  if (kind === "PersistentVolumeClaim") return `The storage is due for deletion ${time}.`;
  const claims = spec.deleteVolumes ? `follow ${spec.gracePeriod} later` : "stay, as deleteVolumes is off";
  return `It is due for deletion ${time}; its claims ${claims}.`;
}

function outsideSelector({ revision, claims }: Retired, { spec }: RetentionSnapshot): Finding[] {
  const outside = claims.filter(({ metadata }) => !matches(spec.selector, metadata.labels));
  if (outside.length === 0) return [];
  const message =
    `The retention selector matches StatefulSet ${revision} but not its claims ${namesOf(outside)}, so they will be ` +
    "neither deleted nor reported once it has gone. Label them, or select by labels in the StatefulSet's own selector.";
  return [finding("ClaimsOutsideSelector", message, { target: { kind: "StatefulSet", name: revision } })];
}

function noReadyRevision(snapshot: RetentionSnapshot): Finding[] {
  const sets = revisionsOf(snapshot);
  if (sets.some(isFullyReady)) return [];
  const selector = formatSelector(snapshot.spec.selector);
  if (sets.length === 0) {
    const message = `No StatefulSet has the labels ${selector}, so nothing is deleted. Check spec.retention.selector.`;
    return [finding("NoRevisions", message)];
  }
  const message = `No StatefulSet of ${selector} wants a replica and is fully ready. Nothing is deleted until one is, since an old revision may be the way back.`;
  return [finding("NoReadyRevision", message)];
}

function missingFromFiles({ seen }: RetentionSnapshot): Finding[] {
  const kinds = seen.unread
    .flatMap((kind) => (kind === "referrers" ? [] : [kubectlNames[kind]]))
    .join(" or ");
  if (kinds === "") return [];
  const message = `The files hold no ${kinds}, so retention's picture may be partial. Add them to the dump.`;
  return [finding("RetentionPartlyUnknown", message)];
}

/** The volumes that outlived their claims, or may have. */
function volumesLeft(released: Released[]): Finding[] {
  function about(wanted: Released["state"], code: Parameters<typeof finding>[0], text: string): Finding[] {
    const names = released.flatMap(({ state, volume }) => (state === wanted && volume ? [volume] : []));
    const message = `The claims of volumes ${listNames(names, namesShown)} (${formatBytes(bytesIn(released, wanted))}) are gone, but ${text}`;
    return names.length > 0 ? [finding(code, message)] : [];
  }
  const retained =
    "their reclaim policy is Retain. To free the storage, delete each PersistentVolume and its disk.";
  const unknown =
    "Reknit cannot get persistentvolumes, so it does not count them as reclaimed. Any with the reclaim policy Retain is left behind.";
  return [
    ...about("retained", "VolumesLeftBehind", retained),
    ...about("unknown", "VolumesUnknown", unknown),
  ];
}

function namesOf(claims: SeenClaim[]): string {
  return listNames(
    claims.map(({ metadata }) => metadata.name),
    namesShown,
  );
}
