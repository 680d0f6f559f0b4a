import { seconds } from "../../../base/duration.ts";
import { remember, targetOf } from "../../../engine-kit/actions.ts";
import type { Finding, Loss, Plan, Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Memory } from "../snapshot.ts";
import { riskOfEmptyMaster } from "./copies.ts";
import { attachOthers } from "./diverged.ts";
import { sentinelCanFailOver, winningEpoch } from "./election.ts";
import { ghostFindings, isHaunted, resetOneSentinel } from "./ghosts.ts";
import { followData } from "./losses.ts";
import { relabel } from "./role-label.ts";
import { awaitsOthers } from "./stale-masters.ts";
import { describeMonitoring, hasGroupToKeep, memoryOf, monitor } from "./steps.ts";
import { mayReachStrangers } from "./strangers.ts";
import { linkedReplicas, type Redis, type Sentinel, type View, watchersOf } from "./view.ts";
import { refusalFindings } from "./writable.ts";

interface Fault {
  finding: Finding;
  repair?: Repair;
}

/** There is one certain master. Every other server is pointed at it, whatever state the rest are in. */
export function keepWhole(before: View, master: Redis): Plan<Memory> {
  const { view, losses } = accept(before, master);
  const sentinels = view.sentinels.known.flatMap((sentinel) => sentinelFault(view, sentinel, master) ?? []);
  const others = attachOthers(view, master);
  const faults = [...sentinels.map((fault) => fault.finding), ...others.findings];
  const labels = relabel(view, master);
  const { summary, complete, replicas } = headcount(view, master);
  const exposed = faults.length === 0 && complete && replicas > 0 && !sentinelCanFailOver(view);
  const refusals = refusalFindings(master);
  const ready = complete && !exposed && faults.length + labels.length + refusals.length === 0;
  const repairs = [
    ...sentinels.flatMap(({ repair }) => repair ?? []),
    ...others.repairs,
    ...labels,
    ...(faults.length === 0 ? resetOneSentinel(view, master) : []),
  ];

  return {
    state: ready ? "Healthy" : "Degraded",
    summary,
    ready,
    findings: [
      ...refusals,
      ...faults,
      ...(exposed ? [cannotFailOver] : []),
      ...(labels.length > 0 ? [labelWrong(master)] : []),
      ...ghostFindings(view),
    ],
    losses: [...losses, ...others.losses],
    repairs: before.memory.intent ? finishIntent(view, repairs, others.memory) : repairs,
    memory: { ...others.memory, intent: before.memory.intent },
    // Kubernetes tells of a pod that starts, but not of a sync that ends or a peer that is found.
    lookAgainMs: faults.length + refusals.length > 0 || exposed || isHaunted(view) ? seconds(1) : undefined,
  };
}

/** Takes the master's data for the cluster's. */
function accept(view: View, master: Redis): { view: View; losses: Loss[] } {
  if (awaitsOthers(view, master)) return { view, losses: [] };
  const memory = { ...memoryOf(view, master), intent: view.memory.intent };
  const { data, losses } = followData(view, master);
  const accepted = memory.master && { ...memory.master, provisional: undefined };
  return { view: { ...view, memory: { ...memory, master: accepted, data } }, losses };
}

function headcount(view: View, master: Redis): { summary: string; complete: boolean; replicas: number } {
  const replicas = linkedReplicas(view, master).length;
  const sentinels = watchersOf(view, master).length;
  return {
    summary: `${master.name} is the master, with ${replicas} of ${Math.max(view.redis.desired - 1, 0)} replicas and ${sentinels} of ${view.sentinels.desired} sentinels.`,
    complete: replicas + 1 >= view.redis.desired && sentinels >= Math.max(view.sentinels.desired, 1),
    replicas,
  };
}

function finishIntent(view: View, repairs: Repair[], memory: Memory): Repair[] {
  const done = remember(view.cluster, memory, "Record that the change of master is over.");
  return [...repairs, { id: "settle-intent", actions: [done] }].map((repair) => ({
    ...repair,
    resumes: true,
  }));
}

function sentinelFault(view: View, sentinel: Sentinel, master: Redis): Fault | undefined {
  const { name, group, runId } = sentinel;
  const target = targetOf("Pod", sentinel.pod);
  if (!group || view.redisAt(group.master) !== master.name) {
    const message = `Sentinel ${name} ${describeMonitoring(sentinel)}, but the master is ${master.name}. Until it is pointed there, it misleads clients and cannot vote.`;
    const fault = finding("SentinelMisconfigured", message, { target });
    if (hasGroupToKeep(sentinel) && mayReachStrangers(view)) return { finding: fault };
    const epoch = epochFor(view, sentinel, master);
    return {
      finding: fault,
      repair: {
        id: `monitor/${name}`,
        process: runId,
        risk: riskOfEmptyMaster(view, master),
        actions: [monitor(view, sentinel, master, { epoch, replicas: view.replicas })],
      },
    };
  }
  if (group.master.health !== "down") return undefined;
  const message = `Sentinel ${name} takes the master ${master.name} for down, although it answers Reknit. Check the sentinel's password and TLS settings, and any network policy between the two.`;
  return { finding: finding("SentinelCannotReachMaster", message, { target }) };
}

/** A new epoch could overrule a failover that begins this moment, so one is made only where scripts depend on it. */
function epochFor(view: View, sentinel: Sentinel, master: Redis): number | undefined {
  const { group } = sentinel;
  if (!group || !hasGroupToKeep(sentinel)) return undefined;
  const agreed = Math.max(0, ...watchersOf(view, master).map((watcher) => watcher.group.epoch));
  if (agreed > group.epoch) return agreed;
  return group.hasScripts ? winningEpoch(view) : undefined;
}

const cannotFailOver: Finding = finding(
  "FailoverNotPossible",
  "No sentinel could replace the master yet: none knows both a majority of live peers and a replica. Discovery takes up to ten seconds. If this lasts, check that the sentinels can reach each other, and their quorum.",
);

function labelWrong(master: Redis): Finding {
  const message = `The pods' role labels do not show that ${master.name} is the only master.`;
  return finding("RoleLabelWrong", message);
}
