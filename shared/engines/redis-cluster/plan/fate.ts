import { containerHasStopped, containerIdOf, containerRuns } from "../../../engine-kit/container.ts";
import { isDead, nodesVouch } from "../../../engine-kit/dead-nodes.ts";
import type { Pod } from "../../../kubernetes/objects.ts";
import { isFinished } from "../../../kubernetes/pod-state.ts";
import type { Sighting } from "../snapshot.ts";
import { portOf } from "../spec.ts";
import { peerOf, type View } from "./view.ts";

/**
 * What has become of an id that does not answer. A timeout is no proof, so it is `unknown` unless Kubernetes shows more.
 * One that has `ended` may start again from its volume. One that is `gone` cannot.
 */
export type Fate = "unknown" | "ended" | "gone";

export function fateOf(id: string, view: View): Fate {
  if (feedsReplica(id, view)) return "unknown";
  const sighting = view.memory.servers[id];
  return sighting ? fateInPod(sighting, view) : fateWithoutMemory(id, view);
}

function feedsReplica(id: string, { members, servers }: View): boolean {
  return members.some((replica) => {
    const isFed = replica.self.follows === id && replica.upstream?.linked && !peerOf(replica, id)?.failing;
    return (
      isFed && !servers.some(({ self, replid }) => self.follows === undefined && replid === replica.replid)
    );
  });
}

function fateInPod(sighting: Sighting, view: View): Fate {
  const { servers, absent, seen } = view;
  const pod = podNamed(sighting.pod, view);
  const isReplaced = servers.some(({ name }) => name === sighting.pod);
  if (!isReplaced && pod && containerRuns(pod, portOf(view.spec))) return "unknown";
  const kubeletSaysSo =
    pod && pod.spec.nodeName === sighting.node && (isReplaced || containerHasStopped(pod, portOf(view.spec)));
  if (!kubeletSaysSo && !nodeVouches(sighting, view)) return "unknown";
  if (isReplaced) return "gone";
  const isWanted = absent.some(({ name }) => name === sighting.pod);
  return isWanted || (seen.podsWithClaims?.includes(sighting.pod) ?? true) ? "ended" : "gone";
}

/** A pod that was force-deleted from a silent node may still run there. */
function nodeVouches({ node }: Sighting, { seen }: View): boolean {
  const facts = seen.nodeFacts?.[node ?? ""];
  return facts ? facts.ready || isDead(facts) : nodesVouch(seen, node);
}

/** It could be any pod that does not answer, or one that the selector misses. */
function fateWithoutMemory(id: string, view: View): Fate {
  const addresses = new Set(view.servers.map(({ pod }) => pod.status.podIP));
  const isSilent = view.missing.get(id)?.every(({ failing, ip }) => failing ?? addresses.has(ip));
  const mayRun = view.absent.some(({ pod }) => pod && containerRuns(pod, portOf(view.spec)));
  if (!isSilent || mayRun || !nodesVouch(view.seen)) return "unknown";
  return podsThatMayReturn(view).length > 0 ? "ended" : "gone";
}

/** Those that do not answer, and are wanted or have left a volume. */
export function podsThatMayReturn({ absent, servers, seen }: View): string[] {
  const silent = seen.podsWithClaims?.filter((pod) => !servers.some(({ name }) => name === pod)) ?? [];
  return [...new Set([...absent.map(({ name }) => name), ...silent])];
}

export function podNamed(name: string, { group }: View): Pod | undefined {
  return group.pods.find(({ metadata }) => metadata.name === name);
}

/** Whether the id's pod has run a server since the one that Reknit saw. That one may have taken writes alone. */
export function ranUnseen(sighting: Sighting, view: View): boolean {
  const pod = podNamed(sighting.pod, view);
  const container = pod && !isFinished(pod) ? containerIdOf(pod, portOf(view.spec)) : undefined;
  return container !== undefined && container !== sighting.container;
}

/** For a message. */
export function describeId(id: string, { memory }: View): string {
  return memory.servers[id]?.pod ?? `with the id ${id.slice(0, 8)}`;
}
