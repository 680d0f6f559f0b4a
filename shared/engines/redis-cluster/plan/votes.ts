import { timeLeft } from "../../../engine-kit/timers.ts";
import { fateOf } from "./fate.ts";
import { peerOf, type Server, type View } from "./view.ts";

// Whether a replica would win an election now.

export function doMostMastersAnswer({ shards }: View): boolean {
  return 2 * shards.filter(({ master }) => master).length > shards.length;
}

/** A replica does not announce itself. Its peers learn of it by gossip, within half a node timeout. */
export function knowsAsReplica(master: Server, replica: Server): boolean {
  return peerOf(master, replica.id)?.follows === replica.self.follows;
}

/** A master votes only for a server that it knows as that shard's replica. A lost election bars the next. */
export function mayHaveMajority(replica: Server, view: View): boolean {
  const voters = view.shards.filter(({ id, master }) =>
    master ? knowsAsReplica(master, replica) : fateOf(id, view) === "unknown",
  );
  return 2 * voters.length > view.shards.length;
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
