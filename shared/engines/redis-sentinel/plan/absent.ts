import {
  containerHasStopped,
  containerIdOf,
  containerRuns,
  isRestarting,
} from "../../../engine-kit/container.ts";
import { isInDoubt, nodesVouch } from "../../../engine-kit/dead-nodes.ts";
import { expectedPodNames } from "../../../engine-kit/group.ts";
import { nodeOf } from "../../../engine-kit/nodes.ts";
import { claimsMountedBy } from "../../../kubernetes/declared.ts";
import type { Pod } from "../../../kubernetes/objects.ts";
import { isLive, isTerminating, wantedPodNames } from "../../../kubernetes/pod-state.ts";
import { type Address, formatAddress, isPlaceholder } from "../address.ts";
import { portOf } from "../spec.ts";
import { followedAddresses, type InPod, named, type Redis, type Replica, type View } from "./view.ts";

// What can be known of the Redis servers that gave no answer: whether they still run, and whether they hold data.

/** Who the master was: its pod's name, or its bare address if no pod is known to have had that. */
export function formerMasters(view: View): string[] {
  const { master } = view.memory;
  const nameOf = (address: Address): string =>
    view.redisAt(address) ?? (address.host === master?.ip ? master.pod : formatAddress(address));
  const followed = followedAddresses(view).filter((address) => !isPlaceholder(address));
  return [...new Set([...followed.map(nameOf), ...(master ? [master.pod] : [])])];
}

/** Pods in which a Redis runs, and may be in any state. A master that is just starting again is left out. */
export function silentPods(view: View): InPod[] {
  return view.redis.unknown.filter(({ pod }) => !isMasterRestarting(view, pod));
}

/** The last master's process has ended, and the new one in its pod takes no writes yet. */
function isMasterRestarting({ memory: { master }, seen, spec }: View, pod: Pod): boolean {
  const answer = seen.redis.answers[pod.metadata.name];
  if (master?.pod !== pod.metadata.name || !answer) return false;
  if (answer.kind === "answered") return answer.value.runId !== master.runId;
  const container = containerIdOf(pod, portOf(spec, "redis"));
  return answer.cause === "refused" && master.container !== undefined && container !== master.container;
}

/** The last master's pod, while the kubelet starts a container there that has not answered yet. */
export function restartingMaster(view: View): InPod | undefined {
  const { redis, memory, spec } = view;
  const stopped = redis.stopped.filter(({ pod }) => isRestarting(pod, portOf(spec, "redis")));
  const starting = redis.unknown.filter(
    ({ pod, answer }) => answer?.kind === "unreachable" && isMasterRestarting(view, pod),
  );
  return named([...stopped, ...starting], memory.master?.pod);
}

/**
 * The kubelet says nothing of a terminating pod until its last container has stopped, which can take a sidecar a minute.
 * But it starts no container there again, and closing its port is the last thing that Redis does.
 */
function hasClosedItsPort({ memory: { master }, seen }: View, pod: Pod): boolean {
  const answer = seen.redis.answers[pod.metadata.name];
  const isMasters = master?.pod === pod.metadata.name && master.ip === pod.status.podIP;
  const isRefused = answer?.kind === "unreachable" && answer.cause === "refused";
  return isMasters && master.onLoopback === true && isTerminating(pod) && isRefused;
}

/** Pods that are not members, or did not answer, and in which a Redis may run all the same. */
export function unseenPods(view: View): InPod[] {
  const port = portOf(view.spec, "redis");
  const leaving = view.seen.redis.pods.filter(
    (pod) => isTerminating(pod) && containerRuns(pod, port) && !hasClosedItsPort(view, pod),
  );
  return [...silentPods(view), ...leaving.map((pod) => ({ name: pod.metadata.name, pod }))];
}

/** To wait for such a pod is to wait for its node, which may never return. So Reknit asks a person instead. */
export function isOnSilentNode({ seen }: View, { pod }: InPod): boolean {
  return isInDoubt(nodeOf(seen.nodeFacts, pod));
}

type OldMaster =
  | { kind: "gone" }
  /** It will answer or go by itself. */
  | { kind: "may-run"; evidence: string }
  /** Kubernetes cannot tell, and will not until a node returns. */
  | { kind: "unproven"; evidence: string };

