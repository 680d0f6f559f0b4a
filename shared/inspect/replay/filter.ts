import type { ClusterKey } from "../../model/names.ts";
import type { Entry } from "../recording/format.ts";

/** An empty list, like a part that is left out, lets everything through. */
export interface Filter {
  site?: string;
  namespace?: string;
  clusters?: Partial<ClusterKey>[];
  /** Event types, in full. */
  types?: string[];
  since?: Date;
  until?: Date;
}

export function isOfCluster(key: ClusterKey, { site, namespace, clusters = [] }: Filter): boolean {
  const fits = (wanted: Partial<ClusterKey>): boolean =>
    (wanted.site ?? key.site) === key.site &&
    (wanted.namespace ?? key.namespace) === key.namespace &&
    (wanted.name ?? key.name) === key.name;
  return fits({ site, namespace }) && (clusters.length === 0 || clusters.some(fits));
}

export function passesFilter(entry: Entry, filter: Filter): boolean {
  if (!isOfCluster(entry, filter)) return false;
  // An outcome is shown with its plan or not at all.
  if (entry.kind === "outcome") return true;
  const { types = [], since, until } = filter;
  if (since && new Date(entry.time) < since) return false;
  if (until && new Date(entry.time) > until) return false;
  if (types.length === 0) return true;
  if (entry.kind === "event") return types.includes(entry.event.type);
  return entry.kind === "plan" && entry.triggers.some(({ type }) => types.includes(type));
}
