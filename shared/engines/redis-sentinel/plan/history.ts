import type { Position, RedisState } from "../snapshot.ts";
import type { Redis, View } from "./view.ts";

// What replication histories prove about the data on each server. A count of keys proves nothing.

/** Whether this process has been in sync with a master. Before Redis 7, only a promotion gives a master a fork. */
export function hasSynced({ hasReplicated, upstream, forkedFrom }: RedisState): boolean {
  // A replica receives data before it has loaded any of it, so only its link counts.
  if (upstream) return upstream.linked || upstream.downSeconds !== undefined;
  return hasReplicated ?? forkedFrom !== undefined;
}

/** Its offset cannot show this, because the sentinels' messages move the offset too. */
export function isUnwritten({ writes }: RedisState): boolean {
  return writes === 0;
}

/** Whether it has keys that came from a file with no history in it, as an append-only file is. */
export function loadedWithoutHistory(server: Redis): boolean {
  return !hasSynced(server) && server.keys > (server.writes ?? Infinity);
}

/** The cluster's history as Reknit remembers it, newest first. */
export function lineageOf({ memory: { data } }: View): Position[] {
  return data ? [{ replid: data.replid, offset: data.offset }, ...data.ancestors] : [];
}

/** The last offset that the server shares with each history that its own continues. */
export function forksOf({ memory: { master } }: View, server: Redis): Position[] {
  const forks = [server.forkedFrom, master?.runId === server.runId ? master.forkedFrom : undefined];
  return forks.flatMap((fork) => (fork ? [{ replid: fork.replid, offset: fork.offset - 1 }] : []));
}

/** How far the server has got in each history. Redis remembers one fork, and Reknit the earlier ones. */
function reachOf(view: View, server: Redis): Position[] {
  // A master is the source of its history, so it has all of it, whichever server was read first.
  const own = { replid: server.replid, offset: server.upstream ? server.offset : Infinity };
  const shown = [own, ...forksOf(view, server)];
  const lineage = lineageOf(view);
  const at = lineage.findIndex(({ replid }) => shown.some((position) => position.replid === replid));
  return at < 0 ? shown : [...shown, ...lineage.slice(at + 1)];
}

/** How far the server has got in one history, if its own is or continues that one. */
export function offsetIn(view: View, server: Redis, replid: string): number | undefined {
  return reachOf(view, server).find((position) => position.replid === replid)?.offset;
}

export function isOfLineage(view: View, server: Redis): boolean {
  return lineageOf(view).some(({ replid }) => offsetIn(view, server, replid) !== undefined);
}

/** Whether `a` is proven to have every write that `b` has. */
export function covers(view: View, a: Redis, b: Redis): boolean {
  // A server that has taken no write holds just what it held at the fork.
  const positions = [b, ...(isUnwritten(b) ? forksOf(view, b) : [])];
  return positions.some(({ replid, offset }) => offset <= (offsetIn(view, a, replid) ?? -1));
}

/** How far `server` went on in a history after `master` had left it. Nothing if the two share no such history. */
export function bytesAhead(view: View, server: Redis, master: Redis): number | undefined {
  const fork = server.replid === master.replid ? undefined : offsetIn(view, master, server.replid);
  return fork === undefined ? undefined : Math.max(server.offset - fork, 0);
}