/** A timeout is never proof of death: only Kubernetes can show that no process of the old master runs. */
export function fateOfOldMaster(view: View): OldMaster {
  const silent = silentPods(view).find((server) => !isOnSilentNode(view, server));
  if (silent) return { kind: "may-run", evidence: `the state of ${silent.name} is unknown` };
  const fed = view.replicas.find(
    (replica) => isFed(view, replica) && !named(view.redis.known, view.redisAt(replica.upstream)),
  );
  if (fed)
    return { kind: "may-run", evidence: `${fed.name} still replicates from ${formatAddress(fed.upstream)}` };

  const former = formerMasters(view);
  const leaving = unseenPods(view).find(({ name }) => former.length === 0 || former.includes(name));
  if (leaving) {
    const { nodeName = "" } = leaving.pod.spec;
    const evidence = `${leaving.name} ${isTerminating(leaving.pod) ? "is still terminating" : "may still run"}`;
    return view.seen.nodes?.[nodeName] === false || isOnSilentNode(view, leaving)
      ? { kind: "unproven", evidence: `${evidence} on node ${nodeName}, which is not Ready` }
      : { kind: "may-run", evidence };
  }
  const [cutOff] = silentPods(view);
  if (cutOff)
    return {
      kind: "unproven",
      evidence: `the state of ${cutOff.name} is unknown, and its node is not Ready`,
    };
  // With no memory and blank sentinels, any member that is missing may have been the master.
  const suspects = view.memory.master ? former : [...former, ...vanishedMembers(view)];
  const doubtful = suspects.find((name) => !hasEnded(view, name));
  if (doubtful === undefined) return { kind: "gone" };
  const why = view.seen.nodes ? "a node that it may have run on is not Ready" : "Reknit could not list nodes";
  return { kind: "unproven", evidence: `the old master ${doubtful} has vanished, but ${why}` };
}

function vanishedMembers(view: View): string[] {
  return missingMembers(view).filter((name) => !named([...view.redis.unknown, ...view.redis.stopped], name));
}

function hasEnded(view: View, name: string): boolean {
  const { master } = view.memory;
  const remembered = master?.pod === name ? master : undefined;
  const pod = view.seen.redis.pods.find(
    ({ metadata, status }) => metadata.name === name && status.podIP === remembered?.ip,
  );
  const endedInPlace =
    pod !== undefined &&
    (named(view.redis.known, name) !== undefined ||
      containerHasStopped(pod, portOf(view.spec, "redis")) ||
      hasClosedItsPort(view, pod) ||
      isMasterRestarting(view, pod));
  return endedInPlace || nodesVouch(view.seen, remembered?.node);
}

/** The members that should exist and have not answered. */
export function missingMembers(view: View): string[] {
  return expectedPodNames(view.seen.redis).filter((name) => !named(view.redis.known, name));
}

export function missingWithClaims(view: View): string[] {
  const { statefulSets, pods } = view.seen.redis;
  const claimed = [
    ...statefulSets.filter(({ spec }) => spec.volumeClaimTemplates.length > 0).flatMap(wantedPodNames),
    ...pods.filter((pod) => claimsMountedBy(pod).length > 0).map(({ metadata }) => metadata.name),
  ];
  return missingMembers(view).filter((name) => claimed.includes(name));
}

/** Missing members that can come back with data: from a claim, or from the pod's own disk after a crash. */
export function missingWithData(view: View): string[] {
  const claimed = missingWithClaims(view);
  const keepsFiles = (pod: Pod): boolean =>
    isLive(pod) &&
    pod.status.containerStatuses.some(({ restartCount, state }) => restartCount > 0 || !state.waiting);
  const hasFiles = (name: string): boolean =>
    view.seen.redis.pods.some((pod) => pod.metadata.name === name && keepsFiles(pod));
  return missingMembers(view).filter((name) => claimed.includes(name) || hasFiles(name));
}

/** Longer than the first readiness check of the common charts takes to pass. */
const readyWithinSeconds = 45;

/**
 * A StatefulSet starts a pod only when those before it are Ready, and some charts take a replica for Ready only
 * while it has a master. The missing pods then never come until one is promoted.
 */
export function missingPodsAwaitMaster(view: View): boolean {
  const { statefulSets, pods } = view.seen.redis;
  const missing = missingMembers(view);
  // The wait only shows that these pods need a master, so once is enough.
  const isStuck = ({ pod, uptimeSeconds }: Redis): boolean =>
    (uptimeSeconds >= readyWithinSeconds || view.memory.master?.provisional === true) &&
    pod.status.conditions.some(({ type, status }) => type === "Ready" && status === "False");
  return (
    missing.length > 0 &&
    !pods.some(({ metadata }) => missing.includes(metadata.name)) &&
    statefulSets.every(({ spec }) => spec.podManagementPolicy !== "Parallel") &&
    view.redis.known.some(isStuck)
  );
}

/** A replica that is cut off takes a minute to notice. If one with no link has got further, this one receives nothing either. */
function isFed({ replicas }: View, { upstream, replid, offset }: Replica): boolean {
  const isFurther = (other: Replica): boolean =>
    !other.upstream.linked && other.replid === replid && other.offset > offset;
  return upstream.linked && !replicas.some(isFurther);
}
