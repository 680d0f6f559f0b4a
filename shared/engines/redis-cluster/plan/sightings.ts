import { containerIdOf } from "../../../engine-kit/container.ts";
import { timeLeft } from "../../../engine-kit/timers.ts";
import type { Loss } from "../../../model/plan.ts";
import { describeSlots } from "../slots.ts";
import type { Memory, Sighting } from "../snapshot.ts";
import { portOf } from "../spec.ts";
import {
  awaitsRescue,
  cameBackEmpty,
  holdsWrites,
  isAheadOf,
  keepsUp,
  mayHaveExpired,
  tookWrites,
  wasInSync,
} from "./copies.ts";
import { describeId } from "./fate.ts";
import { isInSync, namesOf, type Server, type Shard, type View } from "./view.ts";

// What Reknit remembers of each id, and the losses that show when it compares that with what it sees now.

export function updateSightings(view: View): Memory["servers"] {
  const { members, missing, memory } = view;
  const shardOf = new Map(
    view.shards.flatMap((shard) =>
      [shard.id, ...shard.replicas.map(({ id }) => id)].map((id) => [id, shard]),
    ),
  );
  const kept = Object.entries(memory.servers).filter(([id]) => missing.has(id));
  const fresh = members.map(
    (server) => [server.id, sightingOf(server, shardOf.get(server.id), view)] as const,
  );
  return Object.fromEntries([...kept, ...fresh].toSorted(([a], [b]) => (a < b ? -1 : 1)));
}

function sightingOf(server: Server, shard: Shard | undefined, view: View): Sighting {
  const { name, pod, runId, self, replid } = server;
  const last = view.memory.servers[server.id];
  const same = last?.runId === runId ? last : undefined;
  const isPromoted =
    self.follows === undefined && server.hasReplicated && (!same || same.follows !== undefined);
  const promotedAt = isPromoted ? view.now : same?.promotedAt;
  const place = {
    promotedAt,
    pod: name,
    node: pod.spec.nodeName,
    container: containerIdOf(pod, portOf(view.spec)),
    runId,
  };
  const master = shard?.master;
  if (shard && master === server) {
    const sighting = { ...place, refusedSyncs: same?.refusedSyncs, appendOnly: server.appendOnly };
    if (!awaitsRescue(shard, view))
      return { ...sighting, hadKeys: server.keys > 0, hadLastingKeys: server.lastingKeys > 0 };
    return {
      ...sighting,
      hadKeys: true,
      hadLastingKeys: last?.hadLastingKeys ?? true,
      lostData: { tookWrites: tookWrites(server) },
    };
  }
  // A master that has been replaced and has yet to hear of it.
  if (self.follows === undefined) return { ...same, ...place };

  // With no sound master to compare it with, it is as good a copy as it was.
  const isSound = shard && master && !awaitsRescue(shard, view);
  const hasAll = isSound ? keepsUp(server, master) : wasInSync(server, view);
  const hadKeys = server.keys > 0 || (!hasAll && last?.hadKeys === true);
  return {
    ...place,
    follows: self.follows,
    inSyncOn: hasAll ? replid : undefined,
    hadKeys,
    hadLastingKeys: server.lastingKeys > 0 || (!hasAll && last?.hadLastingKeys === true),
    refusedSyncs: server.refusedSyncs,
  };
}

export function updatePlaces({ shards, servers, absent, memory }: View): Memory["placed"] {
  const pods = new Set(namesOf([...servers, ...absent]));
  const kept = Object.entries(memory.placed ?? {}).filter(([pod]) => pods.has(pod));
  const placed = shards.flatMap(({ master, replicas }) => (master ? [master, ...replicas] : replicas));
  return Object.fromEntries([...kept, ...placed.map(({ name, id }) => [name, id] as const)]);
}

/** None of the ids that held keys is left, as when a chart has formed a new cluster from blank pods. */
export function lossOfCluster({ memory, servers, missing }: View): Loss[] {
  const holders = Object.entries(memory.servers).filter(([, { hadKeys }]) => hadKeys);
  const isLeft = holders.some(([id]) => missing.has(id) || servers.some((server) => server.id === id));
  const [id] = holders.find(([, { pod }]) => namesOf(servers).includes(pod)) ?? [];
  const message = "Every key is lost: all servers have come back blank.";
  return isLeft || id === undefined ? [] : [{ id: `cluster/${id}`, severity: "critical", message }];
}

