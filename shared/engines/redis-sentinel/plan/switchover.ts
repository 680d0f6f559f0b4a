import { seconds, soonest } from "../../../base/duration.ts";
import { remember } from "../../../engine-kit/actions.ts";
import { valueOf } from "../../../engine-kit/answer.ts";
import { containerRuns } from "../../../engine-kit/container.ts";
import { brokenBy } from "../../../engine-kit/plan-parts.ts";
import { chooseSwitchover, type Switchover } from "../../../engine-kit/switchover.ts";
import { hasLasted, timeLeft } from "../../../engine-kit/timers.ts";
import { hasPreStopWork, isTerminating } from "../../../kubernetes/pod-state.ts";
import type { Plan, Repair } from "../../../model/plan.ts";
import { switchoverTimeoutMs } from "../../../model/switchover.ts";
import { finding } from "../catalogue.ts";
import type { Command, CommandOf } from "../commands.ts";
import type { Memory } from "../snapshot.ts";
import { portOf } from "../spec.ts";
import type { State } from "./classify.ts";
import { riskOfEmptyMaster } from "./copies.ts";
import { isChosenByMajority, settingsFor, unseenSentinelMayLead, winningEpoch } from "./election.ts";
import { relabel } from "./keep-whole.ts";
import { mayReachOtherCluster } from "./protect.ts";
import { about, fence, masterOf, memoryOf, monitor, replicate } from "./steps.ts";
import { isLinkedTo, linkedReplicas, type Redis, type View } from "./view.ts";

// Moves a master that is alive and well. ../switchover.ts sends the commands, and says why none can lose a write.

/** A chart's preStop hook has begun its failover by then, if it is going to. */
const hookMs = seconds(3);
/** A hook that is short of CPU can take this long to reach the sentinel in its own pod. */
const slowHookMs = seconds(10);
/** A Service leads to the old master until kube-proxy has seen the label move. */
const serviceLagMs = seconds(3);
/** Redis swaps the roles in milliseconds, unless it cannot reach the target or log in to it. */
const stuckAfterMs = seconds(10);

/** Adds a switchover to the plan if one is due, or else what is left of the last one. */
export function withSwitchover(seen: View, state: State, before: Plan<Memory>): Plan<Memory> {
  const planned = finishLast(seen, state, before);
  const view = { ...seen, memory: planned.memory ?? seen.memory };
  const leaving = view.leaving.find(
    ({ runId, upstream }) => runId === seen.memory.master?.runId && !upstream,
  );
  if (leaving && hasPreStopWork(leaving.pod) && !hadTimeForHook(view, leaving))
    return giveWayToHook(view, leaving, planned);

  const master = state.kind === "has-master" ? state.master : leaving;
  if (!master || state.kind === "switching-over") return planned;
  const { switchover, answer } = chooseSwitchover({
    request: view.switchover,
    leader: { ...master, process: master.runId },
    others: view.replicas,
    unfit: (replica) => whyUnfit(view, replica, master),
    hasJustFailed: ({ runId }) => runId === seen.memory.switchover?.to,
    rank: ({ upstream }) => upstream.priority ?? 0,
    obstacle: obstacleTo(view, master),
    whole: planned.ready,
    nodes: view.seen.nodeFacts,
  });
  if (!switchover) return { ...planned, switchover: answer };
  const repairs = [switchOver(view, master, switchover), ...planned.repairs];
  const shown = master === leaving ? switchingOver(master) : {};
  return { ...planned, ...shown, switchover: answer, repairs };
}

function whyUnfit(view: View, replica: Redis, master: Redis): string | undefined {
  if (!isLinkedTo(view, replica, master)) return "is not in sync with the master";
  if (!replica.upstream?.promotable) return "has replica-priority 0, so it must never be the master";
  const cause = replica.refusesWrites?.cause;
  return cause && cause !== "replicas" ? `would refuse writes (${cause})` : undefined;
}

