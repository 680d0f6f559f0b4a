// Where the nodes disagree about the ring. Reknit repairs none of this: removing a node takes nodetool, and merging two
// rings risks data. A node's identity is its host id, and never its address.

import { milliseconds } from "../../../base/duration.ts";
import { groupBy } from "../../../base/group-by.ts";
import { listNames } from "../../../base/list-names.ts";
import { desiredCount, type Group } from "../../../engine-kit/group.ts";
import { aboutPod } from "../../../engine-kit/roster.ts";
import { hasLasted } from "../../../engine-kit/timers.ts";
import { isLive, isReady, isTerminating } from "../../../kubernetes/pod-state.ts";
import { type Finding, pageAfterMs } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { CassandraSnapshot, Memory, Peer } from "../snapshot.ts";
import { cutOffFrom, type Node, ringsOf } from "./ring.ts";

interface Fault extends Finding {
  /** Tells this fault from others with the same code, from pass to pass. By default it is the target's name. */
  subject?: string;
}

export interface RingFaults {
  confirmed: Finding[];
  unconfirmed: Finding[];
  suspected: Memory["suspected"];
}

interface Row extends Peer {
  /** The pod whose table holds the row. */
  pod: string;
}

/** The worst comes first. */
export function ringFaults(nodes: Node[], everyPodAnswered: boolean): Fault[] {
  const rings = ringsOf(nodes);
  const rows = nodes.flatMap(({ pod, peers }) => peers.map((peer) => ({ ...peer, pod })));
  return [
    ...wrongCluster(nodes),
    ...splitRing(rings),
    ...duplicateIds(nodes),
    ...partition(nodes),
    ...rings.flatMap(unlistedNodes),
    ...staleAddresses(nodes, rows),
    // A pod that did not answer could be the owner of any id.
    ...(everyPodAnswered ? ghostPeers(nodes, rows) : []),
    ...damagedRows(nodes),
    ...rings.flatMap(schemaDisagreement),
  ];
}

/** Gossip takes time, so a disagreement counts only once it has lasted. Its timer does not run during a rollout. */
export function confirmFaults(faults: Fault[], { now, spec, memory, seen }: CassandraSnapshot): RingFaults {
  const result: RingFaults = { confirmed: [], unconfirmed: [], suspected: {} };
  const rollingOut = isRollingOut(seen.group);
  for (const { subject, ...fault } of faults) {
    const key = `${fault.code}/${subject ?? fault.target?.name ?? ""}`;
    const since = memory.suspected[key];
    const isConfirmed = hasLasted(since, milliseconds(spec.confirmAfter), now);
    if (isConfirmed || !rollingOut) result.suspected[key] = since ?? now;
    const message = `Not confirmed yet, as gossip may still settle it: ${fault.message}`;
    if (isConfirmed) result.confirmed.push(fault);
    else result.unconfirmed.push({ ...fault, severity: "info", message });
  }
  return result;
}

function isRollingOut(group: Group): boolean {
  const { pods, statefulSets } = group;
  // Under OnDelete, revisions can differ for months while nothing moves.
  const updating = statefulSets.some(({ status }) => status.currentRevision !== status.updateRevision);
  const short = pods.filter((pod) => isLive(pod) && isReady(pod)).length < desiredCount(group);
  return pods.some(isTerminating) || (updating && short);
}

/** A rollout keeps a fault from being confirmed. This makes a critical one page even if the rollout never ends. */
const evenInRollout = { criticalAfterMs: pageAfterMs };

const pods = (items: { pod: string }[]): string => listNames(items.map(({ pod }) => pod));
const addresses = (rows: Peer[]): string => listNames(rows.map(({ address }) => address));
const sides = (groups: [string, Node[]][]): string =>
  listNames(groups.map(([value, nodes]) => `${value} (${pods(nodes)})`));

function wrongCluster(nodes: Node[]): Fault[] {
  const clusters = [...groupBy(nodes, (node) => `"${node.clusterName}" with ${node.partitioner}`)];
  if (clusters.length < 2) return [];
  const message = `The pods belong to different clusters: ${sides(clusters)}. Narrow the selector, or correct cluster_name and partitioner.`;
  return [finding("WrongCluster", message, evenInRollout)];
}

function splitRing(rings: Node[][]): Fault[] {
  if (rings.length < 2) return [];
  const message =
    `The nodes form ${rings.length} rings that do not know each other: ${listNames(rings.map((ring) => `(${pods(ring)})`))}. ` +
    "Each may have taken writes, so Reknit does not merge them. Move clients to one, save the others' data, then wipe those nodes and let them join it.";
  return [finding("SplitRing", message)];
}

