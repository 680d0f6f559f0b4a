import type { Group } from "../../engine-kit/group.ts";
import { portsOf } from "../../kubernetes/declared.ts";
import type { Service, StatefulSet } from "../../kubernetes/objects.ts";
import { isLive, withoutOrdinal } from "../../kubernetes/pod-state.ts";
import { type Labels, matches, type Selector } from "../../model/selector.ts";
import type { Labelled, WantedService } from "./needs.ts";

/** A Service with no selector selects nothing. */
export function selects({ spec }: Service, labels: Labels): boolean {
  return Object.keys(spec.selector ?? {}).length > 0 && matches({ matchLabels: spec.selector }, labels);
}

/** Whether a Service's port leads to this port of the group's pods, by number or by name. */
export function leadsTo(entry: Service["spec"]["ports"][number], port: number, { pods }: Group): boolean {
  const target = entry.targetPort ?? entry.port;
  if (typeof target === "number") return target === port;
  const named = pods.flatMap(portsOf).find(({ name }) => name === target);
  return (named?.containerPort ?? entry.port) === port;
}

/** The live pods, of the whole group or of some StatefulSets. Where there are none, their templates stand in. */
export function membersOf(group: Group, only?: StatefulSet[]): Labelled[] {
  const pods = group.pods
    .filter(isLive)
    .filter(({ metadata }) => !only || only.some((set) => isPodOf(set, metadata.name)))
    .map(({ metadata }) => ({ name: metadata.name, labels: metadata.labels }));
  if (pods.length > 0) return pods;
  return (only ?? [...group.statefulSets, ...group.deployments]).map(({ metadata, spec }) => ({
    name: `the future pods of ${metadata.name}`,
    labels: spec.template.metadata.labels,
  }));
}

function isPodOf({ metadata }: StatefulSet, podName: string): boolean {
  return withoutOrdinal(podName) === metadata.name;
}

/** The part of a selector that a Service can say, and whether that is all of it. */
export function equalitiesOf({ matchLabels, matchExpressions = [] }: Selector): {
  labels: Labels;
  exact: boolean;
} {
  const single = matchExpressions.flatMap(({ key, operator, values: [value, ...more] = [] }) =>
    operator === "In" && value !== undefined && more.length === 0 ? [[key, value] as const] : [],
  );
  return {
    labels: { ...matchLabels, ...Object.fromEntries(single) },
    exact: single.length === matchExpressions.length,
  };
}

/**
 * The selector for a new Service. It is never updated, so it takes only labels that last: those that
 * the spec names, and those of the StatefulSets' own selectors, which cannot change.
 */
export function selectorFor(wanted: WantedService, selector: Selector, group: Group): Labels {
  const { labels, exact } = equalitiesOf(selector);
  const sets = wanted.statefulSets ?? (exact ? [] : group.statefulSets);
  const named = new Set(selector.matchExpressions?.map(({ key }) => key));
  const alike = sharedBy(membersOf(group, wanted.statefulSets).map((member) => member.labels));
  return {
    ...Object.fromEntries(Object.entries(alike).filter(([key]) => named.has(key))),
    ...sharedBy(sets.map(({ spec }) => spec.selector.matchLabels)),
    ...labels,
  };
}

function sharedBy([first = {}, ...others]: Labels[]): Labels {
  return Object.fromEntries(
    Object.entries(first).filter(([key, value]) => others.every((labels) => labels[key] === value)),
  );
}
