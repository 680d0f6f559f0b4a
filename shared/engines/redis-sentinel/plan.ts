import { seconds } from "../../base/duration.ts";
import { remember } from "../../engine-kit/actions.ts";
import type { Finding, Plan, Repair } from "../../model/plan.ts";
import { finding } from "./catalogue.ts";
import { isRestarting } from "./containers.ts";
import { fateOfOldMaster } from "./plan/absent.ts";
import { classify, isFromFiles } from "./plan/classify.ts";
import { clearFinishedSentinels } from "./plan/finished.ts";
import * as holds from "./plan/holds.ts";
import { dataOnReplicas, lossOfEverything } from "./plan/losses.ts";
import { failoverIsOverdue } from "./plan/masterless.ts";
import { membersOf, podFindings } from "./plan/roll-call.ts";
import { afterFencing, fenceReplaced, fenceStale, staleFinding, staleMasters } from "./plan/stale-masters.ts";
import type { State, Takeover } from "./plan/states.ts";
import { foreignSeenAt, separate, sharedSentinels, strangerFindings } from "./plan/strangers.ts";
import { explainTakeover, takeOver } from "./plan/takeover.ts";
import { preventBadElection } from "./plan/unfit-replicas.ts";
import { keepWhole } from "./plan/upkeep.ts";
import { type Redis, type View, viewOf } from "./plan/view.ts";
import { isWritable } from "./plan/writable.ts";
import type { Memory, RedisSnapshot } from "./snapshot.ts";
import { portOf } from "./spec.ts";

/** A server that refuses, or that the pass did not wait for, is most likely about to answer. */
const startingServerMs = 200;

export function plan(snapshot: RedisSnapshot): Plan<Memory> {
  const seen = viewOf(snapshot);
  // Fence first, ask second: cutting a server off discards nothing, so it waits for no other decision.
  const stale = staleMasters(seen);
  const view = noted(afterFencing(seen, stale));
  const state = classify(view);
  const planned = planFor(state, view);
  const hasMaster = state.kind === "has-master";
  const finished = clearFinishedSentinels(view.seen);
  return {
    ...planned,
    ...verdictOf(planned, view, hasMaster ? [] : stale),
    writable: isFromFiles(view) ? undefined : isWritable(stale.some(isFenceHeldBack) ? seen : view),
    findings: [
      ...stale.map((master) => staleFinding(master, view.masters.length > 0)),
      ...planned.findings,
      ...finished.findings,
      ...podFindings(view),
      ...strangerFindings(view),
    ],
    repairs: [
      ...stale.map(fenceStale),
      ...fenceReplaced(view),
      ...(hasMaster ? [] : preventBadElection(view)),
      ...separate(view),
      ...planned.repairs,
      ...finished.repairs,
    ],
    // A takeover records the same in its first step, and one write fewer makes it quicker.
    memory: planned.memory ?? (state.kind === "takeover" && stale.length === 0 ? undefined : view.memory),
    members: membersOf(seen),
    lookAgainMs: lookAgainAtUnknown(view, planned.lookAgainMs),
  };
}

/** A fence takes a moment. One that is still to come after this long waits for a person, and clients write meanwhile. */
function isFenceHeldBack({ uptimeSeconds }: Redis): boolean {
  return uptimeSeconds > 30;
}

/** The view, with a memory of what this snapshot shows and the next one may not. */
function noted(view: View): View {
  const memory = { ...view.memory, foreignSeenAt: foreignSeenAt(view) };
  if (view.masters.length > 0) return { ...view, memory };
  const { master } = memory;
  const ended = master?.ended ?? (fateOfOldMaster(view).kind === "gone" || undefined);
  return {
    ...view,
    memory: { ...memory, master: master && { ...master, ended }, data: dataOnReplicas(view) },
  };
}

function verdictOf({ state, ready }: Plan, view: View, stale: Redis[]): Pick<Plan, "state" | "ready"> {
  if (stale.length > 0 && view.masters.length === 0) return { state: "MasterLostData", ready };
  return ready && view.seen.foreignIps.length > 0
    ? { state: "ForeignMember", ready: false }
    : { state, ready };
}

