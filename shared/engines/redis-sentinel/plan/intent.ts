import type { Memory } from "../snapshot.ts";
import { silentPods } from "./absent.ts";
import { formatAddress } from "./addresses.ts";
import { isKept } from "./copies.ts";
import { failoverIsUnderWay, isChosenByMajority, majorityIsPresent } from "./election.ts";
import { covers } from "./history.ts";
import type { State } from "./states.ts";
import { namesOf, type Replica, type View } from "./view.ts";

/**
 * A promotion may arrive although its sender has died, so no other master is chosen until the recorded
 * one is settled. Once the target is a master, the ordinary rules finish the work.
 */
export function settleIntent(view: View): State | undefined {
  const { intent } = view.memory;
  if (!intent || view.masters.some(({ runId }) => runId === intent.target.runId)) return undefined;
  const { pod, runId } = intent.target;
  const target = view.replicas.find((replica) => replica.runId === runId);
  if (!target) {
    const silent = silentPods(view).some(({ metadata }) => metadata.name === pod);
    // The target is remembered as the master, so if it has vanished, the next choice waits for proof of that.
    if (!silent || view.masters.some((master) => isChosenByMajority(view, master)))
      return { kind: "intent-overtaken" };
    return { kind: "master-unknown", evidence: `${pod} was being promoted, and its state is unknown` };
  }
  // It has been given another master since, and nothing has shown that that one is gone.
  const redirected = formatAddress(target.upstream) !== intent.followed;
  if (redirected || isOvertaken(view, target, intent)) return { kind: "intent-overtaken" };
  if (!majorityIsPresent(view)) return { kind: "quorum-lost" };
  if (failoverIsUnderWay(view)) return { kind: "failing-over" };
  if (view.redis.unknown.length > 0) {
    return { kind: "master-unknown", evidence: `the state of ${namesOf(view.redis.unknown)} is unknown` };
  }
  return { kind: "takeover", cause: "resume", target, risks: [] };
}

/** A master that holds data is never fenced on the strength of an earlier pass: it is judged afresh. */
function isOvertaken(
  view: View,
  target: Replica,
  { followers, histories = [] }: NonNullable<Memory["intent"]>,
): boolean {
  const wasGivenUp = ({ runId, replid }: Replica): boolean =>
    followers.includes(runId) && replid !== target.replid;
  const objects = (holder: Replica): boolean =>
    target.keys === 0 ||
    !histories.includes(holder.replid) ||
    !(covers(view, target, holder) || wasGivenUp(holder) || isKept(view, holder));
  return (
    target.upstream.linked ||
    view.masters.some(({ keys }) => keys > 0) ||
    view.replicas.filter(({ keys }) => keys > 0).some(objects)
  );
}
