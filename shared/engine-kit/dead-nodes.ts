import { listNames } from "../base/list-names.ts";
import { claimsMountedBy } from "../kubernetes/declared.ts";
import { outOfServiceTaint } from "../kubernetes/node-state.ts";
import type { Pod } from "../kubernetes/objects.ts";
import { isFinished, isLive } from "../kubernetes/pod-state.ts";
import type { Finding } from "../model/plan.ts";
import type { Answer } from "./answer.ts";
import { commonFinding } from "./findings.ts";
import type { Group } from "./group.ts";
import { type NodeFacts, nodeOf, type NodeReadiness, type Nodes } from "./nodes.ts";

// A node that is not Ready may be only cut off, with its servers running on. Kubernetes has two proofs that it is dead:
// the out-of-service taint, and the deletion of its Node. Both can be taken back, so neither is ever remembered.

export function isDead(node: NodeFacts | undefined): boolean {
  return Boolean(node?.outOfService ?? node?.deleted);
}

/** It may be dead or only cut off, and Kubernetes cannot tell which. */
export function isInDoubt(node: NodeFacts | undefined): boolean {
  return node?.ready === false && !isDead(node);
}

/**
 * Whether Kubernetes' word that a pod has vanished proves that its process has ended. A pod that was
 * force-deleted from a silent node may still run, and if its node is unknown, that could be any node.
 */
export function nodesVouch(seen: { nodes?: NodeReadiness; nodeFacts?: Nodes }, nodeName?: string): boolean {
  const { nodes, nodeFacts } = seen;
  if (nodeName === undefined) return nodes !== undefined && Object.values(nodes).every(Boolean);
  // A node that the list lacks has been deleted.
  return nodes ? nodes[nodeName] !== false : isDead(nodeFacts?.[nodeName]);
}

/** A server that turns Reknit away runs too. */
export function showsLife(answer: Answer<unknown> | undefined): boolean {
  return answer !== undefined && (answer.kind === "answered" || answer.cause === "denied");
}

/**
 * The pods of a dead node still say Running, since no kubelet is left to say otherwise. This shows them as Failed,
 * as Kubernetes will once it clears them away. A Node can be deleted by mistake, so a sign of life outweighs the proof.
 */
export function failPodsOfDeadNodes<Some extends Group>(
  group: Some,
  nodes: Nodes | undefined,
  isAlive: (pod: Pod) => boolean,
): Some {
  const pods = group.pods.map((pod) => {
    const node = nodeOf(nodes, pod);
    if (!node || !isDead(node) || isFinished(pod) || isAlive(pod)) return pod;
    return { ...pod, status: { ...pod.status, phase: "Failed", reason: `its node ${describeDead(node)}` } };
  });
  return { ...group, pods };
}

function describeDead({ deleted }: NodeFacts): string {
  return deleted ? "has been deleted" : "is out of service";
}

/** What is stuck on a node, and what frees it. Give it the pods as `failPodsOfDeadNodes` left them. */
export function nodeFindings(namespace: string, pods: Pod[], nodes: Nodes = {}): Finding[] {
  const onNodes = Object.entries(nodes).flatMap(([name, node]) => {
    // A pod that holds both a server and its monitor is given twice.
    const here = new Map(pods.filter(({ spec }) => spec.nodeName === name).map((pod) => [nameOf(pod), pod]));
    if (isInDoubt(node))
      return notReady(
        name,
        [...here.values()].filter((pod) => !isFinished(pod)),
      );
    const stuck = [...here.values()].filter(isFinished);
    return isDead(node) && stuck.length > 0 ? dead(name, node, stuck, namespace) : [];
  });
  return [...onNodes, ...pods.filter(awaitsVolume).map((pod) => volumeOutOfReach(pod, namespace))];
}

function nameOf({ metadata }: Pod): string {
  return metadata.name;
}

function describeStuck(pods: Pod[]): string {
  const claims = pods.flatMap(claimsMountedBy);
  const volumes = claims.length > 0 ? ` Volume claims stuck there: ${listNames(claims)}.` : "";
  return `Pods stuck there: ${listNames(pods.map(nameOf))}.${volumes}`;
}

function notReady(node: string, pods: Pod[]): Finding {
  const taint = `kubectl taint node ${node} ${outOfServiceTaint}=nodeshutdown:NoExecute`;
  const message = [
    `Node ${node} is not Ready. It may be only cut off, so its servers may still run.`,
    pods.length > 0 ? describeStuck(pods) : "A pod was deleted from it, which does not stop its server.",
    `If it will not be back soon, first make sure that the machine is off. Then this frees its pods and volumes: ${taint}`,
  ].join(" ");
  return commonFinding("NodeNotReady", message, { target: { kind: "Node", name: node } });
}

function dead(node: string, facts: NodeFacts, pods: Pod[], namespace: string): Finding {
  const message = [
    `Node ${node} ${describeDead(facts)}, so its servers count as ended. ${describeStuck(pods)}`,
    "Kubernetes frees them in about a minute. If it does not, run:",
    `kubectl delete pod -n ${namespace} --force ${pods.map(nameOf).join(" ")}`,
  ].join(" ");
  return commonFinding("NodeDead", message, { target: { kind: "Node", name: node } });
}

/** The scheduler's words, before Kubernetes 1.33 and since. */
const volumeConflict = /volume node affinity conflict|PersistentVolume's node affinity/;

/** Its volume is tied to a node or zone that cannot take it. */
export function awaitsVolume(pod: Pod): boolean {
  const scheduled = pod.status.conditions.find(({ type }) => type === "PodScheduled");
  return isLive(pod) && scheduled?.status === "False" && volumeConflict.test(scheduled.message ?? "");
}

function volumeOutOfReach(pod: Pod, namespace: string): Finding {
  const objects = [...claimsMountedBy(pod).map((claim) => `pvc/${claim}`), `pod/${nameOf(pod)}`];
  const message = [
    `Pod ${nameOf(pod)} cannot start, because its volume is tied to a node or zone that cannot take it. Bring that node back, or add one in that zone.`,
    `Only if it is gone for good, and the other members hold the data, give up this copy: kubectl delete -n ${namespace} ${objects.join(" ")}`,
  ].join(" ");
  return commonFinding("VolumeOutOfReach", message, { target: { kind: "Pod", name: nameOf(pod) } });
}