function obstacleTo(view: View, master: Redis): string | undefined {
  if (master.failover === undefined) return "A switchover needs Redis 6.2 or later.";
  if (master.failover !== "none" || view.memory.intent || view.watchers.some(({ group }) => group.failover))
    return "A failover is under way.";
  if (view.masters.some((other) => other !== master) || riskOfEmptyMaster(view, master))
    return "Another server may have data that the master lacks.";
  if (!isChosenByMajority(view, master) || unseenSentinelMayLead(view))
    return `No majority of the sentinels is known to name ${master.name}.`;
  return mayReachOtherCluster(view) ? "The sentinels know servers outside this cluster." : undefined;
}

/** A paused master does not answer the sentinels, and they must not take it for down. */
function pauseMsFor(view: View): number {
  return Math.min(seconds(4), Math.floor(0.8 * settingsFor(view).downAfterMs));
}

function switchOver(view: View, master: Redis, { target, reason, repair }: Switchover<Redis>): Repair {
  const requested = repair.switchover === "requested" || undefined;
  const afterHook = isTerminating(master.pod) || undefined;
  const switchover = { from: master.runId, to: target.runId, at: view.now, requested, afterHook };
  const epoch = winningEpoch(view);
  const greeters = greetersOf(view);
  const command: Command = {
    verb: "switchover",
    ...about(master),
    reason,
    runId: master.runId,
    master: masterOf(view, target),
    targetIp: target.pod.status.podIP,
    epoch,
    greeters,
    sentinels: view.watchers.map(({ name, group }) => ({ name, epoch: group.epoch })),
    pauseMs: pauseMsFor(view),
    unlessTerminating: (hasPreStopWork(master.pod) && !isTerminating(master.pod)) || undefined,
  };
  const followers = linkedReplicas(view, master).filter((replica) => replica !== target);
  const unreached = greeters.length < 2 ? view.watchers : [];
  const labels = relabel({ ...view, replicas: [] }, target).repairs ?? [];
  const settled = { ...memoryOf(view, target, { forkedFrom: target.forkedFrom }), switchover };
  return {
    ...repair,
    actions: [
      remember(view.cluster, { ...view.memory, switchover }, `Record that ${target.name} is to take over.`),
      command,
      ...unreached.map((sentinel) => monitor(view, sentinel, target, { epoch })),
      remember(view.cluster, settled, `Record that ${target.name} is the master.`),
      ...labels.flatMap(({ actions }) => actions),
      // Until then they replicate through the old master, so nothing depends on this.
      ...followers.map((follower) => ({
        ...replicate(view, follower, target),
        was: { master: false, empty: false },
      })),
    ],
  };
}

/** A sentinel ignores a hello that bears its own name, so two names reach them all. */
function greetersOf(view: View): CommandOf<"switchover">["greeters"] {
  const peers = view.watchers
    .flatMap(({ group }) => group.peers)
    .flatMap(({ host, port, id, health }) => (id && health === "up" ? [{ host, port, id }] : []));
  return [...new Map(peers.map((peer) => [peer.id, peer])).values()].slice(0, 2);
}

// A chart's preStop hook often runs SENTINEL FAILOVER, and a switchover beside that would move the master twice.

function hadTimeForHook(view: View, master: Redis): boolean {
  const { switchover } = view.memory;
  if (switchover?.from !== master.runId) return false;
  if (switchover.to === undefined) return hasLasted(switchover.at, timeForHookMs(view, master), view.now);
  // A move that was recorded before the pod began to terminate counts only if Redis has begun it.
  return switchover.afterHook === true || master.failover !== "none";
}

