import { seconds } from "../../../base/duration.ts";
import { sameJson } from "../../../base/json.ts";
import { hasLasted } from "../../../engine-kit/timers.ts";
import type { Loss } from "../../../model/plan.ts";
import type { Data, Position } from "../snapshot.ts";
import { missingWithClaims, unseenPods } from "./absent.ts";
import {
  bytesAhead,
  fewWrites,
  forksOf,
  hasSynced,
  isGivenUp,
  isKept,
  lineageOf,
  loadedWithoutHistory,
  offsetIn,
  wasGivenUp,
} from "./copies.ts";
import { processOf } from "./steps.ts";
import { follows, isLinkedTo, linkedReplicas, named, namesOf, type Redis, type View } from "./view.ts";

// Follows the cluster's data from master to master, and says when it has gone backwards.

const mostAncestors = 16;
/** The offset moves with every write, and each change to it costs a write of the status. */
const refreshMs = { whole: seconds(90), replicaMissing: seconds(5) };

type FormerMaster = NonNullable<Data["formerMaster"]>;

interface Succession {
  ancestors: Position[];
  loss?: Loss;
}

/** What to remember of the data now that this is the master, and what was lost on the way here. */
export function followData(view: View, master: Redis): { data: Data; losses: Loss[] } {
  const last = view.memory.data;
  const isSame = last?.master.runId === master.runId && last.replid === master.replid;
  const { ancestors, loss }: Succession = isSame ? last : succession(view, last, master);
  const wentBack = loss?.severity === "critical";
  const former = formerMasterOf(view, last, master);
  const replicas = replicasOf(view, master, wentBack ? [] : knownCopies(view, former, master));
  const inSync = replicas.filter(({ linked }) => linked).length + 1 >= view.redis.desired;
  const isFormerBack = named([master, ...linkedReplicas(view, master)], former?.pod);
  const data: Data = {
    master: processOf(master),
    replid: master.replid,
    ...(isSame
      ? refreshed(view, last, master, refreshEveryMs(last, replicas, inSync))
      : figuresOf(view, master, 0)),
    ancestors: ancestors.slice(0, mostAncestors),
    replicas,
    formerMaster: isFormerBack ? undefined : former,
    wentBack: ((wentBack || last?.wentBack) && !inSync) || undefined,
  };
  return { data, losses: [...(loss ? [loss] : []), ...lossesOnFormers(view, former, master)] };
}

function lossesOnFormers(view: View, former: Data["formerMaster"], master: Redis): Loss[] {
  // Only one former master is remembered, so this is the last chance to speak of the one before.
  const before = view.memory.data?.formerMaster;
  const formers = [...new Map([before, former].map((each) => [each?.runId, each])).values()];
  // What an append-only file holds is not lost until its pod is back, and it may then show that nothing was.
  const isAway = master.appendOnly && missingWithClaims(view).includes(former?.pod ?? "");
  return formers
    .filter((each) => each !== former || !isAway)
    .flatMap((each) => unseenLossOnReplaced(view, each, master) ?? []);
}

type Figures = Pick<Data, "offset" | "keys" | "changes" | "seenAt">;

/** Pings move the offset too. So it counts only while there are writes that a restart from a snapshot would lose. */
function figuresOf({ now }: View, { offset, keys, changes }: Redis, lastOffset: number): Figures {
  return { offset: changes === 0 ? lastOffset : offset, keys, changes, seenAt: now };
}

function refreshEveryMs(last: Data, replicas: Data["replicas"], inSync: boolean): number {
  // A change among the replicas is stored anyway.
  if (!sameJson(last.replicas, replicas)) return 0;
  return inSync ? refreshMs.whole : refreshMs.replicaMissing;
}

function refreshed(view: View, last: Data, master: Redis, everyMs: number): Figures {
  const { offset, keys, changes, seenAt } = last;
  const isDue = hasLasted(seenAt, everyMs, view.now);
  const wasWritten = master.changes !== changes || master.keys !== keys;
  const isNews = wasWritten && (isDue || keys === 0);
  return isNews ? figuresOf(view, master, offset) : { offset, keys, changes, seenAt };
}

