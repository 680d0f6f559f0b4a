import { groupBy } from "../../../base/group-by.ts";
import { listNames } from "../../../base/list-names.ts";
import { type Finding, pageAfterMs } from "../../../model/plan.ts";
import type { Peer } from "../snapshot.ts";
import { partition } from "./partition.ts";
import { type Node, ringsOf } from "./ring.ts";

export interface RingFault extends Finding {
  /** With the code, it tells this fault from others of its kind, from pass to pass. */
  subject: string;
}

interface Row extends Peer {
  /** The pod whose table holds the row. */
  pod: string;
}

/**
 * Where the nodes' views differ, worst first. A node's identity is its host id, never its address.
 * None of this is repaired: removing a node takes nodetool, and merging two rings risks data.
 */
export function ringFaults(nodes: Node[], everyPodAnswered: boolean): RingFault[] {
  const rings = ringsOf(nodes);
  const rows = nodes.flatMap(({ pod, peers }) => peers.map((peer) => ({ ...peer, pod })));
  return [
    ...wrongCluster(nodes),
    ...splitRing(rings),
    ...duplicateIds(nodes),
    ...partition(nodes).map((finding) => ({ ...finding, subject: "" })),
    ...rings.flatMap(unlistedNodes),
    ...staleAddresses(nodes, rows),
    // A pod that did not answer could be the owner of any id.
    ...(everyPodAnswered ? ghostPeers(nodes, rows) : []),
    ...damagedRows(nodes),
    ...rings.flatMap(schemaDisagreement),
  ];
}

/** A rollout keeps a fault from being confirmed. The time limit makes it page even if the rollout never ends. */
const needsPerson = { severity: "critical", criticalAfterMs: pageAfterMs } as const;

const pods = (items: { pod: string }[]): string => listNames(items.map(({ pod }) => pod));

const sides = (groups: [string, Node[]][]): string =>
  listNames(groups.map(([value, nodes]) => `${value} (${pods(nodes)})`));

function about({ pod }: Node, code: string, message: string): RingFault {
  return { code, subject: pod, severity: "warning", message, target: { kind: "Pod", name: pod } };
}

function wrongCluster(nodes: Node[]): RingFault[] {
  const clusters = [...groupBy(nodes, (node) => `"${node.clusterName}" with ${node.partitioner}`)];
  if (clusters.length < 2) return [];
  const message = `The pods belong to different clusters: ${sides(clusters)}. Narrow the selector, or correct cluster_name and partitioner.`;
  return [{ code: "WrongCluster", subject: "", ...needsPerson, message }];
}

function splitRing(rings: Node[][]): RingFault[] {
  if (rings.length < 2) return [];
  const message =
    `The nodes form ${rings.length} rings that do not know each other: ${listNames(rings.map((ring) => `(${pods(ring)})`))}. ` +
    "Each may have taken writes, so Reknit does not merge them. Move clients to one, save the others' data, then wipe those nodes and let them join it.";
  return [{ code: "SplitRing", subject: "", severity: "warning", criticalAfterMs: pageAfterMs, message }];
}

function duplicateIds(nodes: Node[]): RingFault[] {
  return [...groupBy(nodes, ({ hostId }) => hostId)]
    .filter(([, twins]) => twins.length > 1)
    .map(([hostId, twins]) => ({
      code: "DuplicateHostId",
      subject: hostId,
      ...needsPerson,
      message: `Pods ${pods(twins)} all have host id ${hostId}, as when a volume is copied. Stop the copy, and let it join from an empty volume.`,
    }));
}

function unlistedNodes(ring: Node[]): RingFault[] {
  const views = ring.map(({ pod, hostId, peers }) => ({
    pod,
    ids: new Set([hostId, ...peers.map((peer) => peer.hostId)]),
  }));
  return ring.flatMap((node) => {
    const unaware = views.filter(({ ids }) => !ids.has(node.hostId));
    const message = `Pod ${node.pod} (host id ${node.hostId}) is missing from the ring as seen by ${pods(unaware)}. Check that they can reach each other on the gossip port, and compare nodetool gossipinfo.`;
    return unaware.length > 0 ? [about(node, "RingDisagreement", message)] : [];
  });
}

function staleAddresses(nodes: Node[], rows: Row[]): RingFault[] {
  const rowsById = groupBy(rows, ({ hostId }) => hostId ?? "");
  return nodes.flatMap((node) => {
    const stale = rowsById.get(node.hostId)?.filter(({ address }) => address !== node.address) ?? [];
    const message = `Pod ${node.pod} is at ${node.address}, but is listed at ${listNames(stale.map(({ address }) => address))} by ${pods(stale)}. Check that the seeds Service resolves, then restart ${node.pod} so that it announces itself.`;
    return stale.length > 0 ? [about(node, "StaleAddress", message)] : [];
  });
}

function ghostPeers(nodes: Node[], rows: Row[]): RingFault[] {
  const known = new Set(nodes.map(({ hostId }) => hostId));
  // Other data centers have pods of their own, elsewhere.
  const ours = new Set<string | null>(nodes.map(({ dataCenter }) => dataCenter));
  const ghosts = rows.filter((row) => row.hostId && !known.has(row.hostId) && ours.has(row.dataCenter));
  return [...groupBy(ghosts, ({ hostId }) => hostId ?? "")].map(([hostId, listed]) => ({
    code: "GhostPeer",
    subject: hostId,
    severity: "warning",
    message: `No pod has host id ${hostId}, yet it is listed at ${listNames(listed.map(({ address }) => address))} by ${pods(listed)}. If nodetool status shows it down and it will not return, run: nodetool removenode ${hostId}`,
  }));
}

function damagedRows(nodes: Node[]): RingFault[] {
  return nodes.flatMap((node) => {
    const damaged = [...groupBy(node.peers, ({ hostId }) => hostId ?? "")].flatMap(([hostId, rows]) =>
      rows.filter(({ hasTokens }) => hostId === "" || rows.length > 1 || !hasTokens),
    );
    const message = `Pod ${node.pod} has damaged rows in system.peers, for ${listNames(damaged.map(({ address }) => address))}: no host id, no tokens, or one id twice. Drivers may skip those nodes. Compare with nodetool status, and restart the pod.`;
    return damaged.length > 0 ? [about(node, "DamagedPeerRow", message)] : [];
  });
}

/** Releases digest a schema differently, so only nodes of one release are compared. */
function schemaDisagreement(ring: Node[]): RingFault[] {
  return [...groupBy(ring, ({ release }) => release)].flatMap(([release, nodes]) => {
    const versions = [...groupBy(nodes, ({ schemaVersion }) => schemaVersion ?? "none")];
    const message = `The nodes on ${release} disagree on the schema: ${sides(versions)}. Make no schema changes, and restart the nodes of the minority one at a time.`;
    const fault: RingFault = { code: "SchemaDisagreement", subject: release, severity: "warning", message };
    return versions.length > 1 ? [fault] : [];
  });
}
