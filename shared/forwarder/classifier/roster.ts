import { withoutOrdinal } from "../../kubernetes/pod-state.ts";
import type { DeletedSet } from "../../model/event.ts";
import { type Labels, matches } from "../../model/selector.ts";
import type { ClusterFacts, Interest, Role } from "./cluster.ts";
import type { Facts, MemberKind, ServiceFacts } from "./facts.ts";
import { multimap } from "./multimap.ts";
import { labelTerms, selectorIndex } from "./selector-index.ts";

export interface Cluster extends ClusterFacts {
  interests: (Interest & { cluster: Cluster })[];
  members: Set<Member>;
  /** The last few, to tell a StatefulSet that is recreated from one that is new. */
  deletedSets: string[];
  /** The last few that had the keep annotation. A pass may come too late to see it. */
  keptAndDeleted: DeletedSet[];
}

export type Owners = Map<Cluster, Role>;

export interface Member {
  facts: Facts;
  owners: Owners;
}

/** The clusters of one namespace, and the objects that belong to them. */
export class Roster {
  readonly clusters = new Map<string, Cluster>();
  readonly members: Record<MemberKind, Map<string, Member>> = {
    StatefulSet: new Map(),
    Pod: new Map(),
    Service: new Map(),
    PersistentVolumeClaim: new Map(),
  };
  readonly #interests = selectorIndex<Cluster["interests"][number]>();
  /** Pods and StatefulSets, by what may tie a Service or a claim to them. */
  readonly #ties = multimap<Member>();

  addCluster(facts: ClusterFacts): Cluster {
    const cluster: Cluster = {
      ...facts,
      interests: [],
      members: new Set(),
      deletedSets: [],
      keptAndDeleted: [],
    };
    cluster.interests = facts.interests.map((interest) => ({ ...interest, cluster }));
    for (const interest of cluster.interests) this.#interests.add(interest);
    this.clusters.set(cluster.name, cluster);
    return cluster;
  }

  removeCluster(cluster: Cluster): void {
    for (const interest of cluster.interests) this.#interests.delete(interest);
    for (const member of cluster.members) {
      member.owners.delete(cluster);
      if (member.owners.size === 0) this.drop(member.facts.kind, member.facts.name);
    }
    this.clusters.delete(cluster.name);
  }

  /** Replaces what is known of the object. One that nobody owns is not kept. */
  keep(member: Member): void {
    const { facts, owners } = member;
    this.drop(facts.kind, facts.name);
    if (owners.size === 0) return;
    this.members[facts.kind].set(facts.name, member);
    this.#ties.add(tiesOf(facts), member);
    for (const cluster of owners.keys()) cluster.members.add(member);
  }

  drop(kind: MemberKind, name: string): void {
    const member = this.members[kind].get(name);
    if (!member) return;
    this.members[kind].delete(name);
    this.#ties.delete(tiesOf(member.facts), member);
    for (const cluster of member.owners.keys()) cluster.members.delete(member);
  }

  ownersOf(facts: Facts): Owners {
    switch (facts.kind) {
      case "Pod":
        return this.ownersOfPod(facts.labels);
      case "StatefulSet":
        return new Map([...this.ownersOfPod(facts.podLabels), ...this.#selecting(facts.labels, "revision")]);
      case "Service":
        return this.#ownersOfService(facts);
      case "PersistentVolumeClaim": {
        const stem = withoutOrdinal(facts.name) ?? "";
        const users = [...this.#ties.get(`claim ${facts.name}`), ...this.#ties.get(`claims ${stem}`)];
        return new Map([...ownersOfAll(users), ...this.#selecting(facts.labels, "revision")]);
      }
    }
  }

  /** A pod with a monitor as its sidecar counts as a monitor. */
  ownersOfPod(labels: Labels): Owners {
    const found = this.#interests.matching(labels);
    const inRole = (wanted: Role): [Cluster, Role][] =>
      found.filter(({ role }) => role === wanted).map(({ cluster }) => [cluster, wanted]);
    return new Map([...inRole("member"), ...inRole("monitor")]);
  }

  #selecting(labels: Labels, wanted: Role): [Cluster, Role][] {
    const found = this.#interests.matching(labels).filter(({ role }) => role === wanted);
    return found.map(({ cluster }) => [cluster, wanted]);
  }

  #ownersOfService({ name, selector, ownerClusters }: ServiceFacts): Owners {
    const namedAfter = /^(.+)-(?:nodes|seeds)$/.exec(name)?.slice(1) ?? [];
    const named = [...ownerClusters, ...namedAfter].flatMap((owner) => this.clusters.get(owner) ?? []);
    return new Map([
      ...named.map((cluster): [Cluster, Role] => [cluster, "member"]),
      ...ownersOfAll([...this.#ties.get(`service ${name}`)]),
      ...this.#ownersOfPodsUnder(selector),
    ]);
  }

  #ownersOfPodsUnder(matchLabels: Labels): [Cluster, Role][] {
    const [fewest] = labelTerms(matchLabels)
      .map((term) => this.#ties.get(term))
      .toSorted((a, b) => a.size - b.size);
    if (!fewest) return [];
    const selected = [...fewest].filter(({ facts }) => matches({ matchLabels }, podLabelsOf(facts)));
    // A selector as narrow as the cluster's own will select its pods, though there may be none yet.
    return [...this.ownersOfPod(matchLabels), ...ownersOfAll(selected)];
  }
}

function ownersOfAll(members: Member[]): [Cluster, Role][] {
  return members.flatMap(({ owners }) => [...owners]);
}

function podLabelsOf(facts: Facts): Labels {
  return facts.kind === "StatefulSet" ? facts.podLabels : facts.labels;
}

function tiesOf(facts: Facts): string[] {
  if (facts.kind === "Pod")
    return [...labelTerms(facts.labels), ...facts.claims.map((name) => `claim ${name}`)];
  if (facts.kind !== "StatefulSet") return [];
  const claims = facts.claimStems.map((stem) => `claims ${stem}`);
  return [...labelTerms(facts.podLabels), `service ${facts.serviceName}`, ...claims];
}