/** A former master with no writes of its own holds just a copy of the master's data, as a replica does. */
function knownCopies(view: View, former: Data["formerMaster"], master: Redis): Data["replicas"] {
  const last = view.memory.data;
  if (!last) return [];
  const stopped = former && stoppedAtFork(view, former, master) ? former : undefined;
  const server = wasSwitchedOver(view, last, master) ? last.master : stopped;
  if (!server || last.replicas.some(({ pod }) => pod === server.pod)) return last.replicas;
  return [...last.replicas, { pod: server.pod, runId: server.runId, linked: false }];
}

function replicasOf(view: View, master: Redis, known: Data["replicas"]): Data["replicas"] {
  const linked = linkedReplicas(view, master).map((each) => ({ ...processOf(each), linked: true }));
  const others = known
    .filter(({ pod }) => pod !== master.name && !linked.some((replica) => replica.pod === pod))
    .map((replica) => (named(view.redis.unknown, replica.pod) ? replica : { ...replica, linked: false }));
  // The list is capped, because the pods of a Deployment never come back under their old names.
  return [...linked, ...others]
    .slice(0, 2 * view.redis.desired)
    .toSorted((a, b) => a.pod.localeCompare(b.pod));
}

function formerMasterOf(view: View, last: Data | undefined, master: Redis): Data["formerMaster"] {
  const former =
    !last || last.master.runId === master.runId ? last?.formerMaster : replacedBy(view, last, master);
  if (!former) return undefined;
  if (stoppedAtFork(view, former, master)) return { ...former, wasIdle: true };
  // Its counts end with its process, so this is the last chance to see that it has taken nothing.
  const leaving = view.leaving.find(({ runId }) => runId === former.runId);
  return leaving ? { ...former, wasIdle: wasIdle(former, leaving) } : former;
}

/**
 * Redis 8 notes its offset beside its append-only file as it stops, and starts from there. After a crash it starts from
 * an estimate that is too low, so only the very offset at which its successor took over shows that it took nothing more.
 */
function stoppedAtFork(view: View, former: FormerMaster, master: Redis): boolean {
  const server = named(view.replicas, former.pod);
  if (!server?.appendOnly || !loadedWithoutHistory(server)) return false;
  return server.offset === offsetIn(view, master, former.replid);
}

function wasSwitchedOver(
  { memory: { master: known, switchover } }: View,
  last: Data,
  master: Redis,
): boolean {
  return (
    switchover?.from === last.master.runId && switchover.to === master.runId && known?.runId === master.runId
  );
}

/** A master that handed its role over in a switchover has no writes of its own to account for. */
function replacedBy(view: View, last: Data, master: Redis): FormerMaster | undefined {
  if (wasSwitchedOver(view, last, master)) return undefined;
  const known = view.memory.master;
  return {
    ...last.master,
    replid: last.replid,
    mayHaveRunOn: hasSynced(master) && known?.runId !== master.runId && !known?.ended,
    changes: last.changes,
    successorKeys: master.keys,
  };
}

/** With no master to ask, the replicas show how far the data had got, in case they are lost too. */
export function dataOnReplicas(view: View): Data | undefined {
  const { data } = view.memory;
  const [best] = view.replicas
    .filter((replica) => hasSynced(replica) && replica.replid === data?.replid && replica.changes !== 0)
    .toSorted((a, b) => b.offset - a.offset);
  return data && best && best.offset > data.offset
    ? { ...data, offset: best.offset, keys: best.keys, seenAt: view.now }
    : data;
}

// What the cluster lost when its master changed.

