import { seconds } from "../../base/duration.ts";
import { remember } from "../../engine-kit/actions.ts";
import { isRestarting } from "../../engine-kit/container.ts";
import { brokenBy, merge, notReady } from "../../engine-kit/plan-parts.ts";
import { describePod } from "../../kubernetes/pod-state.ts";
import type { Plan } from "../../model/plan.ts";
import { finding, howToSeparate } from "./catalogue.ts";
import { fateOfOldMaster } from "./plan/absent.ts";
import { classify, type State } from "./plan/classify.ts";
import { failoverIsOverdue, majorityNeedsRedisPods, sentinelsNeeded, settingsFor } from "./plan/election.ts";
import { offerChoice } from "./plan/keep-data-of.ts";
import { keepWhole } from "./plan/keep-whole.ts";
import { dataOnReplicas } from "./plan/losses.ts";
import { shareNewPassword } from "./plan/passwords.ts";
import {
  afterFencing,
  fenceMasters,
  foreignSeenAt,
  otherClusterFindings,
  preventBadElection,
  separateFromOtherCluster,
  staleMasters,
} from "./plan/protect.ts";
import { clearFinishedSentinels, isWritable, membersOf, podFindings } from "./plan/report.ts";
import { waitForSwap, withSwitchover } from "./plan/switchover.ts";
import { planTakeover } from "./plan/takeover.ts";
import { namesOf, type Redis, runningCount, type View, viewOf } from "./plan/view.ts";
import type { Memory, RedisSnapshot } from "./snapshot.ts";
import { portOf } from "./spec.ts";

/** The runbook. `classify` chooses the state, and docs/engines/redis-sentinel.md lists the states in this order. */
function planFor(state: State, view: View): Plan<Memory> {
  switch (state.kind) {
    case "from-files":
      return notReady("Unknown", "The servers' state is unknown.");
    case "wrong-group":
      return wrongGroup(view, state.sentinel, state.name);
    case "switching-over":
      return waitForSwap(view, state.master);
    case "intent-overtaken":
      return abandonPromotion(view);
    case "master-refuses":
      return masterRefuses(state.master.name);
    case "failing-over":
      return waitForSentinel(view);
    case "two-masters":
      return twoMasters(state.masters);
    case "waiting-to-form":
      return waitToForm(view, state.waitingFor);
    case "master-unknown":
      return masterUnknown(state.evidence);
    case "master-restarting":
      return waitForRestart(view, state.master.name);
    case "quorum-lost":
      // Without a majority, a promotion could race one that the missing sentinels already made.
      return quorumLost(view);
    case "foreign-master":
      return foreignMaster();
    case "no-successor":
      return noSuccessor(state.holders);
    case "shared-sentinels":
      return sharedSentinels();
    case "takeover":
      // Reknit names the master itself. This is how it fails over, and how it forms a cluster.
      // `withoutMaster` in plan/classify.ts decides whether to fail over, and to which replica.
      return planTakeover(view, state);
    case "has-master":
      return keepWhole(view, state.master);
  }
}

/** The plan for the cluster's state, together with what is done in every state. */
export function plan(snapshot: RedisSnapshot): Plan<Memory> {
  const beforeFencing = viewOf(snapshot);
  // Cutting a stale master off discards nothing, so it comes first. The rest is planned as if that were done.
  const stale = staleMasters(beforeFencing);
  const view = withObservationsRemembered(afterFencing(beforeFencing, stale));
  const state = classify(view);
  const planned = withSwitchover(view, state, planFor(state, view));
  const hasMaster = state.kind === "has-master";
  const parts = merge(
    fenceMasters(view, stale),
    { repairs: hasMaster ? [] : preventBadElection(view) },
    { repairs: separateFromOtherCluster(view) },
    // A takeover is not kept waiting for this.
    state.kind === "takeover" ? {} : shareNewPassword(view),
    planned,
    offerChoice(view, state),
    clearFinishedSentinels(snapshot),
    { findings: [...podFindings(view), ...otherClusterFindings(view)] },
  );
  return {
    ...planned,
    ...parts,
    ...overallState(planned, view, !hasMaster && stale.length > 0),
    writable: view.fromFiles ? undefined : isWritable(stale.some(isFenceHeldBack) ? beforeFencing : view),
    // A takeover records the same in its first step, and one write fewer makes it quicker.
    memory: planned.memory ?? (state.kind === "takeover" && stale.length === 0 ? undefined : view.memory),
    members: membersOf(beforeFencing),
    lookAgainMs: lookAgainAtUnknown(view, planned.lookAgainMs),
  };
}

