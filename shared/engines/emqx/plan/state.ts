import type { Unreachable } from "../../../engine-kit/answer.ts";
import type { BrokerNode, Seen } from "../snapshot.ts";
import { placeOf, runsOn } from "./names.ts";

export interface View {
  pod: string;
  nodes: BrokerNode[];
}

export interface StoppedNode {
  node: string;
  /** A core that lists it. */
  via: string;
  /** Only `replaced` may be removed. `elsewhere`: it is not named after a pod of this namespace. */
  cause: "replaced" | "pod-exists" | "wanted" | "elsewhere";
}

export type State =
  | { kind: "no-cores" }
  | { kind: "unreachable"; silent: { pod: string; answer: Unreachable }[] }
  | { kind: "split"; views: View[] }
  | { kind: "unasked"; nodes: string[] }
  | { kind: "agreed"; cores: number; stopped: StoppedNode[] };

export function classify(seen: Seen): State {
  const silent = seen.views.flatMap(({ pod, answer }) =>
    answer.kind === "answered" ? [] : [{ pod, answer }],
  );
  if (silent.length > 0) return { kind: "unreachable", silent };

  const views = coreViews(seen);
  if (!views[0]) return { kind: "no-cores" };
  if (isSplit(views)) return { kind: "split", views };
  const cores = runningCores(views[0]);
  if (cores.length > views.length) {
    const asked = new Set(views.map((view) => ownNode(view, seen)?.node));
    return { kind: "unasked", nodes: cores.filter((node) => !asked.has(node)) };
  }
  return { kind: "agreed", cores: cores.length, stopped: stoppedNodes(views, seen) };
}

export function isSplit(views: View[]): boolean {
  const [cores = [], ...others] = views.map(runningCores);
  return cores.length < views.length || others.some((other) => other.join() !== cores.join());
}

/** A replicant that no label gave away has been asked too, but has no say. */
export function coreViews(seen: Seen): View[] {
  return seen.views
    .flatMap(({ pod, answer }) => (answer.kind === "answered" ? [{ pod, nodes: answer.value }] : []))
    .filter((view) => ownNode(view, seen)?.role !== "replicant");
}

export function runningNodes({ nodes }: View): BrokerNode[] {
  return nodes.filter(({ node_status }) => node_status === "running");
}

export function runningCores(view: View): string[] {
  return runningNodes(view)
    .filter(({ role }) => role === "core")
    .map(({ node }) => node)
    .toSorted();
}

function ownNode(view: View, { group }: Seen): BrokerNode | undefined {
  const pod = group.pods.find(({ metadata }) => metadata.name === view.pod);
  return pod && runningNodes(view).find(({ node }) => runsOn(node, pod));
}

function stoppedNodes(views: View[], seen: Seen): StoppedNode[] {
  const homes = new Set(views.map((view) => placeOf(ownNode(view, seen)?.node ?? "")?.home));
  const running = new Set(views.flatMap(runningNodes).map(({ node }) => node));
  const listedBy = new Map(views.flatMap(({ pod, nodes }) => nodes.map(({ node }) => [node, pod] as const)));

  function causeOf(node: string): StoppedNode["cause"] {
    const place = placeOf(node);
    if (!place || !homes.has(place.home)) return "elsewhere";
    if (seen.existingPods.includes(place.pod)) return "pod-exists";
    return seen.wantedPods.includes(place.pod) ? "wanted" : "replaced";
  }

  return [...listedBy]
    .filter(([node]) => !running.has(node))
    .map(([node, via]) => ({ node, via, cause: causeOf(node) }))
    .toSorted((a, b) => a.node.localeCompare(b.node));
}
