import { groupBy } from "../../../base/group-by.ts";
import { failPodsOfDeadNodes, showsLife } from "../../../engine-kit/dead-nodes.ts";
import { expectedPodNames, type Group } from "../../../engine-kit/group.ts";
import { type Absent, rosterOf } from "../../../engine-kit/roster.ts";
import type { Pod } from "../../../kubernetes/objects.ts";
import { countSlots, divide, type Range, slotCount } from "../slots.ts";
import type { ClusterSnapshot, Memory, Peer, ServerState } from "../snapshot.ts";

// Each server has its own belief about the cluster. This file makes one picture of them all.

/** A server that answered. */
export interface Server extends ServerState {
  name: string;
  pod: Pod;
  id: string;
}

export interface Shard {
  /** The id that owns its slots. */
  id: string;
  slots: Range[];
  /** Left out if that id does not answer. */
  master?: Server;
  replicas: Server[];
}

export interface View extends ClusterSnapshot {
  group: Group;
  servers: Server[];
  absent: Absent[];
  notInClusterMode: string[];
  /** The groups of servers that know each other and have slots. There should be one. */
  clusters: Server[][];
  /** The servers of the first. */
  members: Server[];
  /** The rest: they know no member, and no member knows them. */
  outsiders: Server[];
  shards: Shard[];
  unassigned: Range[];
  /** What the members believe of each id that does not answer. */
  missing: Map<string, [Peer, ...Peer[]]>;
}

export function viewOf(snapshot: ClusterSnapshot): View {
  const { seen } = snapshot;
  const group = failPodsOfDeadNodes(seen.group, seen.nodeFacts, ({ metadata }) =>
    showsLife(seen.servers[metadata.name]),
  );
  const names = new Set([...expectedPodNames(group), ...Object.keys(seen.servers)]);
  const { present, absent } = rosterOf(group, seen.servers, [...names].toSorted());
  const servers = present.flatMap(({ name, pod, state }) =>
    state ? [{ ...state, name, pod, id: state.self.id }] : [],
  );
  const clusters = clustersOf(servers, snapshot);
  const [members = []] = clusters;
  const answering = new Set(servers.map(({ id }) => id));
  const missing = groupBy(
    members.flatMap(({ peers }) => peers),
    ({ id }) => (answering.has(id) ? [] : id),
  );
  return {
    ...snapshot,
    memory: withFirstKeys(snapshot.memory, members),
    group,
    servers,
    absent,
    notInClusterMode: present.filter(({ state }) => !state).map(({ name }) => name),
    clusters,
    members,
    outsiders: servers.filter((server) => !members.includes(server)),
    ...shardsOf(members, missing),
    missing,
  };
}

/** A master may have taken its first keys after Reknit last saw it. A server on its history shows that. */
function withFirstKeys(memory: Memory, members: Server[]): Memory {
  const empty = Object.entries(memory.servers).filter(([, last]) => !last.hadKeys && !last.follows);
  const filled = empty.flatMap(([id, last]) => {
    const copy = members.find(
      ({ keys, replid, forkedFrom }) =>
        keys > 0 && [replid, forkedFrom?.replid ?? replid].includes(last.inSyncOn ?? ""),
    );
    return copy ? [[id, { ...last, hadKeys: true, hadLastingKeys: copy.lastingKeys > 0 }] as const] : [];
  });
  return { ...memory, servers: { ...memory.servers, ...Object.fromEntries(filled) } };
}

function clustersOf(servers: Server[], { memory: { forming = {} } }: ClusterSnapshot): Server[][] {
  // The masters of a new cluster have their slots before they meet.
  const idsOf = ({ id, peers }: Server): string[] => [
    id,
    ...peers.map((peer) => peer.id),
    ...(id in forming ? Object.keys(forming) : []),
  ];
  const knowers = groupBy(servers, idsOf);
  const placed = new Set<Server>();
  const circles = servers.flatMap((first) => {
    if (placed.has(first)) return [];
    const circle = new Set([first]);
    const ids = new Set(idsOf(first));
    for (const id of ids)
      for (const server of knowers.get(id)?.filter((each) => !circle.has(each)) ?? []) {
        circle.add(server);
        for (const known of idsOf(server)) ids.add(known);
      }
    for (const server of circle) placed.add(server);
    return [
      {
        circle: servers.filter((server) => circle.has(server)),
        isAlone: ids.size === 1 && !(first.id in forming),
      },
    ];
  });
  const hasSlots = ({ self, peers }: Server): boolean =>
    [self, ...peers].some(({ slots }) => slots.length > 0);
  const withSlots = circles.filter(({ circle }) => circle.some(hasSlots));
  // A server that has lost its nodes.conf claims the slots in which it has keys. That makes it no cluster.
  const [only, another] = withSlots;
  const ownsAll = only && !another && divide(only.circle.map(({ self }) => self.slots)).at(-1)?.length === 0;
  return withSlots.filter(({ isAlone }) => !isAlone || ownsAll).map(({ circle }) => circle);
}

/** A server speaks for itself. For one that does not answer, the peer with the latest news does. */
function shardsOf(members: Server[], missing: View["missing"]): Pick<View, "shards" | "unassigned"> {
  const byEpoch = (a: Peer, b: Peer): number => a.epoch - b.epoch;
  const hearsay = [...missing.values()].flatMap((beliefs) =>
    beliefs
      .filter(({ slots }) => slots.length > 0)
      .toSorted(byEpoch)
      .slice(-1),
  );
  const claims = [...hearsay, ...members.map(({ self }) => self)]
    .filter(({ slots }) => slots.length > 0)
    .toSorted(byEpoch);
  const shares = divide(claims.map(({ slots }) => slots));
  const shards = claims.flatMap(({ id }, at): Shard[] => {
    const slots = shares[at] ?? [];
    const master = members.find((server) => server.id === id);
    return slots.length > 0
      ? [{ id, slots, master, replicas: members.filter(({ self }) => self.follows === id) }]
      : [];
  });
  const firstSlot = ({ slots }: Shard): number => slots[0]?.[0] ?? 0;
  return {
    shards: shards.toSorted((a, b) => firstSlot(a) - firstSlot(b)),
    unassigned: members.some(seesGap) ? (shares.at(-1) ?? []) : [],
  };
}

/** A slot that changes hands between two reads seems to have no owner, but is missing from no server's table. */
export function seesGap({ self, peers }: Server): boolean {
  return countSlots([self, ...peers].flatMap(({ slots }) => slots)) < slotCount;
}

export function peerOf({ peers }: Server, id: string): Peer | undefined {
  return peers.find((peer) => peer.id === id);
}

/** A link that is up may lead to an earlier process, or to another server that has taken the address. */
export function isInSync(replica: Server, master: Server): boolean {
  return replica.upstream?.linked === true && replica.replid === master.replid;
}

export function namesOf(servers: { name: string }[]): string[] {
  return servers.map(({ name }) => name);
}
