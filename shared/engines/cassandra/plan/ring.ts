// What the nodes' answers say about the ring as a whole: who is in it, whether it takes writes, and whether it lost its data.

import { digest } from "../../../base/digest.ts";
import { groupBy } from "../../../base/group-by.ts";
import type { Finding, Plan } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Memory, Peer, Seen, View } from "../snapshot.ts";

/** A pod that answered, and that says it is in a ring. */
export interface Node extends Omit<View, "peers"> {
  pod: string;
  peers: Peer[];
}

export function hasJoined({ bootstrapped }: View): boolean {
  return bootstrapped === null || bootstrapped === "COMPLETED";
}

export function nodesOf({ answers, peers }: Seen): Node[] {
  return Object.entries(answers).flatMap(([pod, answer]) =>
    answer.kind === "answered" && hasJoined(answer.value)
      ? [{ ...answer.value, pod, peers: answer.value.peers.flatMap((index) => peers[index] ?? []) }]
      : [],
  );
}

/** The rings that the nodes form, largest first. Two are in one ring if either lists the other's host id. */
export function ringsOf(nodes: Node[]): Node[][] {
  const neighbours = new Map(nodes.map(({ hostId }) => [hostId, new Set<string>()]));
  for (const { hostId, peers } of nodes) {
    for (const { hostId: other } of peers) {
      if (other === null || !neighbours.has(other)) continue;
      neighbours.get(hostId)?.add(other);
      neighbours.get(other)?.add(hostId);
    }
  }

  const rings: Node[][] = [];
  const unplaced = new Set(neighbours.keys());
  for (const first of unplaced) {
    const ring = new Set([first]);
    for (const id of ring) {
      unplaced.delete(id);
      neighbours.get(id)?.forEach((other) => ring.add(other));
    }
    rings.push(nodes.filter(({ hostId }) => ring.has(hostId)));
  }
  return rings.toSorted((a, b) => b.length - a.length);
}

/** The nodes that this one lists and no longer hears from. Nodes that do not list each other are another fault. */
export function cutOffFrom({ unheard, peers }: Node, nodes: Node[]): Node[] {
  if (!unheard?.length) return [];
  const [silent, listed] = [new Set(unheard), new Set(peers.map(({ hostId }) => hostId))];
  return nodes.filter(({ pod, hostId }) => silent.has(pod) && listed.has(hostId));
}

/** How many nodes the ring lists in a data center. Pods are not counted, since one that has yet to join owns no data. */
function ownersIn(dataCenter: string, nodes: Node[]): number {
  const listed = [...nodes, ...nodes.flatMap(({ peers }) => peers)];
  return new Set(listed.flatMap((node) => (node.dataCenter === dataCenter && node.hostId) || [])).size;
}

export function mostNodesDown(nodes: Node[]): Finding[] {
  return [...groupBy(nodes, ({ dataCenter }) => dataCenter)].flatMap(([dataCenter, up]) => {
    const message = `Most nodes of data center ${dataCenter} do not answer, so writes that need a quorum are likely to fail. Bring them back with their volumes.`;
    return up.length * 2 < ownersIn(dataCenter, nodes) ? [finding("MostNodesDown", message)] : [];
  });
}

/** Whether some data center is so divided that none of its nodes hears from most of them. */
export function leavesNoMajority(nodes: Node[]): boolean {
  return [...groupBy(nodes, ({ dataCenter }) => dataCenter)].some(([dataCenter, up]) => {
    const reaches = up.flatMap((node) => (node.unheard ? [up.length - cutOffFrom(node, up).length] : []));
    const isDivided = reaches.length === up.length && reaches.some((reach) => reach < up.length);
    return isDivided && Math.max(...reaches) * 2 <= ownersIn(dataCenter, nodes);
  });
}

export function partitionsUnchecked(nodes: Node[]): Finding[] {
  if (nodes.length < 2 || nodes.some(({ unheard }) => unheard !== null)) return [];
  const message =
    "Reknit cannot read system_views.gossip_info, so it would not see nodes that are cut off from each other. The table needs Cassandra 4.1 or later, and a role that may SELECT from it.";
  return [finding("PartitionsUnchecked", message)];
}

/**
 * A ring keeps its data if its nodes are replaced one at a time, and then it always shares a host id with the last record.
 * If it shares none, its data is lost. That is certain only if every pod answered, and no disk of the ring waits for its pod.
 */
export function recordRing(
  nodes: Node[],
  before: Memory["hostIds"],
  complete: boolean,
): Pick<Memory, "hostIds"> & Pick<Plan, "losses"> {
  if (nodes.length === 0) return { hostIds: before };
  const listed = nodes.flatMap(({ hostId, peers }) => [
    hostId,
    ...peers.flatMap((peer) => peer.hostId ?? []),
  ]);
  const hostIds = [...new Set(listed)].toSorted();
  if (!before || before.some((id) => hostIds.includes(id))) return { hostIds };
  if (!complete) return { hostIds: before };
  const message =
    "The ring has none of the nodes that it had when Reknit last saw it, so it started again without their data. " +
    "Unless they were replaced one by one in the meantime, restore from a backup.";
  return { hostIds, losses: [{ id: `ring/${digest(before)}`, severity: "critical", message }] };
}
