import { seconds } from "../base/duration.ts";
import type { Context, Named } from "../engine-kit/concern.ts";
import { orUnknown } from "../engine-kit/read-group.ts";
import type { Resource } from "../kubernetes/resources.ts";
import type { Trigger } from "../model/journal.ts";

// No query selects a StatefulSet by its template, a Service by its selector or a claim by its pod. If each pass listed
// them all, the clusters of one namespace would cost their square. So a recent list says which names to ask for.
// Such a read is fresh, but can miss an object that is newer than the list. It is therefore trusted only to show that
// nothing has changed: a pass that would act or report news first calls `missedAny`.

const namesTrustedMs = seconds(60);
/** A list this short costs no more than a few reads by name. */
const fewObjects = 16;
/** A request costs about as much as this many more objects in a reply. */
const objectsPerRequest = 4;

interface Listed {
  /** When it was asked for. */
  at: number;
  items: Named[];
}

/** The latest long lists of one site, by kind and namespace. Its passes share them, and they are never stored. */
export type RecentLists = Map<Resource, Map<string, Listed>>;

export interface NamespaceLists extends Required<Pick<Context, "listRelevant">> {
  /** Whether anything has been read by name. */
  areNarrow(): boolean;
  /** Whether whole lists show, or may show, an object that was not read. From now on every list is whole. */
  missedAny(): Promise<boolean>;
}

interface Source extends Pick<Context, "kubernetes" | "cluster"> {
  recent: RecentLists;
  triggers: Trigger[];
  now(): number;
}

/** One concern's lists in one pass. */
export function namespaceLists(source: Source): NamespaceLists {
  const { kubernetes, recent, triggers } = source;
  const { namespace } = source.cluster;
  const narrowReads: (() => Promise<boolean>)[] = [];
  // A person who asks for a pass may just have made something.
  let mustBeWhole = triggers.some(({ reason }) => reason === "Requested");

  const isTrusted = ({ at }: Listed): boolean => Math.abs(source.now() - at) < namesTrustedMs;

  async function listWhole<Item extends Named>(resource: Resource<Item>): Promise<Item[]> {
    const at = source.now();
    const items = await kubernetes.list(resource, { namespace });
    const ofKind = recent.get(resource) ?? new Map<string, Listed>();
    recent.set(resource, ofKind);
    for (const [name, listed] of ofKind) if (!isTrusted(listed)) ofKind.delete(name);
    if (items.length > fewObjects) ofKind.set(namespace, { at, items });
    else ofKind.delete(namespace);
    return items;
  }

  return {
    async listRelevant<Item extends Named>(
      resource: Resource<Item>,
      learn: () => Promise<(item: Item) => boolean>,
    ) {
      const listed = recent.get(resource)?.get(namespace);
      if (mustBeWhole || !listed || !isTrusted(listed)) return listWhole(resource);
      const isRelevant = await learn();
      const names = new Set([
        ...(listed.items as Item[]).filter(isRelevant).map(({ metadata }) => metadata.name),
        ...triggers.flatMap(({ object }) => (object?.kind === resource.kind ? object.name : [])),
      ]);
      if (names.size * objectsPerRequest >= listed.items.length) return listWhole(resource);
      // A list of one name needs no permission to get.
      const reads = [...names]
        .toSorted()
        .map((name) => kubernetes.list(resource, { namespace, fields: { "metadata.name": name } }));
      const items = (await Promise.all(reads)).flat();
      const read = new Set(items.map(({ metadata }) => metadata.uid));
      narrowReads.push(async () => {
        const all = await orUnknown(listWhole(resource));
        return all?.some((item) => isRelevant(item) && !read.has(item.metadata.uid)) ?? true;
      });
      return items;
    },
    areNarrow: () => narrowReads.length > 0,
    async missedAny() {
      mustBeWhole = true;
      return (await Promise.all(narrowReads.splice(0).map((missed) => missed()))).includes(true);
    },
  };
}
