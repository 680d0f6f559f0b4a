import type { Loss } from "../../../model/plan.ts";
import type { Data } from "../snapshot.ts";
import { unseenPods } from "./absent.ts";
import { fewWrites, isGivenUp, isKept, wasGivenUp } from "./copies.ts";
import { settingsFor } from "./election.ts";
import { bytesAhead, loadedWithoutHistory } from "./history.ts";
import { follows, type Redis, type View } from "./view.ts";

// A master that Sentinel replaces while it runs goes on taking writes. Those are the only ones that may be discarded.

/** Sentinels queue their messages for a master that hangs, so its offset runs ahead with no client's write. */
const mostQueuedBytes = 1_048_576;

/** Whether Sentinel replaced it while it ran. Redis cannot merge two histories, so what it took since must go. */
export function wasCutOff(view: View, server: Redis, master: Redis): boolean {
  if (server.keys === 0 || master.keys === 0 || bytesAhead(view, server, master) === undefined) return false;
  // A restart begins a new history, so a master on an old one has run all along.
  if (!server.upstream) return true;
  const former = view.memory.data?.formerMaster;
  if (!former?.mayHaveRunOn || former.replid !== server.replid) return false;
  if (former.pod === server.name) return former.runId === server.runId || follows(view, server, master);
  // A replica went on copying it until Sentinel moved the replica. A dead master's replicas lost their link earlier.
  const { linked, downSeconds = Infinity } = server.upstream;
  const stillRuns = [...view.redis.known, ...view.leaving].some(({ runId }) => runId === former.runId);
  return stillRuns || linked || downSeconds * 1000 < settingsFor(view).downAfterMs;
}

export function cutOffLoss(view: View, server: Redis, master: Redis): Loss[] {
  const unknown = { pod: server.name, runId: server.runId, changes: undefined, successorKeys: master.keys };
  const former = view.memory.data?.formerMaster ?? unknown;
  const bytes = bytesAhead(view, server, master) ?? 0;
  const isCopy = [...view.redis.known, ...view.leaving].some(
    ({ runId }) => runId === former.runId && runId !== server.runId,
  );
  if (bytes === 0 || wasIdle(former, server) || isCopy || isGivenUp(view, server)) return [];
  const newKeys = server.keys - former.successorKeys;
  const keys = newKeys > 0 ? `, and it had ${newKeys} keys more` : "";
  return [
    {
      id: `cut-off/${server.replid}`,
      severity: bytes > mostQueuedBytes || newKeys > fewWrites ? "critical" : "warning",
      message: `${former.pod} went on taking writes after Sentinel had replaced it with ${master.name}. They are lost: up to ${bytes} bytes${keys}.`,
    },
  ];
}

type Counts = Pick<NonNullable<Data["formerMaster"]>, "runId" | "changes" | "successorKeys" | "wasIdle">;

/** Whether the former master has taken no write since Reknit last saw it as the master. */
export function wasIdle(former: Counts, server: Redis): boolean {
  if (server.runId !== former.runId && former.wasIdle) return true;
  return server.changes === former.changes && server.keys === former.successorKeys;
}

/** Sentinel may demote it, or its pod may end, before Reknit can see how far it had gone on by itself. */
export function unseenCutOffLoss(view: View, former: Data["formerMaster"], master: Redis): Loss | undefined {
  if (!former || former.wasIdle || master.keys === 0) return undefined;
  const server = view.redis.known.find(({ name }) => name === former.pod);
  if (!former.mayHaveRunOn) return server && overwrittenFileLoss(view, server, master, former.replid);
  if (server?.runId === former.runId) {
    // It goes on from where it was, with no full sync, only if it took nothing more.
    if (!server.upstream?.linked || server.forkedFrom || wasIdle(former, server) || wasGivenUp(view, server))
      return undefined;
  } else if (unseenPods(view).some(({ metadata }) => metadata.name === former.pod)) return undefined;
  const message = `Sentinel replaced ${former.pod} with ${master.name} while it may still have been running. Any writes that it had not replicated by then, or took afterwards, are lost.`;
  return { id: `cut-off/${former.replid}`, severity: "warning", message };
}

/** A chart starts a former master as a replica. Its append-only file cannot show whether the sync costs anything. */
function overwrittenFileLoss(view: View, server: Redis, master: Redis, replid: string): Loss | undefined {
  if (
    !follows(view, server, master) ||
    !server.appendOnly ||
    !loadedWithoutHistory(server) ||
    isKept(view, server)
  )
    return undefined;
  const message = `${server.name} came back from its append-only file as a replica of ${master.name}. Any last writes that it had not replicated as the master are lost.`;
  return { id: `cut-off/${replid}`, severity: "warning", message };
}
