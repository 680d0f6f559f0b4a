// Redis Cluster's gossip, elections and replication, after cluster_legacy.c and replication.c. To be quick, the slots
// come in a few blocks, and slot 0 is a block by itself, so that it can be moved. A key begins with its block's number.

export const blockStarts = [0, 1, 4096, 5461, 8192, 10_923, 12_288];
export const blocks = blockStarts.map((_, block) => block);
export const blockOf = (key: string) => Number(key[0]);
export const nodeTimeoutMs = 15_000;
const syncDelayMs = 5000;
const writableAfterMs = 2000;

export interface Belief {
  /** Empty once another id has answered there. */
  ip: string;
  follows?: string;
  disconnected?: boolean;
  epoch: number;
  offset: number;
  silentSince?: number;
  failed?: boolean;
}

/** What nodes.conf keeps. */
export interface Config {
  id: string;
  ownIp: string;
  follows?: string;
  epoch: number;
  currentEpoch: number;
  peers: Map<string, Belief>;
  owners: (string | undefined)[];
  /** The peers to and from which slot 0 is being moved. */
  migrating?: string;
  importing?: string;
}

export interface ClusterServer extends Config {
  name: string;
  ip: string;
  runId: string;
  startedAt: number;
  appendOnly: boolean;
  data: Set<string>;
  changes: number;
  replid: string;
  offset: number;
  forkedFrom?: { replid: string; offset: number };
  upstream?: string;
  source?: ClusterServer;
  heardMasterAt?: number;
  waitingSince?: number;
  hasReplicated?: boolean;
  refusedSyncs: number;
  hasHeard?: boolean;
  electedAt?: number;
  meeting: Map<string, number>;
  banned: Map<string, number>;
}

export interface Bus {
  now(): number;
  newId(): string;
  all(): ClusterServer[];
  /** The server at this address, if `from` can reach it. */
  at(from: ClusterServer, ip: string): ClusterServer | undefined;
  /** Every key has an expiry. */
  keysExpire?: boolean;
  onPromotion?(server: ClusterServer, how: string): void;
  /** Runs a full sync, which discards the replica's data. */
  overwrite(replica: ClusterServer, sync: () => void): void;
}

export const owns = (server: ClusterServer, id = server.id) => server.owners.includes(id);
export const isSuspected = ({ silentSince, failed }: Belief, now: number) =>
  failed || (silentSince !== undefined && now - silentSince > nodeTimeoutMs);
const epochOf = (server: ClusterServer, id: string) =>
  id === server.id ? server.epoch : (server.peers.get(id)?.epoch ?? 0);
const mastersOf = ({ owners }: ClusterServer) => [...new Set(owners)].filter((id) => id !== undefined);

export function serves(server: ClusterServer, now: number) {
  if (!server.follows && now - server.startedAt < writableAfterMs) return false;
  if (server.owners.some((id) => !id || server.peers.get(id)?.failed)) return false;
  const masters = mastersOf(server);
  return (
    2 * masters.filter((id) => id === server.id || !isSuspected(server.peers.get(id)!, now)).length >
    masters.length
  );
}

export function follow(server: ClusterServer, id: string) {
  const upstream = server.peers.get(id)!.ip;
  Object.assign(server, {
    follows: id,
    upstream,
    source: undefined,
    migrating: undefined,
    importing: undefined,
  });
}

function moveTo(server: ClusterServer, id: string, ip: string) {
  const belief = server.peers.get(id)!;
  if (belief.ip === ip) return;
  belief.ip = ip;
  if (server.follows === id) follow(server, id);
}

/** A claim with a higher epoch wins. A server whose master, or who itself, is left with no slot follows the winner. */
function takeClaim(server: ClusterServer, id: string, claimed: Config["owners"]) {
  const own = server.follows ?? server.id;
  let lostSlots = false;
  for (const block of blocks) {
    const owner = server.owners[block];
    if (claimed[block] !== id || owner === id || (block === 0 && server.importing)) continue;
    if (owner && epochOf(server, owner) >= epochOf(server, id)) continue;
    lostSlots ||= owner === own;
    server.owners[block] = id;
  }
  if (lostSlots && !owns(server, own)) follow(server, id);
}

