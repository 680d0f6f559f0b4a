import { elapsed, seconds } from "../../../base/duration.ts";
import {
  fateOfOldMaster,
  formerMasters,
  missingMembers,
  missingPodsAwaitMaster,
  missingWithData,
  silentPods,
} from "./absent.ts";
import { bestCopy, holdsData, wasInSync } from "./copies.ts";
import { majorityIsPresent, sentinelCanFailOver, settingsFor } from "./election.ts";
import { covers, hasSynced } from "./history.ts";
import type { State } from "./states.ts";
import { isForeign, type Redis, type View } from "./view.ts";

/** Sentinel takes this much longer to give up on a master that answers as a replica. */
const demotedMasterMs = seconds(25);

/** Time for Sentinel to notice, to lose one election, and to hold another. */
export function failoverIsOverdue(view: View): boolean {
  const { failingOverSince } = view.memory;
  const { downAfterMs, failoverTimeoutMs } = settingsFor(view);
  const allowedMs = downAfterMs + 2 * failoverTimeoutMs + demotedMasterMs;
  return failingOverSince !== undefined && elapsed(failingOverSince, view.now) > allowedMs;
}

/** No server that answered is the cluster's master, though an empty one may call itself so. */
export function withoutMaster(view: View): State {
  const waiting = notYetFormed(view) ?? leftToOthers(view);
  if (waiting) return waiting;

  const state = ownChoice(view);
  // With proof that the master has ended, there is no need to wait for Sentinel's timer.
  if (state.kind === "takeover" && state.risks.length === 0) return state;
  return sentinelCanFailOver(view) && !failoverIsOverdue(view) ? { kind: "failing-over" } : state;
}

function ownChoice(view: View): State {
  const fate = fateOfOldMaster(view);
  if (fate.kind === "may-run") return { kind: "master-unknown", evidence: fate.evidence };
  return successor(
    view,
    fate.kind === "gone" ? [] : [`There may be two masters afterwards: ${fate.evidence}.`],
  );
}

function notYetFormed(view: View): State | undefined {
  const used =
    view.memory.formed || view.watchers.length > 0 || view.redis.known.some(({ keys }) => keys > 0);
  if (used || view.replicas.some(hasSynced) || view.redis.unknown.length > 0) return undefined;
  const everyRedis = redisToWaitFor(view);
  if (everyRedis) return everyRedis;
  return majorityIsPresent(view)
    ? undefined
    : { kind: "waiting-to-form", waitingFor: "a majority of the sentinels" };
}

function redisToWaitFor(view: View): State | undefined {
  const { known, desired } = view.redis;
  const missing = missingMembers(view);
  if (missing.length === 0 && known.length >= Math.max(desired, 1)) return undefined;
  return { kind: "waiting-to-form", waitingFor: missing.join(", ") || "every Redis pod" };
}

function leftToOthers(view: View): State | undefined {
  const former = formerMasters(view);
  const mayBeMaster = silentPods(view).find(
    ({ metadata }) => former.length === 0 || former.includes(metadata.name),
  );
  const missed = view.watchers.some(({ group }) => group.master.health !== "up");
  if (mayBeMaster && !missed) {
    return { kind: "master-unknown", evidence: `the state of ${mayBeMaster.metadata.name} is unknown` };
  }
  if (!majorityIsPresent(view)) return { kind: "quorum-lost" };
  const followed = [
    ...view.watchers.map(({ group }) => group.master),
    ...view.replicas.map(({ upstream }) => upstream),
  ];
  return followed.some((address) => isForeign(view, address)) ? { kind: "foreign-master" } : undefined;
}

function successor(view: View, risks: string[]): State {
  const withKeys = view.replicas.filter(({ keys }) => keys > 0);
  const hasDeleted = (replica: Redis): boolean =>
    hasSynced(replica) && withKeys.some((older) => covers(view, replica, older));
  const withData = view.replicas.filter((replica) => replica.keys > 0 || hasDeleted(replica));
  const holders = withData.length > 0 ? withData : view.replicas.filter(hasSynced);
  const target = bestCopy(view, holders);
  if (!target)
    return holders.some(({ keys }) => keys > 0) ? { kind: "no-successor", holders } : form(view, risks);

  const missing = mayBeAhead(view, target);
  if (missing.length === 0) return { kind: "takeover", cause: "promote", target, risks };
  if (missingPodsAwaitMaster(view))
    return { kind: "takeover", cause: "promote", target, risks, provisional: true };
  const risk = `${missing.join(", ")} may come back with newer data, which the cluster will then lack.`;
  return { kind: "takeover", cause: "promote", target, risks: [...risks, risk] };
}

/** The absent members that may have more than the last moment's writes beyond what the target has. */
function mayBeAhead(view: View, target: Redis): string[] {
  const missing = missingWithData(view);
  if (!holdsData(view, target) || !wasInSync(view, target)) return missing;
  const { data } = view.memory;
  const wasLinked = (name: string): boolean =>
    !data || data.replicas.some(({ pod, linked }) => pod === name && linked);
  return missing.filter((name) => wasLinked(name) && !formerMasters(view).includes(name));
}

function form(view: View, risks: string[]): State {
  const target = view.masters[0] ?? view.replicas.find(({ upstream }) => upstream.promotable);
  const provisional = missingPodsAwaitMaster(view) || undefined;
  const waiting = provisional ? undefined : redisToWaitFor(view);
  if (waiting) return waiting;
  return target
    ? { kind: "takeover", cause: "form", target, risks, provisional }
    : { kind: "no-successor", holders: view.replicas };
}