function duplicateIds(nodes: Node[]): Fault[] {
  return [...groupBy(nodes, ({ hostId }) => hostId)].flatMap(([hostId, twins]) => {
    const message = `Pods ${pods(twins)} all have host id ${hostId}, as when a volume is copied. Stop the copy, and let it join from an empty volume.`;
    return twins.length > 1
      ? [{ ...finding("DuplicateHostId", message, evenInRollout), subject: hostId }]
      : [];
  });
}

function partition(nodes: Node[]): Fault[] {
  const cutOff = [...groupBy(nodes, (node) => pods(cutOffFrom(node, nodes)))]
    .filter(([unheard]) => unheard !== "")
    .map(([unheard, side]) => `${pods(side)} no longer hear from ${unheard}`);
  const message = `Nodes that answer Reknit are cut off from each other, so writes through them can fail: ${cutOff.slice(0, 4).join("; ")}. Check the network between them, and its policies for the internode port.`;
  return cutOff.length > 0 ? [finding("RingPartitioned", message)] : [];
}

function unlistedNodes(ring: Node[]): Fault[] {
  const views = ring.map(({ pod, hostId, peers }) => ({
    pod,
    ids: new Set([hostId, ...peers.map((peer) => peer.hostId)]),
  }));
  return ring.flatMap((node) => {
    const unaware = views.filter(({ ids }) => !ids.has(node.hostId));
    const message = `Pod ${node.pod} (host id ${node.hostId}) is missing from the ring as seen by ${pods(unaware)}. Check that they can reach each other on the gossip port, and compare nodetool gossipinfo.`;
    return unaware.length > 0 ? [finding("RingDisagreement", message, aboutPod(node.pod))] : [];
  });
}

function staleAddresses(nodes: Node[], rows: Row[]): Fault[] {
  const rowsById = groupBy(rows, ({ hostId }) => hostId ?? "");
  return nodes.flatMap((node) => {
    const stale = rowsById.get(node.hostId)?.filter(({ address }) => address !== node.address) ?? [];
    const message = `Pod ${node.pod} is at ${node.address}, but is listed at ${addresses(stale)} by ${pods(stale)}. Check that the seeds Service resolves, then restart ${node.pod} so that it announces itself.`;
    return stale.length > 0 ? [finding("StaleAddress", message, aboutPod(node.pod))] : [];
  });
}

function ghostPeers(nodes: Node[], rows: Row[]): Fault[] {
  const known = new Set(nodes.map(({ hostId }) => hostId));
  // Other data centers have pods of their own, elsewhere.
  const ours = new Set<string | null>(nodes.map(({ dataCenter }) => dataCenter));
  const ghosts = rows.filter((row) => row.hostId && !known.has(row.hostId) && ours.has(row.dataCenter));
  return [...groupBy(ghosts, ({ hostId }) => hostId ?? "")].map(([hostId, listed]) => {
    const message = `No pod has host id ${hostId}, yet it is listed at ${addresses(listed)} by ${pods(listed)}. If nodetool status shows it down and it will not return, run: nodetool removenode ${hostId}`;
    return { ...finding("GhostPeer", message), subject: hostId };
  });
}

function damagedRows(nodes: Node[]): Fault[] {
  return nodes.flatMap((node) => {
    const damaged = [...groupBy(node.peers, ({ hostId }) => hostId ?? "")].flatMap(([hostId, rows]) =>
      rows.filter(({ hasTokens }) => hostId === "" || rows.length > 1 || !hasTokens),
    );
    const message = `Pod ${node.pod} has damaged rows in system.peers, for ${addresses(damaged)}: no host id, no tokens, or one id twice. Drivers may skip those nodes. Compare with nodetool status, and restart the pod.`;
    return damaged.length > 0 ? [finding("DamagedPeerRow", message, aboutPod(node.pod))] : [];
  });
}

/** Releases digest a schema differently, so only nodes of one release are compared. */
function schemaDisagreement(ring: Node[]): Fault[] {
  return [...groupBy(ring, ({ release }) => release)].flatMap(([release, nodes]) => {
    const versions = [...groupBy(nodes, ({ schemaVersion }) => schemaVersion ?? "none")];
    const message = `The nodes on ${release} disagree on the schema: ${sides(versions)}. Make no schema changes, and restart the nodes of the minority one at a time.`;
    return versions.length > 1 ? [{ ...finding("SchemaDisagreement", message), subject: release }] : [];
  });
}