/** `server` reads a message from `sender`, whom it knows. */
function hear(server: ClusterServer, sender: ClusterServer, now: number) {
  const belief = server.peers.get(sender.id)!;
  server.hasHeard = true;
  server.ownIp ||= server.ip;
  server.currentEpoch = Math.max(server.currentEpoch, sender.currentEpoch);
  belief.offset = sender.offset;
  belief.follows = sender.follows;
  if (sender.follows) {
    const heir = server.peers.has(sender.follows) ? sender.follows : undefined;
    if (owns(server, sender.id)) server.owners = server.owners.map((id) => (id === sender.id ? heir : id));
    if (server.follows === sender.id && heir) follow(server, heir);
  } else {
    belief.epoch = Math.max(belief.epoch, sender.epoch);
    takeClaim(server, sender.id, sender.owners);
    if (!server.follows && sender.epoch === server.epoch && server.id < sender.id)
      server.epoch = ++server.currentEpoch;
  }
  hearGossip(server, sender, now);
}

function hearGossip(server: ClusterServer, sender: ClusterServer, now: number) {
  for (const [id, told] of sender.peers) {
    if (id === server.id) continue;
    const known = server.peers.get(id);
    if (!known) {
      if (told.ip && (server.banned.get(id) ?? 0) <= now)
        server.peers.set(id, { ip: told.ip, epoch: 0, offset: 0 });
    } else if (told.epoch > known.epoch && owns(sender, id)) {
      // An UPDATE message.
      Object.assign(known, { epoch: told.epoch, follows: undefined });
      takeClaim(server, id, sender.owners);
    } else if (known.ip !== told.ip && told.ip && isSuspected(known, now) && !isSuspected(told, now)) {
      // This does not make a replica dial the new address.
      known.ip = told.ip;
    }
  }
}

export function pingAll(server: ClusterServer, bus: Bus) {
  const now = bus.now();
  for (const [id, belief] of server.peers) {
    if (!belief.ip) continue;
    const peer = bus.at(server, belief.ip);
    if (!peer) belief.silentSince ??= now;
    else if (peer.id !== id) belief.ip = "";
    else {
      belief.silentSince = belief.failed = undefined;
      if (peer.peers.has(server.id)) {
        moveTo(peer, server.id, server.ip);
        hear(peer, server, now);
      }
      hear(server, peer, now);
    }
  }
}

export function shakeHands(server: ClusterServer, bus: Bus) {
  for (const [ip, since] of server.meeting) {
    const peer = bus.at(server, ip);
    if (peer || bus.now() - since > nodeTimeoutMs) server.meeting.delete(ip);
    if (!peer || peer === server) continue;
    peer.ownIp = ip;
    for (const [one, another] of [
      [server, peer],
      [peer, server],
    ] as const) {
      if (!one.peers.has(another.id)) one.peers.set(another.id, { ip: another.ip, epoch: 0, offset: 0 });
      moveTo(one, another.id, another.ip);
    }
    pingAll(server, bus);
  }
}

/** The masters that `server` can reach, itself included. */
function votersOf(server: ClusterServer, bus: Bus) {
  return mastersOf(server).flatMap((id) => {
    const peer = id === server.id ? server : bus.at(server, server.peers.get(id)!.ip);
    return peer?.id === id && owns(peer) ? [peer] : [];
  });
}

export function markFailures(server: ClusterServer, bus: Bus) {
  for (const [id, belief] of server.peers) {
    if (belief.failed || !isSuspected(belief, bus.now())) continue;
    const agree = votersOf(server, bus).filter(
      (voter) => voter.peers.has(id) && isSuspected(voter.peers.get(id)!, bus.now()),
    );
    belief.failed = 2 * agree.length > mastersOf(server).length;
  }
}