function succession(view: View, last: Data | undefined, master: Redis): Succession {
  if (!last) return { ancestors: [] };
  const lineage = lineageOf(view);
  // A master takes a new history when its first replica attaches, which changes none of its data.
  if (last.master.runId === master.runId && !master.forkedFrom)
    return { ancestors: [{ replid: last.replid, offset: master.offset }, ...last.ancestors] };

  const shown = [{ replid: master.replid, offset: master.offset }, ...forksOf(view, master)];
  for (const [at, { replid, offset }] of lineage.entries()) {
    const fork = shown.find((position) => position.replid === replid);
    if (!fork) continue;
    const earlier = lineage.slice(at + 1);
    const behind = last.offset - Math.min(fork.offset, offset);
    return {
      ancestors: replid === master.replid ? earlier : [fork, ...earlier],
      loss:
        behind > 0
          ? lossOfTail(last, master, behind)
          : (lossBySync(view, last, master) ?? lossBetweenLooks(last, master)),
    };
  }
  return { ancestors: [], loss: lossOfHistory(view, last, master) };
}

function lossOf(last: Data, severity: Loss["severity"], message: string): Loss {
  return { id: `history/${last.master.runId}/${last.replid}`, severity, message };
}

function keyCounts(last: Data, master: Redis): string {
  return `The cluster had ${last.keys} keys at ${last.seenAt}, and ${master.name} had ${master.keys} when it was first seen as the master.`;
}

function lossOfTail(last: Data, master: Redis, bytes: number): Loss {
  const wasInSync = last.replicas.some(({ runId, linked }) => runId === master.runId && linked);
  // A replica that goes on under another master notes where it was then, and not what that master went on to send it.
  const viaAnother =
    hasSynced(master) &&
    ![last, ...last.ancestors].some(({ replid }) => replid === master.forkedFrom?.replid);
  const what = viaAnother
    ? `The master changed more than once, and ${master.name} may lack ${bytes} bytes of writes or more that ${last.master.pod} had taken.`
    : `${master.name} became the master without at least ${bytes} bytes of writes that ${last.master.pod} had taken.`;
  return wasInSync
    ? lossOf(last, "warning", `${what} They had not been replicated yet.`)
    : lossOf(last, "critical", `${what} ${keyCounts(last, master)}`);
}

/** The same process has been promoted again, so it was a replica meanwhile, and another server may have taken writes. */
function lossBetweenLooks(last: Data, master: Redis): Loss | undefined {
  return last.master.runId === master.runId ? unconfirmed(last, master) : undefined;
}

function unconfirmed(last: Data, master: Redis): Loss {
  const message = `The master changed more than once while Reknit was not looking, so it cannot confirm that ${master.name} has every write. ${keyCounts(last, master)}`;
  return lossOf(last, "warning", message);
}

/** A replica that outlived the restart goes on from where it was, unless it is ahead. Then it is overwritten. */
function overwrittenBy(view: View, last: Data, master: Redis): Redis[] {
  if (hasSynced(master) || view.memory.master?.runId === master.runId) return [];
  return linkedReplicas(view, master).filter(
    ({ runId, forkedFrom }) =>
      forkedFrom?.replid !== last.replid &&
      last.replicas.some((replica) => replica.runId === runId && replica.linked),
  );
}

function lossBySync(view: View, last: Data, master: Redis): Loss | undefined {
  const overwritten = overwrittenBy(view, last, master);
  if (overwritten.length === 0) return lossByCrash(view, last, master);
  const message = `${master.name} restarted from a snapshot, and overwrote ${namesOf(overwritten)} before it could be cut off. The writes since that snapshot are lost. ${keyCounts(last, master)}`;
  return lossOf(last, "critical", message);
}

