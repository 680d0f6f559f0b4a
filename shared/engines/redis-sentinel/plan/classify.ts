import { fateOfOldMaster, formerMasters, missingWithData, unseenPods } from "./absent.ts";
import { isPlaceholder } from "./addresses.ts";
import { isKept, riskOfEmptyMaster, wouldLoseData } from "./copies.ts";
import {
  failoverIsUnderWay,
  isChosen,
  isChosenByMajority,
  majorityIsPresent,
  sentinelCanFailOver,
  unseenSentinelMayLead,
} from "./election.ts";
import { settleIntent } from "./intent.ts";
import { failoverIsOverdue, withoutMaster } from "./masterless.ts";
import type { State, Takeover } from "./states.ts";
import { mayReachStrangers } from "./strangers.ts";
import { linkedReplicas, namesOf, type Redis, type View, type Watcher, watchersOf } from "./view.ts";

/** The first match wins. Stale masters have been cut off already, so they count as replicas here. */
export function classify(view: View): State {
  const state = wrongGroup(view) ?? settleIntent(view) ?? byMasters(view);
  if (state.kind !== "quorum-lost" && isFromFiles(view)) return { kind: "unasked" };
  if (state.kind !== "takeover") return state;
  if (mayReachStrangers(view)) return { kind: "shared-sentinels" };
  if (unseenSentinelMayLead(view)) {
    return { kind: "master-unknown", evidence: `the state of ${namesOf(view.sentinels.unknown)} is unknown` };
  }
  return state;
}

export function isFromFiles({ seen }: View): boolean {
  const answers = [...Object.values(seen.redis.answers), ...Object.values(seen.sentinel.answers)];
  return answers.some((answer) => answer.kind === "unreachable" && answer.cause === "unknown");
}

/** Two groups that watch one master would each fail it over. */
function wrongGroup(view: View): State | undefined {
  for (const { name: sentinel, group, otherGroups } of view.sentinels.known) {
    const other = group
      ? undefined
      : otherGroups.find((master) => isPlaceholder(master) || view.redisAt(master));
    if (other && view.watchers.length === 0) return { kind: "wrong-group", sentinel, name: other.name };
  }
  return undefined;
}

function byMasters(view: View): State {
  if (failoverIsUnderWay(view) && (view.masters.length > 0 || majorityIsPresent(view))) {
    const promoting = view.watchers.some(({ group }) => group.failover === "promoting");
    if (promoting || !failoverIsOverdue(view)) return { kind: "failing-over" };
  }
  const chosen = view.masters.find(({ name }) => isChosen(view, name));
  const rivals = view.masters.filter((master) => master.keys > 0 || master === chosen);
  if (rivals.length > 1) {
    const certain = chosen && chosen.keys > 0 && isChosenByMajority(view, chosen);
    return certain ? withMaster(view, chosen) : { kind: "two-masters", masters: rivals };
  }
  const master = rivals[0] ?? emptyMaster(view);
  if (!master) return withoutMaster(view);
  return master === chosen ? withMaster(view, master) : withUnchosenMaster(view, master);
}

/** A fresh Redis is a master too, so an empty one needs more than its own word. */
function emptyMaster(view: View): Redis | undefined {
  const followed = view.masters.find((master) => linkedReplicas(view, master).length > 0);
  const known = followed ?? view.masters.find(({ runId }) => runId === view.memory.data?.master.runId);
  if (known) return known;
  const [only, ...others] = view.masters;
  const nobodyObjects =
    view.watchers.length === 0 &&
    view.replicas.every(({ keys }) => keys === 0) &&
    missingWithData(view).length === 0;
  const isSuccessor = view.memory.formed && view.memory.master?.runId !== only?.runId;
  return others.length === 0 && nobodyObjects && !isSuccessor ? only : undefined;
}

/** Why a master that the sentinels do not name cannot be judged yet. */
function doubtAbout(view: View, master: Redis): string | undefined {
  const former = linkedReplicas(view, master).length > 0 ? [] : formerMasters(view);
  const rival = unseenPods(view).find(
    ({ metadata: { name } }) => isChosen(view, name) || former.includes(name),
  );
  if (rival) return `${rival.metadata.name} may still be the master`;
  const { unknown } = view.redis;
  const isEstablished =
    view.memory.master?.runId === master.runId ||
    linkedReplicas(view, master).length + watchersOf(view, master).length > 0;
  const mayBeStray = !isEstablished && view.watchers.length > 0;
  return mayBeStray && unknown.length > 0 ? `the state of ${namesOf(unknown)} is unknown` : undefined;
}

/** A Redis that starts as a master from its own file succeeds the last one no sooner than a promoted replica would. */
function riskOfAdopting(view: View, master: Redis): string[] {
  const last = view.memory.master;
  // The remembered master is no safer if the sentinels have moved on to one that is out of sight.
  const isSeen = ({ group }: Watcher): boolean =>
    view.redis.known.some(({ name }) => name === view.redisAt(group.master));
  const isUnchallenged = last?.runId === master.runId && view.watchers.every(isSeen);
  if (isUnchallenged || master.attachedReplicas > 0) return [];
  const fate = fateOfOldMaster(view);
  if (fate.kind === "unproven") return [`There may be two masters afterwards: ${fate.evidence}.`];
  // Sentinel may have failed over since Reknit last looked, and a restarted Redis remembers nothing of that.
  const missing = missingWithData(view).filter((name) => name !== last?.pod);
  return missing.length > 0 ? [`${missing.join(", ")} may have been the master since, with newer data.`] : [];
}

function withUnchosenMaster(view: View, master: Redis): State {
  const evidence = doubtAbout(view, master);
  if (evidence !== undefined) return { kind: "master-unknown", evidence };

  const ahead = view.replicas.filter(
    (replica) => wouldLoseData(view, replica, master) && !isKept(view, replica),
  );
  const risks = [
    ...(ahead.length > 0
      ? [`${namesOf(ahead)} may hold writes that ${master.name} lacks, and those will be lost.`]
      : []),
    ...riskOfAdopting(view, master),
  ];
  if (risks.length === 0 || linkedReplicas(view, master).length > 0) return withMaster(view, master);
  // The real master is gone, and this one is a stray.
  if (!majorityIsPresent(view)) return { kind: "quorum-lost" };
  if (sentinelCanFailOver(view) && !failoverIsOverdue(view)) return { kind: "failing-over" };
  if (master.keys === 0) return withoutMaster(view);
  return { kind: "takeover", cause: "regroup", target: master, risks };
}

/** Sentinels that name another master are corrected one by one, unless they could undo that. */
function withMaster(view: View, master: Redis): State {
  const right = watchersOf(view, master);
  const wrong = view.watchers.filter((watcher) => !right.includes(watcher));
  const rightEpoch = Math.max(1, ...right.map(({ group }) => group.epoch));
  const outranked = wrong.some(({ group }) => group.epoch >= rightEpoch);
  const outvoted = wrong.length > 1 && !isChosen(view, master.name);
  const risk = riskOfEmptyMaster(view, master);
  const regroup: Takeover = { kind: "takeover", cause: "regroup", target: master, risks: risk ? [risk] : [] };
  return outranked || outvoted ? regroup : { kind: "has-master", master };
}
