import type { Context } from "../engine-kit/concern.ts";
import type { ListQuery } from "../kubernetes/api.ts";
import type { Resource } from "../kubernetes/resources.ts";

type Reader = Context["kubernetes"];

/**
 * A pass's concerns begin together, and ask for many of the same lists. Those that are asked for at the same instant
 * share a request. A later one never does, since its caller may rely on reading after something else.
 */
export function withSharedLists(kubernetes: Reader): Reader {
  let asked: { resource: Resource; query: string; items: Promise<unknown[]> }[] = [];

  function list<Item>(resource: Resource<Item>, listQuery: ListQuery): Promise<Item[]> {
    const query = JSON.stringify(listQuery);
    const same = asked.find((each) => each.resource === resource && each.query === query);
    if (same) return same.items as Promise<Item[]>;
    if (asked.length === 0) queueMicrotask(() => (asked = []));
    const items = kubernetes.list(resource, listQuery);
    asked.push({ resource, query, items });
    return items;
  }

  return { ...kubernetes, list };
}