export function lossesOf(shard: Shard, view: View): Loss[] {
  const { master } = shard;
  if (!master || awaitsRescue(shard, view)) return [];
  const slots = `slots ${describeSlots(shard.slots)}`;
  const found = [
    ofRestart(master, view),
    ofPromotion(master, view),
    ...view.members.map((server) => ofFormerMaster(server, master, view)),
  ];
  return found.flatMap((loss) =>
    loss ? [{ ...loss, id: `${master.id}/${master.replid}`, message: `In ${slots}, ${loss.message}` }] : [],
  );
}

type Found = Omit<Loss, "id"> | undefined;

/** The master has started again, and no copy is left to save. */
function ofRestart(master: Server, view: View): Found {
  const last = view.memory.servers[master.id];
  if (!last?.hadKeys || master.hasReplicated || (last.runId === master.runId && !last.lostData))
    return undefined;
  if (cameBackEmpty(master, view) || (last.lostData && !mayHaveExpired(master, view)))
    return {
      severity: "critical",
      message: `keys are lost: the master ${master.name} restarted without them, and no replica still has them.`,
    };
  // A replica that can go on where it was shows that the snapshot was the last word.
  const mayBeStale = !master.appendOnly && (!master.forkedFrom || master.refusedSyncs > 0);
  const message = `the master ${master.name} restarted with no append-only file. Any write since its last snapshot is lost.`;
  return mayBeStale ? { severity: "warning", message } : undefined;
}

/** A replica has replaced a master that does not answer. */
function ofPromotion(master: Server, view: View): Found {
  const last = view.memory.servers[master.id];
  const former = last?.follows;
  if (former === undefined || !view.missing.has(former) || !view.memory.servers[former]?.hadKeys)
    return undefined;
  const lastOffset = view.seen.lastOffsets?.[former] ?? 0;
  const keptUp = last?.runId === master.runId && last.inSyncOn !== undefined;
  // An empty one was promoted with approval, and that loss is on record.
  if (master.keys === 0 || (!holdsWrites(lastOffset - (master.forkedFrom?.offset ?? Infinity)) && keptUp))
    return undefined;
  const message = `${master.name} replaced ${describeId(former, view)} while it may have been behind. Any write that it lacked is lost.`;
  return { severity: "warning", message };
}

/** A master was replaced while it ran. Redis makes it a replica, and discards what it took alone. */
function ofFormerMaster(server: Server, master: Server, { memory }: View): Found {
  const last = memory.servers[server.id];
  const message = (lost: string): string =>
    `${master.name} became the master without the last writes on ${server.name}, which ${lost}.`;
  if (isAheadOf(server, master) && master.hasReplicated)
    return { severity: "warning", message: message("are lost") };
  if (server.self.follows !== master.id || last?.runId !== server.runId || last.follows !== undefined)
    return undefined;
  if (last.lostData) {
    const wasWritten = last.lostData.tookWrites || (!isInSync(server, master) && tookWrites(server));
    return wasWritten
      ? { severity: "warning", message: message("it took after it restarted, and which are lost") }
      : undefined;
  }
  const wasRefused = master.refusedSyncs > (memory.servers[master.id]?.refusedSyncs ?? 0);
  return last.hadKeys && wasRefused && isInSync(server, master)
    ? { severity: "warning", message: message("may be lost") }
    : undefined;
}

/**
 * For four node timeouts after it has stood for election, Redis lets a replica hold no new one. It then does nothing,
 * or takes the old votes and the old epoch, and is demoted again at once. This is how long that still lasts.
 */
export function electionBarredMs({ id, runId, nodeTimeoutMs }: Server, { memory, now }: View): number {
  const sighting = memory.servers[id];
  return sighting?.runId === runId
    ? timeLeft(sighting.promotedAt, 4 * Math.max(nodeTimeoutMs, 1000), now)
    : 0;
}
