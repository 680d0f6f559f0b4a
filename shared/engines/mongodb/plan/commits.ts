import type { Loss } from "../../../model/plan.ts";
import { isLater } from "../optime.ts";
import type { Memory, Optime } from "../snapshot.ts";
import type { Led } from "./reconfigure.ts";

// A member that has lost its volume votes for anyone, so MongoDB can elect a primary that lacks majority writes, and
// says nothing. Reknit remembers one such write, and looks for it in each new primary's oplog.

/** Each renewal writes the status. Copies drift apart only while something is amiss, so it is rare otherwise. */
const renewSeconds = { whole: 600, otherwise: 10 };

/** The primary's last majority write, if that is its own and follows the remembered one. */
function newCommit({ primary: { view }, situation: { memory } }: Led): Optime | undefined {
  const { committed, term } = view ?? {};
  if (!committed || committed.term !== term) return undefined;
  return !memory.commit || isLater(committed, memory.commit.optime) ? committed : undefined;
}

export function commitToRemember(led: Led, whole: boolean): Memory["commit"] {
  const { primary, situation } = led;
  const { commit: last, setId } = situation.memory;
  if (last && setId !== primary.config.setId) return undefined;
  const optime = newCommit(led);
  if (!optime) return last;
  const next = { optime, primary: primary.process, whole };
  if (!last) return next;
  if (last.primary !== primary.process) return situation.seen.lacksCommit === undefined ? last : next;
  const isOld = optime.seconds - last.optime.seconds >= renewSeconds[whole ? "whole" : "otherwise"];
  return isOld || whole !== last.whole ? next : last;
}

export function lostCommit(led: Led): Loss[] {
  const { primary, situation } = led;
  const { commit, setId } = situation.memory;
  if (!commit || setId !== primary.config.setId || !situation.seen.lacksCommit) return [];
  const { term, seconds, increment } = commit.optime;
  // A primary that has yet to hear of its successor lacks that one's writes too. It has a lower term, and commits nothing after them.
  if ((primary.optime?.term ?? -1) < term && !newCommit(led)) return [];
  const message = `The new primary ${primary.name} lacks what a majority had stored by ${new Date(seconds * 1000).toISOString()}, so writes that were acknowledged with w: "majority" may be lost. A member that is down or was scaled away may still hold them. Copy its volume before it starts again.`;
  return [{ id: `commit/${term}/${seconds}/${increment}`, severity: "critical", message }];
}
