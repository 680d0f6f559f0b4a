import { seconds } from "../../base/duration.ts";
import { unreachableFinding } from "../../engine-kit/answer.ts";
import { type Finding, pageAfterMs, type Plan, type Repair } from "../../model/plan.ts";
import { formatSelector } from "../../model/selector.ts";
import {
  membersOf,
  onlyCopyFindings,
  podFindings,
  splitFinding,
  stoppedFinding,
  unaskedFinding,
} from "./plan/findings.ts";
import { learn } from "./plan/handover.ts";
import { classify, coreViews, isSplit, type State, type StoppedNode } from "./plan/state.ts";
import type { EmqxSnapshot, Memory, Seen } from "./snapshot.ts";

export function plan(snapshot: EmqxSnapshot): Plan<Memory> {
  const { seen } = snapshot;
  const memory = learn(snapshot);
  const decided = decide(classify(seen), snapshot, memory);
  return {
    ...decided,
    writable: isWritable(seen),
    findings: [...decided.findings, ...podFindings(seen)],
    members: membersOf(seen),
    memory,
  };
}

function isWritable(seen: Seen): boolean | undefined {
  const onFiles = seen.views.some(
    ({ answer }) => answer.kind === "unreachable" && answer.cause === "unknown",
  );
  return onFiles ? undefined : coreViews(seen).length > 0;
}

function decide(state: State, snapshot: EmqxSnapshot, memory: Memory): Plan<Memory> {
  switch (state.kind) {
    case "no-cores": {
      const message = `No core of ${formatSelector(snapshot.spec.nodes.selector)} is running. Check the pods, and spec.emqx.nodes.selector.`;
      return wait("NoCoreRunning", "No core is running.", [
        { code: "NoCoreRunning", severity: "warning", message, criticalAfterMs: pageAfterMs },
      ]);
    }
    case "unreachable": {
      const views = coreViews(snapshot.seen);
      return wait("Unknown", "Not every core could be asked.", [
        ...state.silent.map(({ pod, answer }) => unreachableFinding(pod, answer)),
        ...(isSplit(views) ? [splitFinding(views)] : []),
      ]);
    }
    case "unasked":
      return wait("Unknown", "Not every core could be asked.", [unaskedFinding(state.nodes)]);
    case "split":
      // "Stopped" is also how one side of a partition sees the other.
      return wait("Split", "The cores are not one cluster.", [splitFinding(state.views)]);
    case "agreed":
      return tidy(state, snapshot, memory);
  }
}

function wait(state: string, summary: string, findings: Finding[]): Plan<Memory> {
  return { state, summary, ready: false, findings, repairs: [], lookAgainMs: seconds(2) };
}

function tidy(
  { cores, stopped }: State & { kind: "agreed" },
  { seen }: EmqxSnapshot,
  memory: Memory,
): Plan<Memory> {
  const replaced = stopped.filter(({ cause }) => cause === "replaced");
  const whole =
    stopped.length === replaced.length &&
    podFindings(seen).length === 0 &&
    membersOf(seen).every(({ health }) => health === "ok");
  const running = cores === 1 ? "1 core runs" : `${cores} cores run in one cluster`;
  const common = {
    summary: stopped.length > 0 ? `${running}; ${stopped.length} more listed as stopped.` : `${running}.`,
    findings: [...stopped.map(stoppedFinding), ...onlyCopyFindings(seen, memory)],
    repairs: replaced.map(forceLeave),
    figures: { runningCores: cores, stoppedNodes: stopped.length },
  };
  if (!whole) return { ...common, state: "Degraded", ready: false, lookAgainMs: seconds(2) };
  return { ...common, state: replaced.length > 0 ? "StaleMembers" : "Healthy", ready: replaced.length === 0 };
}

function forceLeave({ node }: StoppedNode): Repair {
  const reason = "Every running core has it for stopped, no pod has its name, and no StatefulSet wants it.";
  return {
    id: `force-leave/${node}`,
    process: node,
    actions: [{ verb: "force-leave", target: { kind: "Member", name: node }, reason }],
  };
}
