import { elapsed, seconds } from "../base/duration.ts";
import type { Concern } from "../engine-kit/concern.ts";
import { timeLeft } from "../engine-kit/timers.ts";
import type { StatefulCluster } from "../kubernetes/resources.ts";
import type { Outcome } from "../model/journal.ts";
import type { Plan } from "../model/plan.ts";
import type { Policy } from "../model/policy.ts";
import type { ClusterStatus } from "../model/status.ts";
import {
  requestLastsMs,
  switchoverRepair,
  type SwitchoverRequest,
  switchoverRequestIn,
  type SwitchoverStatus,
  switchoverTimeoutMs,
} from "../model/switchover.ts";
import { actionTimeoutMs } from "./apply.ts";
import type { Examination } from "./examine.ts";
import type { StatusStore } from "./status-store.ts";

// What becomes of a person's request for a switchover. Whoever asked reads it from `status.switchover`.

/** A cluster takes a moment to be whole after a switchover, so a request that follows one waits for that. */
const settlingMs = seconds(15);
const lookAgainMs = 100;

interface Circumstances {
  /** The role that the engine can move. */
  role?: string;
  policy: Policy;
  now: string;
}

/** The request that no pass has answered yet, or else the refusal of it, if the engine need not even be asked. */
export function screenRequest(
  { metadata, status }: StatefulCluster,
  circumstances: Circumstances,
): { request?: SwitchoverRequest; refusal?: SwitchoverStatus } {
  const request = switchoverRequestIn(metadata.annotations);
  if (!request || request.id === status.switchover?.id) return {};
  const reason = reasonToRefuse(request, circumstances);
  return reason === undefined ? { request } : { refusal: refused(request, reason, circumstances.now) };
}

function reasonToRefuse(
  request: SwitchoverRequest,
  { role, policy, now }: Circumstances,
): string | undefined {
  if (role === undefined) return "This kind of cluster has no master or primary that Reknit can move.";
  if (Math.abs(elapsed(request.at, now)) > requestLastsMs)
    return `The request was made at ${request.at}, over ${requestLastsMs / 60_000} minutes from Reknit's clock. Check both clocks, and ask again.`;
  if (policy.paused) return "The cluster is paused. Run reknit resume first.";
  return policy.mode === "observe"
    ? "In observe mode Reknit changes nothing. Set spec.mode to approve or heal."
    : undefined;
}

function refused({ id, to }: SwitchoverRequest, message: string, at: string): SwitchoverStatus {
  return { id, state: "Refused", to, message, at };
}

interface Seen {
  plan: Plan;
  role: string;
  last?: SwitchoverStatus;
  now: string;
}

/** Where the latest switchover stands, before this plan's actions. Nothing if the plan has no news of it. */
export function switchoverAfter(
  { plan, snapshot }: Examination,
  { movableRole: role }: Concern,
  { switchover: last }: ClusterStatus,
): SwitchoverStatus | undefined {
  if (role === undefined) return undefined;
  const seen = { plan, role, last, now: snapshot.now };
  return (snapshot.switchover && answerTo(snapshot.switchover, seen)) ?? progressOf(seen);
}

/** Stores the answer before any command, so that a crash cannot lead to a second switchover. */
export async function spendRequest(
  switchover: SwitchoverStatus | undefined,
  store: StatusStore,
): Promise<void> {
  if (switchover?.state !== "Moving") return;
  await store.write((status) => ({ ...status, switchover }));
  if (store.current().switchover?.id !== switchover.id)
    throw new Error("the CRD is too old to record a switchover. Apply the one that reknit crd prints");
}

/** The plan's answer to a request. Nothing if the request must wait. */
function answerTo(request: SwitchoverRequest, seen: Seen): SwitchoverStatus | undefined {
  const { plan, role, last, now } = seen;
  const { from, to, refusal } = plan.switchover ?? {};
  if (to !== undefined && refusal === undefined)
    return { id: request.id, state: "Moving", from, to, message: `Making ${to} the ${role}.`, at: now };
  if (!plan.ready && last?.state !== "Refused" && timeLeft(last?.at, settlingMs, now) > 0) return undefined;
  const cause = plan.findings.find(({ severity }) => severity !== "info") ?? plan.findings[0];
  const notWhole = `The cluster is not whole. ${cause?.message ?? plan.summary}`;
  return refused(request, refusal ?? notWhole, now);
}

/** A step that failed may still have taken effect, so only the next look ends the switchover. */
export function afterActing(
  moving: SwitchoverStatus | undefined,
  outcomes: Outcome[],
): SwitchoverStatus | undefined {
  if (moving?.state !== "Moving") return moving;
  const stopped = outcomes.find(({ repair, result }) => repair === switchoverRepair && result !== "done");
  return stopped ? { ...moving, error: stopped.detail ?? "the cluster changed meanwhile" } : moving;
}

/** Ends a switchover that an earlier pass began, if this snapshot shows how it went. */
function progressOf({ plan, role, last, now }: Seen): SwitchoverStatus | undefined {
  if (last?.state !== "Moving") return undefined;
  const writers = writersIn(plan, role, last);
  if (last.to !== undefined && writers.includes(last.to))
    return {
      ...last,
      state: "Done",
      error: undefined,
      message: `${last.to} is the ${role}, and takes writes.`,
    };
  const lastedMs = elapsed(last.at, now);
  // With no error, the pass that began it has died. Its last command has arrived by now, if it ever will.
  const isOver = last.error === undefined ? plan.ready && lastedMs > actionTimeoutMs : writers.length > 0;
  if (plan.switchover?.underWay || (!isOver && lastedMs < switchoverTimeoutMs)) return last;
  const present = writers.length === 1 ? `${writers[0]} is the ${role}, and takes writes.` : plan.summary;
  const message = `${last.to} did not become the ${role}: ${last.error ?? "the switchover was interrupted"}. ${present}`;
  return { ...last, state: "Failed", message };
}

/** The members that have the role, if they take writes. Each shard has one, but not both ends of a switchover. */
function writersIn({ members = [], writable }: Plan, role: string, { from, to }: SwitchoverStatus): string[] {
  const leaders = members.filter((member) => member.role === role).map(({ name }) => name);
  const isHalfway = leaders.filter((name) => name === from || name === to).length > 1;
  return writable && !isHalfway ? leaders : [];
}

export function lookAgainFor(status?: SwitchoverStatus, waiting?: SwitchoverRequest): number | undefined {
  return status?.state === "Moving" || (waiting && waiting.id !== status?.id) ? lookAgainMs : undefined;
}