/** A Redis that is stopped saves first, and one that crashes does not. Only a replica that ran on shows what went. */
function lossByCrash(view: View, last: Data, master: Redis): Loss | undefined {
  const ranOn = view.redis.known.some((server) => last.replicas.some(({ runId }) => runId === server.runId));
  const crashed = view.redis.known.some(
    ({ name, runId, pod }) =>
      name === last.master.pod &&
      runId !== last.master.runId &&
      pod.status.containerStatuses.some(({ restartCount }) => restartCount > 0),
  );
  if (!crashed || ranOn || hasSynced(master) || master.appendOnly) return undefined;
  const message = `${last.master.pod} crashed, and the cluster went on from a snapshot. Any writes since that snapshot are lost. ${keyCounts(last, master)}`;
  return lossOf(last, "warning", message);
}

/** No history links the master to what was seen. Keys prove nothing, but here they only choose how loudly to say so. */
function lossOfHistory(view: View, last: Data, master: Redis): Loss | undefined {
  const counts = keyCounts(last, master);
  const hasMostKeys = master.keys * 2 >= last.keys;
  // Offsets go on growing through a failover, so Reknit has most likely just missed two of those.
  if (hasSynced(master) && master.offset >= last.offset && hasMostKeys && master.keys > 0)
    return unconfirmed(last, master);
  const fromFile = loadedWithoutHistory(master) || (master.appendOnly && master.keys > 0);
  if (!fromFile || !hasMostKeys) {
    const message = `${master.name} became the master without the data that ${last.master.pod} had. ${counts} Restore a backup if it was more than a cache.`;
    return lossOf(last, "critical", message);
  }
  const outlived = view.replicas.filter((replica) => hasSynced(replica) && replica.replid === last.replid);
  const isOwnFile =
    master.name === last.master.pod && outlived.length + overwrittenBy(view, last, master).length === 0;
  if (isOwnFile && (master.appendOnly || master.keys >= last.keys)) return lossByCrash(view, last, master);
  const message = `${master.name} became the master from a file with no replication history, so it may lack the last writes. ${counts}`;
  return lossOf(last, master.keys < last.keys - fewWrites ? "critical" : "warning", message);
}

/** For a cluster in which no server has any data left. */
export function lossOfEverything({ memory: { data, master } }: View): Loss {
  const had = data ? ` It had ${data.keys} keys at ${data.seenAt}.` : "";
  const message = `Every Redis was empty, although the cluster had been formed.${had} Restore a backup if it was more than a cache.`;
  return data
    ? lossOf(data, "critical", message)
    : { id: `history/${master?.runId}`, severity: "critical", message };
}

/** What is lost on the servers other than the master. */
export function lossesOfOthers(view: View, master: Redis): Loss[] {
  const replaced = [
    ...view.redis.known.filter((server) => !isLinkedTo(view, server, master)),
    ...view.leaving,
  ].filter((server) => wasReplacedWhileRunning(view, server, master));
  return [
    ...replaced.flatMap((server) => lossOnReplaced(view, server, master)),
    ...lossesOfKept(view, master),
  ];
}

/** The copies that were kept for a person to decide on, and whose data is gone now. */
function lossesOfKept(view: View, master: Redis): Loss[] {
  return (view.memory.kept ?? []).flatMap(({ pod, runId, holds, few }): Loss[] => {
    const server = named(view.replicas, pod);
    if (!server || (server.keys > 0 && !isLinkedTo(view, server, master))) return [];
    const message = `${pod} no longer holds its copy, with ${holds} that the master may lack.`;
    const severity = few || wasGivenUp(view, server) ? "warning" : "critical";
    return [{ id: `kept/${runId}`, severity, message }];
  });
}

// A master that Sentinel replaces while it runs goes on taking writes. Only those are discarded without approval.

/** Sentinels queue their messages for a master that hangs, so its offset runs ahead with no client's write. */
const mostQueuedBytes = 1_048_576;

