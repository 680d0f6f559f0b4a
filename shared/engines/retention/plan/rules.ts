// What may be deleted is decided here and nowhere else. Only the fate `expires` leads to a deletion,
// once the grace period is over, and these rules are applied again to a fresh read just before it.

import type { Revision } from "../../../engine-kit/engine.ts";
import { claimStemsOf, templatesOf } from "../../../kubernetes/declared.ts";
import type { StatefulSet } from "../../../kubernetes/objects.ts";
import { matches } from "../../../model/selector.ts";
import type { Facts, Seen, SeenClaim } from "../snapshot.ts";
import { isPinned, stampedAt } from "./marks.ts";
import {
  claimsToKeep,
  forgottenRevisions,
  isFullyReady,
  isMadeByRevision,
  isStaying,
  knownTemplates,
  originOf,
  revisionsOf,
  stemOf,
  wantsNothing,
} from "./revisions.ts";

/** What becomes of a revision or a claim. The first reason to keep it wins. */
export type Fate =
  | { kind: "in-use" }
  /** It has the keep annotation. */
  | { kind: "pinned" }
  /** It is among the newest retired revisions. */
  | { kind: "within-limit" }
  /** Only its name suggests that a revision made this claim. */
  | { kind: "unproven" }
  /** `deleteVolumes` is off. */
  | { kind: "volumes-stay" }
  | { kind: "no-ready-revision" }
  | { kind: "held"; why: string }
  | { kind: "expires" };

export type Judged = { revision: string; fate: Fate } & (
  | { kind: "StatefulSet"; object: StatefulSet }
  | { kind: "PersistentVolumeClaim"; object: SeenClaim }
);

const referrersUnread =
  "It could not list the namespace's workloads and events, which show whether a claim is still used. If this lasts, check its permissions.";

/** The engine's reason to keep a revision, if it has one. */
export type Veto = (revision: Revision, seen: Seen) => string | undefined;

export const noVeto: Veto = () => undefined;

/** The fate of each revision, newest first, and then of each claim that is named like theirs. */
export function judge(facts: Facts, veto: Veto): Judged[] {
  const { spec, seen } = facts;
  const sets = revisionsOf(facts);
  const someRevisionIsReady = sets.some(isFullyReady);
  const setsWithPods = new Set(seen.pods.map(({ name }) => stemOf(name)));
  const mounted = new Set(seen.pods.flatMap(({ mounts }) => mounts));
  const referred = new Set(seen.referred);
  const toKeep = new Set(claimsToKeep(facts));
  const forgotten = new Set(forgottenRevisions(facts));
  const wantedStems = new Set(seen.statefulSets.flatMap(claimStemsOf));

  const isRetired = (set: StatefulSet): boolean => wantsNothing(set) && !setsWithPods.has(set.metadata.name);
  const revisions = sets.filter(isStaying).toSorted(newestFirst);
  const history = revisions.filter((set) => isRetired(set) && !isPinned(set.metadata));
  const withinLimit = new Set(history.slice(0, spec.revisionHistoryLimit));

  function fateOfSet(set: StatefulSet): Fate {
    if (!isRetired(set)) return { kind: "in-use" };
    if (isPinned(set.metadata)) return { kind: "pinned" };
    if (withinLimit.has(set)) return { kind: "within-limit" };
    return expiresUnlessHeld({ name: set.metadata.name, hasClaims: templatesOf(set).length > 0 });
  }

  function fateOfClaim(claim: SeenClaim, revision: string): Fate {
    const { metadata } = claim;
    if (wantedStems.has(stemOf(metadata.name)) || mounted.has(metadata.name)) return { kind: "in-use" };
    if (referred.has(metadata.name)) return { kind: "in-use" };
    if (isPinned(metadata) || toKeep.has(claim)) return { kind: "pinned" };
    if (!isMadeByRevision(claim, revision, facts)) return { kind: "unproven" };
    if (!spec.deleteVolumes) return { kind: "volumes-stay" };
    if (seen.unread.includes("pods")) return { kind: "held", why: "The files do not show what pods mount." };
    return expiresUnlessHeld({ name: revision, hasClaims: true });
  }

  function expiresUnlessHeld(revision: Revision): Fate {
    // While the new revision does not work, an old one may be the way back.
    if (!someRevisionIsReady) return { kind: "no-ready-revision" };
    if (seen.unread.includes("referrers")) return { kind: "held", why: referrersUnread };
    const why = veto({ ...revision, forgotten: forgotten.has(revision.name) }, seen);
    return why === undefined ? { kind: "expires" } : { kind: "held", why };
  }

  const templates = knownTemplates(facts);
  const claims = seen.claims.filter(
    (claim) => isStaying(claim) && matches(spec.selector, claim.metadata.labels),
  );
  return [
    ...revisions.map((object): Judged => {
      return { kind: "StatefulSet", object, revision: object.metadata.name, fate: fateOfSet(object) };
    }),
    ...claims.flatMap((object): Judged[] => {
      const revision = originOf(object.metadata.name, templates)?.set;
      if (revision === undefined) return [];
      return [{ kind: "PersistentVolumeClaim", object, revision, fate: fateOfClaim(object, revision) }];
    }),
  ];
}

/** It is neither used nor kept on purpose. */
export function isLeaked({ fate }: Judged): boolean {
  return !["in-use", "within-limit", "pinned"].includes(fate.kind);
}

/**
 * With `Orphan`, Kubernetes lets go of all that the StatefulSet owns. `Background` also clears its
 * ControllerRevisions away, and is used only when no claim could be taken along.
 */
export function propagationFor(set: StatefulSet, seen: Seen): "Orphan" | "Background" {
  const couldCascade =
    set.spec.persistentVolumeClaimRetentionPolicy?.whenDeleted === "Delete" ||
    seen.unread.includes("claims") ||
    seen.claims.some(({ metadata }) => metadata.ownerReferences.length > 0);
  return couldCascade ? "Orphan" : "Background";
}

/** By stamp, then by creation. A time that is missing counts as the latest, never as long ago. */
function newestFirst({ metadata: a }: StatefulSet, { metadata: b }: StatefulSet): number {
  const ms = (time?: string): number => Date.parse(time ?? "") || Number.MAX_SAFE_INTEGER;
  return (
    ms(stampedAt(b)) - ms(stampedAt(a)) ||
    ms(b.creationTimestamp) - ms(a.creationTimestamp) ||
    b.name.localeCompare(a.name, "en", { numeric: true })
  );
}