/** A fence takes a moment. One that is still to come after this long waits for a person, and clients write meanwhile. */
function isFenceHeldBack({ uptimeSeconds }: Redis): boolean {
  return uptimeSeconds > 30;
}

/** Adds to the memory what this snapshot shows and the next one may not. */
function withObservationsRemembered(view: View): View {
  const memory = { ...view.memory, foreignSeenAt: foreignSeenAt(view) };
  if (view.masters.length > 0) return { ...view, memory };
  // The nodes are read last. After the wait for a silent sentinel, they do not show that it ended before it was replaced.
  const isGone = view.sentinels.unknown.length === 0 && fateOfOldMaster(view).kind === "gone";
  const ended = memory.master?.ended ?? (isGone || undefined);
  const master = memory.master && { ...memory.master, ended };
  return { ...view, memory: { ...memory, master, data: dataOnReplicas(view) } };
}

function overallState({ state, ready }: Plan, view: View, fences: boolean): Pick<Plan, "state" | "ready"> {
  if (fences && view.masters.length === 0) return { state: "MasterLostData", ready };
  if (ready && view.seen.foreignIps.length > 0) return { state: "ForeignMember", ready: false };
  return { state, ready };
}

/** A server that refuses, or that the pass did not wait for, is most likely about to answer. */
const startingServerMs = 200;

function lookAgainAtUnknown({ spec, redis, sentinels }: View, planned?: number): number | undefined {
  const unknown = [...redis.unknown, ...sentinels.unknown];
  const isStarting =
    redis.stopped.some(({ pod }) => isRestarting(pod, portOf(spec, "redis"))) ||
    unknown.some(({ answer }) => !answer || (answer.kind === "unreachable" && answer.cause === "refused"));
  if (isStarting) return startingServerMs;
  return planned ?? (unknown.length > 0 ? seconds(2) : undefined);
}

// The states in which Reknit chooses no master.

function wrongGroup(view: View, sentinel: string, name: string): Plan<Memory> {
  const message = `Changing nothing: sentinel ${sentinel} monitors the group "${name}", not "${view.spec.masterName}", and two groups would each fail over by themselves. Set spec.redisSentinel.masterName to "${name}".`;
  return brokenBy(finding("MasterNameMismatch", message), "The sentinels monitor another group.");
}

function abandonPromotion({ cluster, memory }: View): Plan<Memory> {
  const message =
    "An earlier pass began a promotion that no longer fits the servers' state. The choice is made afresh.";
  const drop = remember(cluster, { ...memory, intent: undefined }, "Record that the promotion is abandoned.");
  return brokenBy(finding("PromotionAbandoned", message), "A promotion was overtaken by events.", {
    repairs: [{ id: "drop-intent", resumes: true, actions: [drop] }],
  });
}

function masterRefuses(name: string): Plan<Memory> {
  const message = `The sentinels name ${name} as the master. It runs and turns Reknit away, so Reknit changes nothing.`;
  return brokenBy(finding("MasterRefusesReknit", message), `The master ${name} turns Reknit away.`);
}

function waitForSentinel(view: View): Plan<Memory> {
  const stalled =
    "Sentinel has not finished a failover in twice its failover-timeout. Check the sentinels' logs for -failover-abort.";
  const hasBegun = view.watchers.some(({ group }) => group.failover);
  const message = hasBegun
    ? "Sentinel is replacing the master, and Reknit lets it."
    : `No sentinel has begun a failover yet. One does once the master has been out of reach for down-after-milliseconds (${settingsFor(view).downAfterMs}), and Reknit lets it.`;
  const summary = hasBegun ? "Sentinel is replacing the master." : "Sentinel has yet to replace the master.";
  const cause = failoverIsOverdue(view)
    ? finding("FailoverStalled", stalled)
    : finding("FailingOver", message);
  return {
    ...brokenBy(cause, summary, { lookAgainMs: 500 }),
    memory: { ...view.memory, failingOverSince: view.memory.failingOverSince ?? view.now },
  };
}

