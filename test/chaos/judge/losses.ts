import { holds, type Process } from "./processes.ts";

/** A write that the process `runId` acknowledged at this time. */
export interface Write {
  id: number;
  at: number;
  runId: string;
}

export interface Loss {
  id: number;
  kind: "had-a-copy" | "cut-off" | "no-copy";
  why: string;
}

/** Sentinel chooses a replica by figures that can be this old when it is promoted. */
const electionMs = 2000;
/** Sentinel demotes a master well within this time of replacing it, so an older election is another story. */
const demotionMs = 60_000;

/** How a write was lost. `alive` has the run ids of the processes that still run. */
export function lossOf(write: Write, processes: Map<string, Process>, alive: string[]): Loss {
  const { id } = write;
  const holders = [...processes.values()].filter(
    ({ held, last }) => held.has(id) || last.runId === write.runId,
  );
  const survivors = holders.filter(
    ({ last }) => alive.includes(last.runId) || (last.at > write.at && !holds(last.writes, id)),
  );
  if (survivors.length === 0) return { id, kind: "no-copy", why: "every copy ended with its process" };

  const master = processes.get(write.runId);
  const successor = master && successorOf(master, write, [...processes.values()]);
  if (successor)
    return { id, kind: "cut-off", why: `Sentinel replaced ${master.last.pod} with ${successor.last.pod}` };
  const pods = survivors.map(({ last }) => last.pod).toSorted();
  return { id, kind: "had-a-copy", why: `it was on ${pods.join(" and ")}` };
}

/** The replica that Sentinel elected while this master still ran, and no other server had the write. */
function successorOf(master: Process, write: Write, processes: Process[]) {
  const others = processes.filter((other) => other !== master);
  const copiedAt = Math.min(...others.map(({ held }) => held.get(write.id)?.from ?? Infinity));
  const earliest = Math.max(
    master.startedAt,
    write.at - demotionMs,
    ...master.elections.filter(({ from }) => from < write.at).map(({ to }) => to),
  );
  const latest = Math.min(master.held.get(write.id)?.to ?? master.last.at, copiedAt + electionMs);
  return others.find(({ elections }) => elections.some(({ from, to }) => to > earliest && from < latest));
}