function planFor(state: State, view: View): Plan<Memory> {
  const { memory, now } = view;
  switch (state.kind) {
    case "unasked":
      return {
        state: "Unknown",
        summary: "The servers' state is unknown.",
        ready: false,
        findings: [],
        repairs: [],
      };
    case "wrong-group":
      return broken(
        "The sentinels monitor another group.",
        holds.wrongGroup(view, state.sentinel, state.name),
      );
    case "quorum-lost":
      // Without a majority, a promotion could race one that the missing sentinels already made.
      return {
        ...broken("The master and most sentinels are gone.", holds.quorumLost(view)),
        memory: { ...memory, failingOverSince: undefined },
      };
    case "foreign-master":
      return broken("The master's address belongs to another pod.", holds.foreignMaster);
    case "failing-over":
      return {
        ...broken("Sentinel is replacing the master.", holds.failingOver(failoverIsOverdue(view))),
        memory: timeFailover(memory, now),
        lookAgainMs: 500,
      };
    case "shared-sentinels":
      return {
        ...broken("The sentinels are shared with another cluster.", sharedSentinels),
        lookAgainMs: seconds(2),
      };
    case "master-unknown":
      return {
        ...broken("The master is not known.", holds.masterUnknown(state.evidence)),
        lookAgainMs: seconds(1),
      };
    case "two-masters":
      return {
        ...broken("There is more than one master.", holds.twoMasters(state.masters)),
        lookAgainMs: seconds(5),
      };
    case "no-successor":
      return broken("No replica is safe to promote.", holds.noSuccessor(state.holders));
    case "waiting-to-form":
      return planWaitToForm(view, state.waitingFor);
    case "intent-overtaken":
      return broken("A promotion was overtaken by events.", overtaken, dropIntent(view));
    case "takeover":
      return planTakeover(view, state);
    case "has-master":
      return keepWhole(view, state.master);
  }
}

function planWaitToForm(view: View, waitingFor: string): Plan<Memory> {
  return {
    ...broken("The cluster is not formed.", holds.waitingToForm(view, waitingFor)),
    // Nothing tells Reknit when a pod has been unready for too long.
    lookAgainMs: view.memory.formed ? seconds(5) : undefined,
  };
}

function planTakeover(view: View, takeover: Takeover): Plan<Memory> {
  const { target, cause, provisional } = takeover;
  return {
    ...broken(
      `${target.name} is to be the master.`,
      explainTakeover(view, takeover),
      takeOver(view, takeover),
    ),
    losses: cause === "form" && view.memory.formed && !provisional ? [lossOfEverything(view)] : [],
    // While it is held back, Sentinel may come to elect a replica that it must not.
    lookAgainMs: view.watchers.length > 0 ? seconds(1) : seconds(5),
  };
}

function timeFailover(memory: Memory, now: string): Memory {
  return { ...memory, failingOverSince: memory.failingOverSince ?? now };
}

/** The finding's code names the state. */
function broken(summary: string, cause: Finding, ...repairs: Repair[]): Plan<Memory> {
  return { state: cause.code, summary, ready: false, findings: [cause], repairs };
}

const overtaken: Finding = finding(
  "PromotionAbandoned",
  "An earlier pass began a promotion that no longer fits the servers' state. The choice is made afresh.",
);

function dropIntent({ cluster, memory }: View): Repair {
  const drop = remember(cluster, { ...memory, intent: undefined }, "Record that the promotion is abandoned.");
  return { id: "drop-intent", resumes: true, actions: [drop] };
}

function lookAgainAtUnknown(
  { seen, spec, redis, sentinels }: View,
  planned: number | undefined,
): number | undefined {
  const answers = [
    ...redis.unknown.map(({ metadata }) => seen.redis.answers[metadata.name]),
    ...sentinels.unknown.map(({ metadata }) => seen.sentinel.answers[metadata.name]),
  ];
  if (redis.stopped.some((pod) => isRestarting(pod, portOf(spec, "redis")))) return startingServerMs;
  if (answers.some((answer) => !answer || (answer.kind === "unreachable" && answer.cause === "refused"))) {
    return startingServerMs;
  }
  return planned ?? (answers.length > 0 ? seconds(2) : undefined);
}
