import type { Finding, Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import { portOf } from "../spec.ts";
import { missingWithData } from "./absent.ts";
import { holdsData, isKept, keptOf, wasInSync, wouldLoseData } from "./copies.ts";
import { isChosen, isChosenByMajority } from "./election.ts";
import {
  bytesAhead,
  covers,
  hasSynced,
  isOfLineage,
  isUnwritten,
  loadedWithoutHistory,
  offsetIn,
} from "./history.ts";
import { fence } from "./steps.ts";
import { follows, linkedReplicas, type Redis, type View, withRedis } from "./view.ts";

// A Redis starts as a master unless it is told otherwise, and sentinels and replicas know only its address. So one
// that returns empty or stale takes the clients' writes, and overwrites the replicas a few seconds later.

/** A master that has served for longer has become the cluster's data. To replace it is then a person's choice. */
const longestTrialSeconds = 600;

/** The masters that must be cut off at once, because better data is or may be elsewhere. */
export function staleMasters(view: View): Redis[] {
  const real = view.masters.find((master) => isProven(view, master));
  return view.masters.filter((master) => {
    if (isProven(view, master)) return false;
    if (real) return isChosen(view, master.name) || (master.keys > 0 && wouldLoseData(view, master, real));
    return isOnTrial(view, master) && (lacksOthersData(view, master) || mayLackAbsentData(view, master));
  });
}

/** Sentinels name an address, whatever runs there. These facts are about the process. */
function isProven(view: View, master: Redis): boolean {
  const { master: last, data } = view.memory;
  if (last?.runId === master.runId && !last.provisional) return true;
  if (data?.master.runId === master.runId || wasPromotedInSync(view, master)) return true;
  return !data && linkedReplicas(view, master).length > 0;
}

function wasPromotedInSync(view: View, master: Redis): boolean {
  const { data } = view.memory;
  if (!hasSynced(master)) return false;
  if (!data || !isOfLineage(view, master)) return master.keys > 0;
  const wasLinked = data.replicas.some(({ runId, linked }) => runId === master.runId && linked);
  return wasLinked || (offsetIn(view, master, data.replid) ?? -1) >= data.offset;
}

function isOnTrial(view: View, master: Redis): boolean {
  if (isProven(view, master)) return false;
  return master.uptimeSeconds < longestTrialSeconds || master.keys === 0 || isUnwritten(master);
}

function lacksOthersData(view: View, master: Redis): boolean {
  const linked: Redis[] = linkedReplicas(view, master);
  const hasOwnFile = loadedWithoutHistory(master) && (!view.memory.data || isInLastMastersPod(view, master));
  const hasBetterClaim = (holder: Redis): boolean =>
    hasSynced(holder) || isOfLineage(view, holder) || (loadedWithoutHistory(holder) && !hasOwnFile);
  return view.redis.known.some((holder) => {
    if (holder === master || !holdsData(view, holder) || linked.includes(holder)) return false;
    if (covers(view, master, holder)) return false;
    // Its deletions matter only if the master has brought the deleted keys back.
    if (holder.keys === 0) return master.forkedFrom !== undefined || loadedWithoutHistory(master);
    return master.keys === 0 || (hasBetterClaim(holder) && !isKept(view, holder));
  });
}

/** Only the last master's own volume is taken on trust, and only if nothing shows that it is behind. */
function mayLackAbsentData(view: View, master: Redis): boolean {
  const { data, master: last } = view.memory;
  if (!data || last?.runId === master.runId || missingWithData(view).length === 0) return false;
  const offset = offsetIn(view, master, data.replid);
  const looksWhole = offset === undefined ? loadedWithoutHistory(master) : offset >= data.offset;
  // A replica that does not answer Reknit has asked it for a sync, and no other shows that the sync is harmless.
  const feedsUnseen =
    view.redis.unknown.length > 0 &&
    master.attachedReplicas > view.replicas.filter((replica) => follows(view, replica, master)).length &&
    !view.replicas.some((replica) => wasInSync(view, replica) && covers(view, master, replica));
  return !isInLastMastersPod(view, master) || !looksWhole || feedsUnseen;
}

/** A replica asks a new master for a sync within this time, if it can reach it. */
const reconnectSeconds = 10;

/** Whether it is too early to take this master's data for the cluster's. */
export function awaitsOthers(view: View, master: Redis): boolean {
  if (!view.memory.data || !isOnTrial(view, master) || missingWithData(view).length === 0) return false;
  const isProvisional = view.memory.master?.runId === master.runId;
  return isProvisional || (view.redis.unknown.length > 0 && master.uptimeSeconds < reconnectSeconds);
}

function isInLastMastersPod({ memory }: View, { name }: Redis): boolean {
  return memory.master?.pod === name;
}

/** The cluster as it will be once they are cut off, which is what the rest of the plan starts from. */
export function afterFencing(view: View, stale: Redis[]): View {
  if (stale.length === 0) return view;
  const upstream = { host: "127.0.0.1", port: portOf(view.spec, "redis"), linked: false, promotable: true };
  const known = view.redis.known.map((server) => {
    if (stale.includes(server)) return { ...server, upstream };
    return server.upstream?.linked && stale.some((master) => follows(view, server, master))
      ? { ...server, upstream: { ...server.upstream, linked: false, downSeconds: 0 } }
      : server;
  });
  const written = stale.filter((master) => master.keys > 0 && !isUnwritten(master));
  const others = (view.memory.kept ?? []).filter(({ pod }) => !written.some(({ name }) => name === pod));
  const kept = [...others, ...written.map((master) => keptOf(view, master))];
  return withRedis({ ...view, memory: { ...view.memory, kept: kept.length > 0 ? kept : undefined } }, known);
}

export function fenceStale(master: Redis): Repair {
  return fence(master, "It may lack writes that another copy has, so it must take none and feed no replica.");
}

/** Sentinel lets a master that it has replaced take writes for ten seconds more, all of which are then lost. */
export function fenceReplaced(view: View): Repair[] {
  const successor = view.masters.find((master) => master.keys > 0 && isChosenByMajority(view, master));
  return [...view.masters, ...view.leaving.filter(({ upstream }) => !upstream)]
    .filter((master) => successor && bytesAhead(view, master, successor) !== undefined)
    .map((master) =>
      fence(master, `Sentinel has replaced it with ${successor?.name}, so a write to it is lost.`),
    );
}

export function staleFinding({ name, keys }: Redis, hasRealMaster: boolean): Finding {
  const how = keys === 0 ? "empty" : "with data that may be stale";
  return hasRealMaster
    ? finding("TwoMasters", `${name} has started as a second master, and must be cut off from clients.`)
    : finding(
        "MasterLostData",
        `${name} has come back as a master, ${how}. It overwrites every replica that syncs with it, unless it is cut off first. Cutting it off discards nothing.`,
      );
}
