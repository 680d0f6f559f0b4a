import type { Repair } from "../../../model/plan.ts";
import { missingWithData } from "./absent.ts";
import { holdsData, wasInSync } from "./copies.ts";
import { covers } from "./history.ts";
import { forgetReplicas } from "./steps.ts";
import { namesOf, type Redis, type Replica, type View, type Watcher } from "./view.ts";

// Sentinel elects by priority, and then by offset, whatever history that offset is of. It also passes over a replica
// whose link has long been down, but not one that never had a link. So it can elect a blank replica over a full one.

/** Time for Reknit's next look, and for the sentinel's own figure to be a second old. */
const marginSeconds = 3;

/** A sentinel that has lost its master finds no replica again after a RESET, and so can elect none. */
export function preventBadElection(view: View): Repair[] {
  return view.watchers.flatMap((watcher) => {
    const candidates = hasLostMaster(view, watcher) ? candidatesOf(view, watcher) : [];
    const unfit = candidates.filter((replica) => isUnfit(view, replica));
    const fit = candidates.filter((replica) => !unfit.includes(replica));
    const mayWin = unfit.filter((worse) => !fit.some((better) => isSureToBeat(watcher, better, worse)));
    const reason = `It could elect ${namesOf(mayWin)}, which may lack writes that another copy has.`;
    return mayWin.length > 0 ? forgetReplicas(watcher, reason) : [];
  });
}

function hasLostMaster(view: View, { group }: Watcher): boolean {
  const named = view.redisAt(group.master);
  return group.master.health !== "up" || view.replicas.some(({ name }) => name === named);
}

function candidatesOf(view: View, { group }: Watcher): Replica[] {
  const listed = group.replicas.map(view.redisAt);
  return view.replicas.filter(({ name, upstream }) => listed.includes(name) && upstream.promotable);
}

function isUnfit(view: View, replica: Replica): boolean {
  if (!wasInSync(view, replica) && missingWithData(view).length > 0) return true;
  const lacksDataOf = (other: Redis): boolean => holdsData(view, other) && !covers(view, replica, other);
  if (!wasInSync(view, replica)) return view.redis.known.some(lacksDataOf);
  // Every replica trails a master that runs. And of two that have parted ways, this one followed the master.
  return view.replicas.some((other) => lacksDataOf(other) && covers(view, other, replica));
}

function isSureToBeat({ group }: Watcher, better: Replica, worse: Replica): boolean {
  const { downSeconds = 0, priority = 0 } = better.upstream;
  const staysEligible = (downSeconds + marginSeconds) * 1000 <= 10 * group.settings.downAfterMs;
  const lead = (worse.upstream.priority ?? 0) - priority || better.offset - worse.offset;
  return staysEligible && lead > 0;
}
