import type { Loss } from "../../../model/plan.ts";
import { describeSlots } from "../slots.ts";
import type { Memory, Sighting } from "../snapshot.ts";
import {
  awaitsRescue,
  cameBackEmpty,
  holdsAnotherShard,
  holdsWrites,
  isAheadOf,
  mayHaveExpired,
  tookWrites,
} from "./copies.ts";
import { describeId } from "./fate.ts";
import { isInSync, namesOf, type Server, type Shard, type View } from "./view.ts";

// The losses that show when Reknit compares what it sees with its last sightings.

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
    loss ? [{ id: `${master.id}/${master.replid}`, ...loss, message: `In ${slots}, ${loss.message}` }] : [],
  );
}

type Found = (Omit<Loss, "id"> & { id?: string }) | undefined;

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
  // The snapshot was the last word if it is of the history that Reknit knew, and each replica can go on where it was.
  const isKnown = master.forkedFrom !== undefined && master.forkedFrom.replid === last.inSyncOn;
  const mayBeStale = !master.appendOnly && (!isKnown || master.refusedSyncs > 0);
  const message = `the master ${master.name} restarted with no append-only file. Any write since its last snapshot is lost.`;
  return mayBeStale ? { severity: "warning", message } : undefined;
}

/** A replica has replaced a master whose process has ended, or does not answer. */
function ofPromotion(master: Server, view: View): Found {
  const { follows: former = "", runId, inSyncOn } = view.memory.servers[master.id] ?? {};
  const last = view.memory.servers[former];
  if (!last?.hadKeys || runsOn(last, view)) return undefined;
  const replaced = `${master.name} replaced ${describeId(former, view)}`;
  if (last.hadLastingKeys && hasNoneOfItsKeys(master, view)) {
    const message = `keys are lost: ${replaced} while it had none of them. Copy the volumes of its former servers before they start.`;
    return { id: lostShardId(former), severity: "critical", message };
  }
  const { replid, offset } = master.forkedFrom ?? master;
  const keptUp = runId === master.runId && inSyncOn === replid;
  if (keptUp && !wentBeyond(offset, former, master, view)) return undefined;
  const message = `${replaced} while it may have been behind. Any write that it lacked is lost.`;
  return { severity: "warning", message };
}

/** Whether the former master is known to have taken writes after the offset at which its successor forked. */
function wentBeyond(
  offset: number,
  former: string,
  master: Server,
  { seen, missing, memory }: View,
): boolean {
  // If it followed its successor with no full copy before it ended, its last offset is on the new history.
  const followed = missing.get(former)?.some(({ follows }) => follows === master.id);
  if (followed && !hasRefusedSync(master, memory)) return false;
  return holdsWrites((seen.lastOffsets?.[former] ?? 0) - offset);
}

/** Whether the process that held the shard's data still answers. */
function runsOn({ runId, lostData }: Sighting, { members }: View): boolean {
  return !lostData && members.some((server) => server.runId === runId);
}

function hasNoneOfItsKeys(master: Server, view: View): boolean {
  return master.keys === 0 || holdsAnotherShard(master, view);
}

export function lostShardId(masterId: string): string {
  return `shard/${masterId}`;
}

/** A master was replaced while it ran. Redis makes it a replica, and discards what it took alone. */
function ofFormerMaster(server: Server, master: Server, { memory }: View): Found {
  const last = memory.servers[server.id];
  const lost = (how: string): Found => ({
    severity: "warning",
    message: `${master.name} became the master without the last writes on ${server.name}, which ${how}.`,
  });
  if (isAheadOf(server, master) && master.hasReplicated) return lost("are lost");
  if (server.self.follows !== master.id || last?.runId !== server.runId || last.follows !== undefined)
    return undefined;
  if (last.lostData)
    return hasStrayWrites(server, master, last)
      ? lost("it took after it restarted, and which are lost")
      : undefined;
  const neededFullCopy = isInSync(server, master) && hasRefusedSync(master, memory);
  return neededFullCopy && heldKeysOf(master, last, memory) ? lost("may be lost") : undefined;
}

/** A master that has given its slots away follows the one that took them, but that one led another shard. */
function heldKeysOf(master: Server, former: Sighting, memory: Memory): boolean {
  const { slot = former.slot } = memory.servers[master.id] ?? {};
  return former.hadKeys === true && slot === former.slot;
}

function hasStrayWrites(server: Server, master: Server, { lostData }: Sighting): boolean {
  return lostData?.tookWrites === true || (!isInSync(server, master) && tookWrites(server));
}

/** A former master that held nothing of its own goes on from where it was. */
function hasRefusedSync(master: Server, memory: Memory): boolean {
  return master.refusedSyncs > (memory.servers[master.id]?.refusedSyncs ?? 0);
}
