import { isDeepStrictEqual } from "node:util";
import { maxKeptAndDeleted } from "../../model/event.ts";
import type { ClusterFacts, Interest } from "./cluster.ts";
import type { Facts, Kind } from "./facts.ts";
import type { Cluster, Roster } from "./roster.ts";
import { changed, judgeChange, judgeDeletion, type Verdict } from "./rules.ts";

const deletedSetsKept = 16;

export interface Notice extends Verdict {
  cluster: Cluster;
  object: { kind: Kind; name: string; uid: string };
  /** Objects that were dropped as nobody's may belong to the cluster now. */
  widened: boolean;
}

export function clusterSeen(roster: Roster, facts: ClusterFacts): Notice[] {
  const known = roster.clusters.get(facts.name);
  const same = known?.uid === facts.uid;
  if (same && known.version === facts.version) return [];
  if (same && isDeepStrictEqual(known.interests.map(bare), facts.interests.map(bare))) {
    known.version = facts.version;
    return [aboutCluster(known, "Edited", false)];
  }
  if (known) roster.removeCluster(known);
  return [aboutCluster(roster.addCluster(facts), same ? "Edited" : "Added", true)];
}

export function clusterGone(roster: Roster, name: string): Notice[] {
  const known = roster.clusters.get(name);
  if (!known) return [];
  roster.removeCluster(known);
  return [aboutCluster(known, "Deleted", false)];
}

export function memberSeen(roster: Roster, after: Facts): Notice[] {
  const stored = roster.members[after.kind].get(after.name);
  const notices = stored && stored.facts.uid !== after.uid ? memberGone(roster, stored.facts) : [];
  const known = roster.members[after.kind].get(after.name);
  const owners = roster.ownersOf(after);

  for (const cluster of known?.owners.keys() ?? [])
    if (!owners.has(cluster)) notices.push(aboutMember(cluster, after, changed("Left")));
  for (const [cluster, role] of owners) {
    const before = known?.owners.has(cluster) ? known.facts : undefined;
    const verdict = judgeChange({ cluster, role, before, after });
    const widened = !before && after.kind === "StatefulSet";
    if (verdict) notices.push({ ...aboutMember(cluster, after, verdict), widened });
  }
  roster.keep({ facts: after, owners });
  return notices;
}

/** Its last state counts too: it may have come to belong to a cluster without ever being kept. */
export function memberGone(roster: Roster, last: Facts): Notice[] {
  const known = roster.members[last.kind].get(last.name);
  const clusters = [...new Set([...(known?.owners.keys() ?? []), ...roster.ownersOf(last).keys()])];
  roster.drop(last.kind, last.name);
  if (last.kind === "StatefulSet")
    for (const cluster of clusters) {
      const { name, uid, kept } = last;
      cluster.deletedSets = [...cluster.deletedSets, name].slice(-deletedSetsKept);
      if (kept) cluster.keptAndDeleted = [...cluster.keptAndDeleted, { name, uid }].slice(-maxKeptAndDeleted);
    }
  return clusters.map((cluster) => aboutMember(cluster, last, judgeDeletion(last)));
}

function bare({ role, selector }: Interest): Interest {
  return { role, selector };
}

function aboutCluster(cluster: Cluster, reason: string, widened: boolean): Notice {
  const { name, uid } = cluster;
  return { ...changed(reason), cluster, object: { kind: "StatefulCluster", name, uid }, widened };
}

function aboutMember(cluster: Cluster, { kind, name, uid }: Facts, verdict: Verdict): Notice {
  return { ...verdict, cluster, object: { kind, name, uid }, widened: false };
}
