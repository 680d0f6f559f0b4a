import { later, seconds } from "../../../base/duration.ts";
import { includesSlot } from "../slots.ts";
import type { Sighting } from "../snapshot.ts";
import { fateOf } from "./fate.ts";
import type { Server, Shard, View } from "./view.ts";

// Which servers hold a shard's data. A replica copies whatever its master has, even nothing, so this is what stands
// between a master that restarts and the loss of its shard.

/** A master sends its replicas a PING every ten seconds, which moves the offset although nothing was written. */
const pingBytes = 14;
const mostPings = 30;

/** Whether a history that is so many bytes longer than another holds writes. */
export function holdsWrites(bytes: number): boolean {
  return bytes > 0 && (bytes % pingBytes !== 0 || bytes > mostPings * pingBytes);
}

/** Whether this server went on along the history from which the master has forked. */
export function isAheadOf(server: Server, { forkedFrom }: Server): boolean {
  return forkedFrom?.replid === server.replid && holdsWrites(server.offset - forkedFrom.offset);
}

/** The two are read a moment apart, so a replica may be behind as long as data is arriving. A cut link says "up" for a minute. */
export function keepsUp({ replid, offset, upstream }: Server, master: Server): boolean {
  const isFed = upstream?.linked === true && upstream.silentSeconds < 2;
  return replid === master.replid && (isFed || !holdsWrites(master.offset - offset));
}

/** Whether this process had all of its master's data when Reknit last saw both, and has taken no other since. */
export function wasInSync({ id, runId, replid, self }: Server, { memory }: View): boolean {
  const sighting = memory.servers[id];
  return sighting?.runId === runId && sighting.inSyncOn === replid && sighting.follows === self.follows;
}

/**
 * Redis lends a spare replica to a shard that has none. Until it has synced, its keys are those of its old shard. A
 * replica also copies from another shard's master, if that has taken its own master's address.
 */
export function holdsAnotherShard(server: Server, { shards, memory }: View): boolean {
  const { follows } = server.self;
  const replid = follows === undefined ? server.forkedFrom?.replid : server.replid;
  if (replid === undefined) return false;
  const last = memory.servers[server.id];
  if (last?.foreignOn === replid && (follows === undefined || follows === last.follows)) return true;
  return shards.some(
    ({ id, master }) =>
      id !== (follows ?? server.id) && [master?.replid, master?.forkedFrom?.replid].includes(replid),
  );
}

/** The replicas that may be copies of their shard, the best first. */
export function ranked(replicas: Server[], view: View): Server[] {
  const known = (server: Server): number => Number(wasInSync(server, view));
  return replicas
    .filter((replica) => !holdsAnotherShard(replica, view))
    .toSorted((a, b) => known(b) - known(a) || b.offset - a.offset || b.keys - a.keys);
}

/** A process that has been its shard's master from its start, and that Reknit has not yet found sound. */
function isUnproven(master: Server, { memory }: View): boolean {
  const sighting = memory.servers[master.id];
  return !master.hasReplicated && (sighting?.runId !== master.runId || sighting.lostData !== undefined);
}

/** Whether a master that keeps its data on disk could have lost every key to its expiry. */
export function mayHaveExpired({ id, appendOnly, forkedFrom }: Server, { memory }: View): boolean {
  return (appendOnly || forkedFrom !== undefined) && !memory.servers[id]?.hadLastingKeys;
}

/** Whether it has started with nothing, although the shard had keys. */
export function cameBackEmpty(master: Server, view: View): boolean {
  const sighting = view.memory.servers[master.id];
  if (!sighting?.hadKeys || !isUnproven(master, view) || mayHaveExpired(master, view)) return false;
  return master.keys === 0 || (sighting.lostData !== undefined && !sighting.lostData.hadSnapshot);
}