/** Whether Sentinel replaced it while it ran. Redis cannot merge two histories, so what it took since must go. */
export function wasReplacedWhileRunning(view: View, server: Redis, master: Redis): boolean {
  if (server.keys === 0 || master.keys === 0 || bytesAhead(view, server, master) === undefined) return false;
  // A restart begins a new history, so a master on an old one has run all along.
  if (!server.upstream) return true;
  const former = view.memory.data?.formerMaster;
  if (!former?.mayHaveRunOn || former.replid !== server.replid) return false;
  if (stillRuns(view, former.runId)) return true;
  // A master that died may have left its last writes in a snapshot or on a replica, and those are kept. So once the
  // process is gone, a sync may go ahead only if Reknit saw it run on, and so noted whether it was idle.
  return former.wasIdle !== undefined && follows(view, server, master);
}

function stillRuns(view: View, runId: string): boolean {
  return [...view.redis.known, ...view.leaving].some((server) => server.runId === runId);
}

function lossOnReplaced(view: View, server: Redis, master: Redis): Loss[] {
  const unknown = { ...processOf(server), changes: undefined, successorKeys: master.keys };
  const former = view.memory.data?.formerMaster ?? unknown;
  const bytes = bytesAhead(view, server, master) ?? 0;
  const isCopy = former.runId !== server.runId && stillRuns(view, former.runId);
  if (bytes === 0 || wasIdle(former, server) || isCopy || isGivenUp(view, server)) return [];
  const newKeys = server.keys - former.successorKeys;
  const replaced = `after Sentinel had replaced it with ${master.name}`;
  const message =
    newKeys > 0
      ? `${former.pod} went on taking writes ${replaced}. They are lost: up to ${bytes} bytes, and it had ${newKeys} keys more.`
      : `${former.pod} ran on ${replaced}. Any writes that it took meanwhile are lost: at most ${bytes} bytes, which include the sentinels' own messages.`;
  return [
    {
      id: `cut-off/${server.replid}`,
      severity: bytes > mostQueuedBytes || newKeys > fewWrites ? "critical" : "warning",
      message,
    },
  ];
}

type Counts = Pick<FormerMaster, "runId" | "changes" | "successorKeys" | "wasIdle">;

/** Whether the former master has taken no write since Reknit last saw it as the master. */
function wasIdle(former: Counts, server: Redis): boolean {
  if (server.runId !== former.runId && former.wasIdle) return true;
  return server.changes === former.changes && server.keys === former.successorKeys;
}

/** Sentinel may demote it, or its pod may end, before Reknit can see how far it had gone on by itself. */
function unseenLossOnReplaced(view: View, former: Data["formerMaster"], master: Redis): Loss | undefined {
  if (!former || former.wasIdle) return undefined;
  const server = named(view.redis.known, former.pod);
  // An empty cluster had nothing to lose, unless its former master still runs and shows that it was written to.
  if (master.keys === 0 && server?.runId !== former.runId) return undefined;
  if (!former.mayHaveRunOn) return server && overwrittenFileLoss(view, server, master, former.replid);
  if (server?.runId === former.runId) {
    if (!wasOverwritten(server) || wasIdle(former, server) || wasGivenUp(view, server)) return undefined;
  } else if (named(unseenPods(view), former.pod)) return undefined;
  const message = `Sentinel replaced ${former.pod} with ${master.name} while it may still have been running. Any writes that it had not replicated by then, or took afterwards, are lost.`;
  return { id: `cut-off/${former.replid}`, severity: "warning", message };
}

/** A former master goes on from where it was, with no full sync, only if it took nothing more. */
function wasOverwritten({ upstream, forkedFrom }: Redis): boolean {
  return upstream?.linked === true && !forkedFrom;
}

/** A chart starts a former master as a replica. Its append-only file cannot show whether the sync costs anything. */
function overwrittenFileLoss(view: View, server: Redis, master: Redis, replid: string): Loss | undefined {
  const isFromFile = server.appendOnly && loadedWithoutHistory(server);
  if (!isFromFile || !follows(view, server, master) || isKept(view, server)) return undefined;
  const message = `${server.name} came back from its append-only file as a replica of ${master.name}. Any last writes that it had not replicated as the master are lost.`;
  return { id: `cut-off/${replid}`, severity: "warning", message };
}
