import { containerIdOf } from "../../../engine-kit/container.ts";
import type { Memory, Sighting } from "../snapshot.ts";
import { portOf } from "../spec.ts";
import { awaitsRescue, cameBackEmpty, holdsAnotherShard, keepsUp, lostDataOf, wasInSync } from "./copies.ts";
import { namesOf, type Server, type Shard, type View } from "./view.ts";

// What Reknit remembers of each id. None of it moves while the cluster is at rest, so the status is not written then.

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
  const { name, pod, runId, self } = server;
  const last = view.memory.servers[server.id];
  const same = last?.runId === runId ? last : undefined;
  const isPromoted =
    self.follows === undefined && server.hasReplicated && (!same || same.follows !== undefined);
  const promotedAt = isPromoted ? view.now : same?.promotedAt;
  const place = {
    pod: name,
    node: pod.spec.nodeName,
    container: containerIdOf(pod, portOf(view.spec)),
    runId,
    promotedAt,
  };
  if (self.follows !== undefined) return { ...place, ...asReplica(server, shard, view) };
  if (!shard) return { ...asReplacedMaster(server, view), ...place };
  const slot = shard.slots.at(-1)?.[1];
  return {
    ...place,
    slot,
    epoch: self.epoch,
    refusedSyncs: same?.refusedSyncs,
    ...asMaster(server, shard, view),
  };
}

function asMaster(server: Server, shard: Shard, view: View): Partial<Sighting> {
  const { keys, lastingKeys, appendOnly, replid } = server;
  if (!awaitsRescue(shard, view))
    return { appendOnly, inSyncOn: replid, hadKeys: keys > 0, hadLastingKeys: lastingKeys > 0 };
  const { hadLastingKeys = true, inSyncOn } = view.memory.servers[server.id] ?? {};
  return { appendOnly, inSyncOn, hadKeys: true, hadLastingKeys, lostData: lostDataOf(server, view) };
}

/** A master with no shard may have been replaced, and has yet to hear of it. If its successor ends first, it never will. */
function asReplacedMaster(server: Server, view: View): Partial<Sighting> | undefined {
  const last = view.memory.servers[server.id];
  if (last?.follows !== undefined) return last.runId === server.runId ? last : undefined;
  if (cameBackEmpty(server, view)) return { ...last, lostData: lostDataOf(server, view) };
  // A reshard has taken its slots and its keys.
  return server.keys === 0 ? undefined : last;
}

function asReplica(server: Server, shard: Shard | undefined, view: View): Partial<Sighting> {
  // With no sound master to compare it with, it is as good a copy as it was.
  const hasAll =
    shard?.master && !awaitsRescue(shard, view) ? keepsUp(server, shard.master) : wasInSync(server, view);
  const { hadKeys = false, hadLastingKeys = false } =
    (hasAll ? undefined : view.memory.servers[server.id]) ?? {};
  return {
    follows: server.self.follows,
    inSyncOn: hasAll ? server.replid : undefined,
    foreignOn: holdsAnotherShard(server, view) ? server.replid : undefined,
    hadKeys: hadKeys || server.keys > 0,
    hadLastingKeys: hadLastingKeys || server.lastingKeys > 0,
    refusedSyncs: server.refusedSyncs,
  };
}

export function updatePlaces({ shards, servers, outsiders, absent, memory }: View): Memory["placed"] {
  const pods = new Set(namesOf([...servers, ...absent]));
  const kept = Object.entries(memory.placed ?? {}).filter(([pod]) => pods.has(pod));
  const placed = shards.flatMap(({ master, replicas }) => (master ? [master, ...replicas] : replicas));
  // A server with keys was a member, even if Reknit does not remember it.
  const strays = outsiders.filter(({ keys }) => keys > 0).map(({ name }) => [name, ""] as const);
  return Object.fromEntries([...strays, ...kept, ...placed.map(({ name, id }) => [name, id] as const)]);
}