function twoMasters(masters: Redis[]): Plan<Memory> {
  const message = `${namesOf(masters)} are each a master, and no majority of sentinels names one that holds data. Offsets cannot tell which is right. Compare their keys. Then approve the plan, or first name another pod in spec.redisSentinel.keepDataOf.`;
  const cause = finding("TwoMasters", message);
  return brokenBy(cause, "There is more than one master.", { lookAgainMs: seconds(5) });
}

function waitToForm({ memory }: View, waitingFor: string): Plan<Memory> {
  const message = `No Redis that answers holds data, but a cluster is formed only from a full view. Waiting for ${waitingFor}.`;
  const cause = memory.formed
    ? finding("WaitingToForm", message)
    : finding("WaitingToForm", message, { severity: "info", criticalAfterMs: undefined });
  // Nothing tells Reknit when a pod has been unready for too long.
  const lookAgainMs = memory.formed ? seconds(5) : undefined;
  return brokenBy(cause, "The cluster is not formed.", { lookAgainMs });
}

function masterUnknown(evidence: string): Plan<Memory> {
  const message = `Not choosing a master, since ${evidence}. Healing resumes when that pod answers or Kubernetes shows it gone.`;
  return brokenBy(finding("MasterUnknown", message), "The master is not known.", { lookAgainMs: seconds(1) });
}

function waitForRestart({ memory, now }: View, name: string): Plan<Memory> {
  const message = `The master ${name} is restarting from its append-only file. A replica is promoted unless it is back within a second.`;
  return {
    ...brokenBy(finding("MasterUnknown", message), "The master is restarting.", {
      lookAgainMs: startingServerMs,
    }),
    memory: { ...memory, failingOverSince: memory.failingOverSince ?? now },
  };
}

function quorumLost(view: View): Plan<Memory> {
  const { sentinels } = view;
  const message = [
    `Not promoting a replica: the master is gone and only ${runningCount(sentinels)} of ${sentinels.desired} sentinels run.`,
    ...sentinels.stopped.map(({ name, pod }) => `Pod ${name} is ${describePod(pod)}.`),
    `Healing resumes by itself when ${sentinelsNeeded(view)} are up.`,
  ].join(" ");
  // Nothing tells Reknit when a pod has been unready for too long.
  const mayBeStuck = view.redis.known.length > 0 && majorityNeedsRedisPods(view);
  return {
    ...brokenBy(finding("QuorumLost", message), "The master and most sentinels are gone."),
    lookAgainMs: mayBeStuck ? seconds(5) : undefined,
    memory: { ...view.memory, failingOverSince: undefined },
  };
}

function foreignMaster(): Plan<Memory> {
  const message =
    "Not promoting a replica: the old master's address now belongs to a pod outside this cluster, so the replicas may hold that pod's data. Check their keys, then run REPLICAOF NO ONE on the one to keep.";
  return brokenBy(finding("ForeignMaster", message), "The master's address belongs to another pod.");
}

function noSuccessor(holders: Redis[]): Plan<Memory> {
  const message = `Not promoting a replica: of ${namesOf(holders)}, none that may be promoted is known to have all of the others' data. Their replication histories are unrelated, or the one furthest ahead has replica-priority 0. Name the one to keep in spec.redisSentinel.keepDataOf, and approve the plan that follows.`;
  return brokenBy(finding("NoSafeSuccessor", message), "No replica is safe to promote.");
}

function sharedSentinels(): Plan<Memory> {
  const message = `Not changing the master: the sentinels know servers outside this cluster, and a new master would overwrite those too. ${howToSeparate}`;
  const cause = finding("SentinelsShared", message);
  return brokenBy(cause, "The sentinels are shared with another cluster.", { lookAgainMs: seconds(2) });
}
