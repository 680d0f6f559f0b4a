import type { Kept } from "../snapshot.ts";
import {
  bytesAhead,
  covers,
  hasSynced,
  isOfLineage,
  isUnwritten,
  loadedWithoutHistory,
  offsetIn,
} from "./history.ts";
import { linkedReplicas, namesOf, type Redis, type View } from "./view.ts";

// Which copies of the data may be replaced, and which one the cluster should go on with.

/** About what one busy client sends in the moment before it is cut off. */
export const fewWrites = 100;
const fewBytes = 16_384;

/** A server that has been promoted since is on a new history, and may hold writes that nobody gave up. */
export function copyId({ runId, replid }: Redis): string {
  return `${runId}/${replid}`;
}

export function isGivenUp({ memory }: View, server: Redis): boolean {
  const agreed = memory.intent?.followers.includes(server.runId) === true && server.upstream !== undefined;
  return agreed || (memory.givenUp ?? []).includes(copyId(server));
}

/** Whether the data that it had before its last sync had been given up. */
export function wasGivenUp({ memory }: View, { runId }: Redis): boolean {
  return (memory.givenUp ?? []).some((id) => id.startsWith(`${runId}/`));
}

export function isKept({ memory }: View, { name }: Redis): boolean {
  return (memory.kept ?? []).some(({ pod }) => pod === name);
}

/** A deletion is a write too, so a replica of the cluster's history counts even with no key left. */
export function holdsData(view: View, server: Redis): boolean {
  return server.keys > 0 || (hasSynced(server) && isOfLineage(view, server));
}

/** Whether following the master would cost this server data that the master may lack. */
export function wouldLoseData(view: View, server: Redis, master: Redis): boolean {
  if (server.keys === 0 || isGivenUp(view, server)) return false;
  // A master may take a write at any moment, and one that was promoted may be the next that clients are sent to.
  if (!server.upstream && (hasSynced(server) || !isUnwritten(server))) return true;
  return !covers(view, master, server) && !(master.keys > 0 && isRestartedReplica(view, server, master));
}

/** An append-only file has no history. But Reknit saw this pod fill it as a replica of what the master now has. */
function isRestartedReplica(view: View, server: Redis, master: Redis): boolean {
  const { data } = view.memory;
  if (!data?.replicas.some(({ pod }) => pod === server.name) || isKept(view, server)) return false;
  const continues =
    offsetIn(view, master, data.replid) !== undefined ||
    (master.name === data.master.pod && loadedWithoutHistory(master));
  return continues && server.appendOnly === true && !hasSynced(server) && isUnwritten(server);
}

/** What a server holds that the master may lack, in words for a person. */
export function keptOf(view: View, server: Redis, master?: Redis): Kept {
  const process = { pod: server.name, runId: server.runId };
  const bytes = master && bytesAhead(view, server, master);
  if (bytes) return { ...process, holds: `about ${bytes} bytes of writes`, few: bytes <= fewBytes };
  const writes = hasSynced(server) ? undefined : server.writes;
  if (writes) return { ...process, holds: `about ${writes} writes`, few: writes <= fewWrites };

  return { ...process, holds: `${server.keys} keys of unknown history`, few: writes === 0 };
}

/** Once clients write to an empty master, the data that another server has kept can no longer just be promoted. */
export function riskOfEmptyMaster(view: View, master: Redis): string | undefined {
  const linked: Redis[] = linkedReplicas(view, master);
  const holders = view.redis.known.filter(
    (server) => server.keys > 0 && !linked.includes(server) && !covers(view, master, server),
  );
  return master.keys === 0 && holders.length > 0
    ? `Clients will be sent to ${master.name}, which is empty, and the data on ${namesOf(holders)} will be lost.`
    : undefined;
}

/** Whether it followed the master to the end, so that it lacks at most the last moment's writes. */
export function wasInSync(view: View, replica: Redis): boolean {
  const { data } = view.memory;
  if (!hasSynced(replica) || isKept(view, replica)) return false;
  const last = data?.replicas.find(({ runId }) => runId === replica.runId);
  return !data || last?.linked !== false || (offsetIn(view, replica, data.replid) ?? 0) > data.offset;
}

/** The server to go on with. It has all that the others have, apart from copies that stay as they are. */
export function bestCopy(view: View, holders: Redis[]): Redis | undefined {
  const mainLine = holders.filter((holder) => !isSideBranch(view, holder, holders));
  return furthestAhead(view, holders) ?? furthestAhead(view, mainLine) ?? lastMastersFile(view, holders);
}

function furthestAhead(view: View, replicas: Redis[]): Redis | undefined {
  // One that is still fed hangs off another replica, which has all that it has.
  const heads = replicas.filter(({ upstream }) => upstream?.promotable && !upstream.linked);
  // Of equals, the one that Sentinel would choose. A server that has never synced may be a stale one's twin.
  const rank = (server: Redis): number => (hasSynced(server) ? (server.upstream?.priority ?? 0) : Infinity);
  const preferred = heads.toSorted((a, b) => rank(a) - rank(b) || 0);
  return preferred.find((a) => replicas.every((b) => covers(view, a, b)));
}

/** A copy that left the cluster's history, such as that of a master which restarted and then took writes. */
function isSideBranch(view: View, server: Redis, holders: Redis[]): boolean {
  if (holders.some((other) => isKept(view, other) && other.replid === server.replid && !isOfMain(other)))
    return true;
  if (isKept(view, server)) return true;
  // Offsets go on growing through a failover, so a history that Reknit missed would have a higher one.
  // The offset of a server that loaded an append-only file counts from its start, and shows nothing.
  const isBehind = (other: Redis): boolean => server.appendOnly === true || other.offset > server.offset;
  return !isOfMain(server) && holders.some((other) => isOfMain(other) && isBehind(other));

  function isOfMain(copy: Redis): boolean {
    return hasSynced(copy) || (isUnwritten(copy) && isOfLineage(view, copy));
  }
}

/** After a restart of all pods from append-only files, the others' files are copies of the last master's. */
function lastMastersFile(view: View, holders: Redis[]): Redis | undefined {
  if (holders.some((holder) => hasSynced(holder) || isOfLineage(view, holder))) return undefined;
  return holders.find(
    (holder) =>
      holder.name === view.memory.master?.pod && holder.upstream?.promotable && loadedWithoutHistory(holder),
  );
}