export function winsVote(server: ClusterServer, bus: Bus) {
  const master = server.follows!;
  if (bus.now() - (server.electedAt ?? -Infinity) < 4 * nodeTimeoutMs) return false;
  const votes = votersOf(server, bus).filter(
    (voter) =>
      voter.peers.get(server.id)?.follows === master &&
      blocks.every((block) => server.owners[block] !== master || voter.owners[block] === master),
  );
  return owns(server, master) && 2 * votes.length > mastersOf(server).length;
}

export function promote(server: ClusterServer, how: string, bus: Bus) {
  bus.onPromotion?.(server, how);
  if (how !== "TAKEOVER") server.electedAt = bus.now();
  server.owners = server.owners.map((id) => (id === server.follows ? server.id : id));
  const forkedFrom = { replid: server.replid, offset: server.offset };
  const epoch = ++server.currentEpoch;
  Object.assign(server, {
    follows: undefined,
    upstream: undefined,
    source: undefined,
    forkedFrom,
    replid: bus.newId(),
    epoch,
  });
  pingAll(server, bus);
}

/** A replica stands only if it has heard from its master lately, and the one that has most goes first. */
export function elect(server: ClusterServer, bus: Bus) {
  const mayStand = (each: ClusterServer) =>
    bus.now() - (each.heardMasterAt ?? -Infinity) < 11 * nodeTimeoutMs;
  if (!server.follows || !server.peers.get(server.follows)?.failed || !mayStand(server)) return;
  const isBetter = (rival: ClusterServer) =>
    rival.follows === server.follows &&
    rival.offset > server.offset &&
    mayStand(rival) &&
    bus.at(server, rival.ip);
  if (!bus.all().some(isBetter) && winsVote(server, bus)) promote(server, "election", bus);
}

/** A replica copies whichever master has the address that it dials. */
export function replicate(server: ClusterServer, bus: Bus) {
  if (server.upstream === undefined) return;
  const source = bus.at(server, server.upstream);
  if (!source || source.follows) {
    // Nothing tells it that a link is cut, so only the end of its master's process shows.
    if (source || !bus.all().includes(server.source!)) server.source = undefined;
    return void (server.waitingSince = undefined);
  }
  const copy = () => {
    if (server.replid !== source.replid) server.forkedFrom = undefined;
    if (server.offset !== source.offset || server.replid !== source.replid)
      server.data = new Set(source.data);
    const { replid, offset } = source;
    Object.assign(server, {
      source,
      replid,
      offset,
      heardMasterAt: bus.now(),
      hasReplicated: true,
      waitingSince: undefined,
    });
  };
  const shared = server.replid === source.replid ? source : source.forkedFrom;
  if (shared?.replid === server.replid && server.offset <= shared.offset) return copy();
  server.source = undefined;
  if (server.waitingSince === undefined) source.refusedSyncs += 1;
  server.waitingSince ??= bus.now();
  if (bus.now() - server.waitingSince >= syncDelayMs) bus.overwrite(server, copy);
}

/** A master that has two working replicas gives one to a master that has none. */
export function migrateToOrphan(server: ClusterServer, bus: Bus) {
  const fedBy = (master?: ClusterServer) => bus.all().filter(({ source }) => source === master);
  if (!server.source || fedBy(server.source).indexOf(server) < 1 || !serves(server, bus.now())) return;
  const hasReplica = (id: string) =>
    [...server.peers.values()].some((peer) => peer.follows === id && !isSuspected(peer, bus.now()));
  const orphan = mastersOf(server).find(
    (id) => id !== server.follows && !hasReplica(id) && !isSuspected(server.peers.get(id)!, bus.now()),
  );
  if (orphan) follow(server, orphan);
}