/** The replicas that hold data which their restarted master lacks, and would lose it in their next sync. */
export function endangered({ master, replicas }: Shard, view: View): Server[] {
  if (!master || !isUnproven(master, view)) return [];
  const last = view.memory.servers[master.id];
  const { forkedFrom: snapshot } = master;
  const lacksDataOf = (replica: Server): boolean => {
    if (replica.keys === 0 || replica.replid === master.replid) return false;
    if (snapshot?.replid === replica.replid) return isAheadOf(replica, master);
    if (master.keys === 0 || cameBackEmpty(master, view)) return true;
    // The snapshot may be older than the master's promotion. Offsets go on from one history to the next.
    if (snapshot && last?.inSyncOn === replica.replid)
      return last.lostData !== undefined || holdsWrites(replica.offset - snapshot.offset);
    return outlastsFiles(replica, master, view);
  };
  return ranked(replicas.filter(lacksDataOf), view);
}

/** For a master whose position cannot be compared with the replica's. */
function outlastsFiles(replica: Server, master: Server, view: View): boolean {
  // An append-only file carries no position. It has every write that its process acknowledged, unless it was lost.
  const mayHaveAll = master.appendOnly
    ? 2 * master.lastingKeys >= replica.lastingKeys
    : master.forkedFrom !== undefined;
  const isCurrent =
    replica.id in view.memory.servers
      ? wasInSync(replica, view)
      : replica.uptimeSeconds >= master.uptimeSeconds;
  return !mayHaveAll && isCurrent;
}

/** The ids of a shard's replicas that do not answer, and are not gone for good. */
export function awaitedReplicas({ id }: Shard, view: View): string[] {
  return [...view.missing]
    .filter(
      ([each, beliefs]) => beliefs.some(({ follows }) => follows === id) && fateOf(each, view) !== "gone",
    )
    .map(([each]) => each);
}

/** The ids of a shard's earlier masters that may still have its keys. Each becomes a replica once it hears of the present one. */
function formerMasters({ slots }: Shard, view: View): string[] {
  const mayHaveKeys = (id: string): boolean => {
    const server = view.members.find((member) => member.id === id);
    if (server) return server.keys > 0 && server.self.follows === undefined;
    return view.missing.has(id) && fateOf(id, view) !== "gone";
  };
  return Object.entries(view.memory.servers)
    .filter(([, { slot = -1, hadKeys, lostData }]) => hadKeys && !lostData && includesSlot(slots, slot))
    .map(([id]) => id)
    .filter((id) => !view.shards.some((shard) => shard.id === id) && mayHaveKeys(id));
}

/** The id that replaced this master, if no server that runs has heard of that. It would win on its return. */
export function unheardSuccessor({ master, slots }: Shard, view: View): string | undefined {
  return [...view.missing.keys()].find((id) => {
    const { slot = -1, epoch = 0, promotedAt } = view.memory.servers[id] ?? {};
    const outranks = promotedAt !== undefined && epoch > (master?.self.epoch ?? Infinity);
    return outranks && includesSlot(slots, slot) && fateOf(id, view) !== "gone";
  });
}

/** The ids that may hold a shard's data, and cannot be promoted yet. */
export function awaitedCopies(shard: Shard, view: View): string[] {
  return [...new Set([...awaitedReplicas(shard, view), ...formerMasters(shard, view)])];
}

/** Whether the master has come back without its data, while a copy may still be saved. */
export function awaitsRescue(shard: Shard, view: View): boolean {
  if (endangered(shard, view).length > 0) return true;
  const { master } = shard;
  if (!master) return false;
  const wasStale = isUnproven(master, view) && view.memory.servers[master.id]?.lostData?.hadSnapshot === true;
  return (wasStale || cameBackEmpty(master, view)) && awaitedCopies(shard, view).length > 0;
}

/** For a master that came back without its data: whether clients have written to it since. */
export function tookWrites(master: Server): boolean {
  return master.changes > 0 || (!master.forkedFrom && master.keys > 0);
}

/** For the same. Neither another restart nor a snapshot makes Reknit forget how long it has served. */
export function lostDataOf(master: Server, view: View): NonNullable<Sighting["lostData"]> {
  const last = view.memory.servers[master.id]?.lostData;
  const hadSnapshot = master.keys > 0 && master.forkedFrom !== undefined && !cameBackEmpty(master, view);
  return {
    since: last?.since ?? later(view.now, -seconds(master.uptimeSeconds)),
    tookWrites: last?.tookWrites === true || tookWrites(master),
    hadSnapshot: hadSnapshot || undefined,
  };
}
