// Which StatefulSets are revisions, and which claims are theirs.
// A StatefulSet finds its pods and claims by name alone: `<set>-<ordinal>` and `<template>-<set>-<ordinal>`.

import { claimStemsOf, templatesOf } from "../../../kubernetes/declared.ts";
import type { Claim, StatefulSet } from "../../../kubernetes/objects.ts";
import { matches } from "../../../model/selector.ts";
import type { Facts, SeenClaim } from "../snapshot.ts";
import { isPinned, keepAnnotation, stampAnnotation } from "./marks.ts";

/** The name without its ordinal, or "" if it ends in none. A StatefulSet writes no leading zero, so `-01` is none. */
export function stemOf(name: string): string {
  return /^(.+)-(?:0|[1-9]\d*)$/.exec(name)?.[1] ?? "";
}

/** The template and the StatefulSet that a claim is named after. Of `data` and `data-log`, the longer wins. */
export function originOf(claim: string, templates: string[]): { template: string; set: string } | undefined {
  const stem = stemOf(claim);
  const [template] = templates
    .filter((name) => stem.startsWith(`${name}-`))
    .toSorted((a, b) => b.length - a.length);
  return template === undefined ? undefined : { template, set: stem.slice(template.length + 1) };
}

/** Where revisions have disks, a StatefulSet without one only shares their labels. */
export function revisionsOf({ spec, seen, memory }: Facts): StatefulSet[] {
  const selected = seen.statefulSets.filter(({ metadata }) => matches(spec.selector, metadata.labels));
  const withDisks = selected.filter((set) => templatesOf(set).length > 0);
  return withDisks.length > 0 || memory.claimTemplates.length > 0 ? withDisks : selected;
}

export function isFullyReady(set: StatefulSet): boolean {
  const { spec, status } = set;
  return isStaying(set) && statusIsCurrent(set) && spec.replicas > 0 && status.readyReplicas >= spec.replicas;
}

export function wantsNothing(set: StatefulSet): boolean {
  return statusIsCurrent(set) && set.spec.replicas === 0 && set.status.replicas === 0;
}

function statusIsCurrent({ metadata: { generation = 0 }, status }: StatefulSet): boolean {
  return (status.observedGeneration ?? generation) >= generation;
}

export function isStaying({ metadata }: StatefulSet | Claim): boolean {
  return metadata.deletionTimestamp === undefined;
}

export function knownTemplates(facts: Facts): string[] {
  return [...new Set([...facts.memory.claimTemplates, ...revisionsOf(facts).flatMap(templatesOf)])];
}

/** Each claim that an existing revision would use, with that revision. */
export function claimsOfRevisions(facts: Facts): { claim: SeenClaim; set: StatefulSet }[] {
  const byStem = new Map(revisionsOf(facts).flatMap((set) => claimStemsOf(set).map((stem) => [stem, set])));
  return facts.seen.claims.flatMap((claim) => {
    const set = byStem.get(stemOf(claim.metadata.name));
    return set ? [{ claim, set }] : [];
  });
}

/** Anyone can give a claim a revision's name and the selector's labels, so those prove nothing. */
export function isMadeByRevision(claim: SeenClaim, revision: string, facts: Facts): boolean {
  if (claim.creator === "controller" || facts.memory.adopted?.includes(claim.metadata.uid)) return true;
  return claim.creator === undefined && revisionsOf(facts).some((set) => hasLabelOf(revision, claim, set));
}

/** If `sibling` is core-5d8f with the label hash=5d8f, then the claims of core-77c1 have hash=77c1. */
function hasLabelOf(revision: string, claim: SeenClaim, sibling: StatefulSet): boolean {
  const { name } = sibling.metadata;
  return Object.entries(sibling.spec.template.metadata.labels).some(([key, theirs]) => {
    const own = claim.metadata.labels[key];
    if (!own || !theirs || own === theirs || !name.endsWith(theirs)) return false;
    return revision === name.slice(0, -theirs.length) + own;
  });
}

/** A claim that a person made for a revision becomes that revision's when its pod mounts it. */
export function adoptedClaims(facts: Facts): string[] {
  const { seen, memory } = facts;
  const isMountedBy = ({ metadata }: StatefulSet, claim: string): boolean =>
    seen.pods.some(({ name, mounts }) => stemOf(name) === metadata.name && mounts.includes(claim));
  const fresh = claimsOfRevisions(facts)
    .filter(({ claim }) => claim.creator !== "controller")
    .filter(({ claim, set }) => claim.creator === undefined || isMountedBy(set, claim.metadata.name))
    .map(({ claim }) => claim.metadata.uid);
  const known = new Set([...(memory.adopted ?? []), ...fresh]);
  return seen.claims.map(({ metadata }) => metadata.uid).filter((uid) => known.has(uid));
}

/** The claims that lack the annotation of their kept revision, which may be gone by now. */
export function claimsToKeep(facts: Facts): SeenClaim[] {
  const owners = new Map(claimsOfRevisions(facts).map(({ claim, set }) => [claim, set]));
  const deleted = new Set(facts.seen.keptAndDeleted?.map(({ name }) => name));
  const templates = knownTemplates(facts);
  return facts.seen.claims.filter((claim) => {
    const { name, uid, annotations, deletionTimestamp } = claim.metadata;
    if (keepAnnotation in annotations || deletionTimestamp) return false;
    const owner = owners.get(claim);
    if (owner) return isPinned(owner.metadata);
    return facts.memory.toKeep?.includes(uid) || deleted.has(originOf(name, templates)?.set ?? "");
  });
}

/** A stamp that is older than the memory shows that the StatefulCluster has lost its status. */
export function forgottenRevisions(facts: Facts): string[] {
  const { seen, memory } = facts;
  const templates = knownTemplates(facts);
  const objects = [
    ...revisionsOf(facts).map(({ metadata }) => ({ metadata, revision: metadata.name })),
    ...seen.claims.map(({ metadata }) => ({ metadata, revision: originOf(metadata.name, templates)?.set })),
  ];
  const isBlank = memory.forgotten === undefined && memory.claimTemplates.length === 0;
  const forgotten = objects.filter(({ metadata, revision = "" }) =>
    isBlank ? stampAnnotation in metadata.annotations : memory.forgotten?.includes(revision),
  );
  return [...new Set(forgotten.flatMap(({ revision }) => revision ?? []))];
}