/** A failover that the sentinel in the master's own pod leads shows on no other sentinel until it is over. */
function timeForHookMs({ seen, spec }: View, { name, pod }: Redis): number {
  const answer = seen.sentinel.answers[name];
  const isSidecar = seen.sentinel.pods.some(({ metadata }) => metadata.name === name);
  const isRefused = answer?.kind === "unreachable" && answer.cause === "refused";
  if (!isSidecar || isRefused || !containerRuns(pod, portOf(spec, "sentinel"))) return hookMs;
  const sidecar = valueOf(answer);
  if (!sidecar?.group?.failover) return slowHookMs;
  // In TILT mode it goes no further, and it drops its failover when it hears of the new master.
  return sidecar.tilt ? hookMs : Infinity;
}

/** The hook's failover loses what the old master takes meanwhile, so its writes are held. */
function giveWayToHook(view: View, master: Redis, planned: Plan<Memory>): Plan<Memory> {
  const waiting = { ...planned, lookAgainMs: soonest([planned.lookAgainMs, 250]) };
  const hasSuccessor = view.redis.known.some(({ upstream }) => upstream?.promotable ?? true);
  const last = view.memory.switchover;
  const isHeld = last?.from === master.runId && last.to === undefined;
  if (isHeld || master.failover === undefined || !hasSuccessor) return waiting;
  const switchover = { from: master.runId, at: view.now };
  const reason = "Its pod is terminating, and a failover by its preStop hook would lose them.";
  const hold: Command = {
    verb: "hold",
    ...about(master),
    reason,
    runId: master.runId,
    pauseMs: pauseMsFor(view),
  };
  const record = remember(view.cluster, { ...view.memory, switchover }, "Record that the writes are held.");
  const repair: Repair = { id: "hold", protects: true, switchover: "ahead", actions: [hold, record] };
  return { ...waiting, repairs: [repair, ...planned.repairs] };
}

// What is left of a switchover that has begun.

function switchingOver(master: Redis): Plan<never> {
  const cause = finding("SwitchingOver", `${master.name} is handing its role to a replica.`);
  return brokenBy(cause, "The master is being moved.", { lookAgainMs: 200 });
}

/** Once a swap that is stuck has been ended, there is no master, and the ordinary rules choose one. */
export function waitForSwap({ memory, now }: View, master: Redis): Plan<Memory> {
  const isStuck = master.failover === "swapping" && hasLasted(memory.switchover?.at, stuckAfterMs, now);
  const repairs = isStuck ? [fence(master, "It has stepped down, and cannot reach its successor.")] : [];
  return { ...switchingOver(master), repairs };
}

function finishLast(view: View, state: State, planned: Plan<Memory>): Plan<Memory> {
  const { switchover } = view.memory;
  if (!switchover) return planned;
  const lagMs = view.spec.roleLabel ? timeLeft(switchover.at, serviceLagMs, view.now) : 0;
  const isOver = hasLasted(switchover.at, switchoverTimeoutMs, view.now) || (planned.ready && lagMs === 0);
  const keep = !isOver || state.kind === "switching-over";
  const memory = { ...(planned.memory ?? view.memory), switchover: keep ? switchover : undefined };
  if (switchover.to === undefined) return { ...planned, memory };
  const old = view.replicas.find(({ runId }) => runId === switchover.from);
  const repairs = [
    ...planned.repairs,
    ...(old && view.spec.roleLabel && planned.ready ? [disconnect(old)] : []),
  ];
  // A person who asked for the move has asked for its end too.
  const mark: Partial<Repair> = switchover.requested ? { switchover: "requested" } : { resumes: true };
  const isRecent = !hasLasted(switchover.at, switchoverTimeoutMs, view.now);
  return {
    ...planned,
    memory,
    repairs: isRecent ? repairs.map((repair) => ({ ...repair, ...mark })) : planned.repairs,
  };
}

function disconnect(old: Redis): Repair {
  const reason = "Clients may have come back to it before the role label had moved.";
  const command: Command = { verb: "disconnect", ...about(old), reason, runId: old.runId };
  return { id: `disconnect/${old.name}`, actions: [command] };
}
