import type { Peer, Seen, View } from "../snapshot.ts";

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

/** How many nodes the ring lists in a data center. */
export function ownersIn(dataCenter: string, nodes: Node[]): number {
  const listed = [...nodes, ...nodes.flatMap(({ peers }) => peers)];
  return new Set(listed.flatMap((node) => (node.dataCenter === dataCenter && node.hostId) || [])).size;
}
