import * as z from "zod";
import type { Engine } from "../../engine-kit/engine.ts";
import type { DeletedSet, EventData, FunctionName } from "../../model/event.ts";
import type { Selector } from "../../model/selector.ts";
import { readCluster } from "./cluster.ts";
import { type Header, headerSchema, type Kind, kinds, type MemberKind, readFacts } from "./facts.ts";
import { Roster } from "./roster.ts";
import { clusterGone, clusterSeen, memberGone, memberSeen, type Notice } from "./transitions.ts";

export interface ClusterName {
  namespace: string;
  name: string;
}

/** An event, but for its site, id and time. */
export interface Hint extends ClusterName {
  to: FunctionName;
  data: EventData;
  /** Objects that were dropped as nobody's may belong to the cluster now: a backfill finds them. */
  widened?: boolean;
}

/** A list under way. Give `add` every item, and call `finish` only if the list was whole. */
export interface Listing {
  add(object: unknown): Hint[];
  finish(): Hint[];
}

export interface Backfill {
  add(object: unknown): void;
  close(): void;
}

const watchEventSchema = z.object({
  type: z.string(),
  object: z.looseObject({ kind: z.string().optional() }),
});
const changeTypes = new Set(["ADDED", "MODIFIED", "DELETED"]);

/**
 * Turns changes to objects into hints. It has no I/O, clock or randomness. An object that does not
 * parse throws a ZodError and changes nothing.
 */
export class Classifier {
  readonly #engines: Record<string, Engine> | undefined;
  /** Only for namespaces that have a cluster. */
  readonly #rosters = new Map<string, Roster>();
  readonly #backfills = new Set<{ kind: Kind; namespace: string; overtaken: Set<string> }>();

  constructor(engines?: Record<string, Engine>) {
    this.#engines = engines;
  }

  /** Takes one watch event as the API server or kubectl prints it. Bookmarks and other kinds give nothing. */
  classify(event: unknown): Hint[] {
    const { type, object } = watchEventSchema.parse(event);
    const kind = kinds.find((watched) => watched === object.kind);
    if (!kind || !changeTypes.has(type)) return [];
    const header = headerSchema.parse(object).metadata;
    for (const open of this.#backfills)
      if (open.kind === kind && open.namespace === header.namespace) open.overtaken.add(header.name);
    return this.#take(kind, header, object, type === "DELETED");
  }

  /** Compares a full list with what is known, to find what a broken watch missed. */
  relist(kind: Kind): Listing {
    const unseen = new Map(
      [...this.#rosters].map(([namespace, roster]) => [namespace, namesIn(roster, kind)]),
    );
    return {
      add: (object) => {
        const header = headerSchema.parse(object).metadata;
        unseen.get(header.namespace)?.delete(header.name);
        return this.#take(kind, header, object, false);
      },
      finish: () =>
        [...unseen].flatMap(([namespace, names]) =>
          [...names].flatMap((name) => this.#within(namespace, (roster) => vanished(roster, kind, name))),
        ),
    };
  }

  /**
   * Takes in objects that were dropped before their cluster was known. Open it before asking for the
   * list: whatever the watch says from then on overrules the list, which may be older.
   */
  backfill(kind: MemberKind, namespace: string): Backfill {
    const open = { kind, namespace, overtaken: new Set<string>() };
    this.#backfills.add(open);
    return {
      add: (object) => {
        const { name } = headerSchema.parse(object).metadata;
        const roster = this.#rosters.get(namespace);
        const known = roster?.members[kind].get(name);
        if (!roster || (!known && open.overtaken.has(name))) return;
        const facts = known?.facts ?? readFacts[kind](object);
        roster.keep({ facts, owners: roster.ownersOf(facts) });
      },
      close: () => void this.#backfills.delete(open),
    };
  }

  clusters(): ClusterName[] {
    return [...this.#rosters].flatMap(([namespace, roster]) =>
      [...roster.clusters.keys()].map((name) => ({ namespace, name })),
    );
  }

  has({ namespace, name }: ClusterName): boolean {
    return this.#rosters.get(namespace)?.clusters.has(name) ?? false;
  }

  keptAndDeleted({ namespace, name }: ClusterName): DeletedSet[] {
    return this.#rosters.get(namespace)?.clusters.get(name)?.keptAndDeleted ?? [];
  }

  podSelectors({ namespace, name }: ClusterName): Selector[] {
    const interests = this.#rosters.get(namespace)?.clusters.get(name)?.interests ?? [];
    return interests.filter(({ role }) => role !== "revision").map(({ selector }) => selector);
  }

  /** How many objects of a kind are kept. */
  count(kind: Kind): number {
    return [...this.#rosters.values()].reduce((sum, roster) => sum + keptIn(roster, kind).size, 0);
  }

  #take(kind: Kind, { namespace, name, labels }: Header, object: unknown, deleted: boolean): Hint[] {
    if (kind === "StatefulCluster")
      return this.#within(namespace, (roster) =>
        deleted ? clusterGone(roster, name) : clusterSeen(roster, readCluster(object, this.#engines)),
      );
    const roster = this.#rosters.get(namespace);
    if (!roster) return [];
    if (kind === "Pod" && !roster.members.Pod.has(name) && roster.ownersOfPod(labels).size === 0) return [];
    return this.#within(namespace, () =>
      (deleted ? memberGone : memberSeen)(roster, readFacts[kind](object)),
    );
  }

  #within(namespace: string, change: (roster: Roster) => Notice[]): Hint[] {
    const roster = this.#rosters.get(namespace) ?? new Roster();
    const notices = change(roster);
    if (roster.clusters.size > 0) this.#rosters.set(namespace, roster);
    else this.#rosters.delete(namespace);
    return notices.map(({ to, cluster, reason, object, widened }) => ({
      to,
      namespace,
      name: cluster.name,
      data: { reason, object },
      ...(widened && { widened }),
    }));
  }
}

function keptIn(roster: Roster, kind: Kind): ReadonlyMap<string, unknown> {
  return kind === "StatefulCluster" ? roster.clusters : roster.members[kind];
}

function namesIn(roster: Roster, kind: Kind): Set<string> {
  return new Set(keptIn(roster, kind).keys());
}

function vanished(roster: Roster, kind: Kind, name: string): Notice[] {
  if (kind === "StatefulCluster") return clusterGone(roster, name);
  const known = roster.members[kind].get(name);
  return known ? memberGone(roster, known.facts) : [];
}
