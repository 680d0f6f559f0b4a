import * as z from "zod";
import { sameJson } from "../base/json.ts";
import type { StatefulCluster } from "../kubernetes/resources.ts";
import type { ChangeEntry } from "../model/journal.ts";
import { policySchema } from "../model/policy.ts";
import { annotationsFor, type Asked, type Requests, requestsIn } from "../model/requests.ts";
import type { ClusterStatus } from "../model/status.ts";
import { askedSwitchoverIn, type SwitchoverStatus } from "../model/switchover.ts";

// A pause, an approval or an acknowledgement comes from the spec or from an annotation. This file joins the two.

const answersSchema = policySchema
  .pick({ paused: true, approvedPlan: true, acknowledgedLosses: true })
  .loose();
const objectSchema = z.looseObject({});

/** The latest of each kind. The status stands in for annotations that are gone, as after `kubectl replace`. */
export function latestRequests({ metadata, status: { requests } }: StatefulCluster): Requests {
  const {
    pause = requests?.pause,
    approval = requests?.approval,
    acknowledgement = requests?.acknowledgement,
  } = requestsIn(metadata.annotations);
  return { pause, approval, acknowledgement };
}

/** The spec, as if people's requests had been written into it. Read this wherever you would read `cluster.spec`. */
export function specInForce(cluster: StatefulCluster): unknown {
  const { metadata, spec, status } = cluster;
  const own = answersSchema.safeParse(spec).data;
  if (!own) return spec;
  const { pause } = latestRequests(cluster);
  // These two count only while their annotation stands, which the admission policy guards.
  const { approval, acknowledgement } = requestsIn(metadata.annotations);
  const ownWaits = status.concerns?.some(
    ({ pendingPlan }) => pendingPlan && pendingPlan.id === own.approvedPlan,
  );
  const acknowledged = new Set([...(own.acknowledgedLosses ?? []), ...(acknowledgement?.losses ?? [])]);
  return {
    ...objectSchema.parse(spec),
    ...(pause?.paused && { paused: true }),
    ...(approval && !ownWaits && { approvedPlan: approval.plan }),
    ...(acknowledgement && {
      acknowledgedLosses: status.losses?.map(({ id }) => id).filter((id) => acknowledged.has(id)),
    }),
  };
}

export function isPaused(cluster: StatefulCluster): boolean {
  return answersSchema.safeParse(specInForce(cluster)).data?.paused ?? false;
}

/**
 * The patch that makes a request. The UID keeps it from landing on another cluster that has taken the name.
 * A pause goes into the spec too: that starts a new generation, by which `untilPauseHolds` knows that a pass has seen it.
 */
export function patchFor({ metadata: { uid } }: StatefulCluster, requests: Requests): object {
  const spec = requests.pause && { paused: requests.pause.paused };
  return { metadata: { uid, annotations: annotationsFor(requests) }, ...(spec && { spec }) };
}

export function withRequests(status: ClusterStatus, cluster: StatefulCluster): ClusterStatus {
  const latest = latestRequests(cluster);
  const requests = Object.values(latest).some(Boolean) ? latest : undefined;
  return { ...status, requests, paused: isPaused(cluster) || undefined };
}

export type Change = Pick<ChangeEntry, "change" | "plan" | "losses" | "switchover" | "by">;

/** What people have asked between two statuses, less what the fleet API has journalled itself. */
export function changesBetween({ requests: before }: ClusterStatus, { requests }: ClusterStatus): Change[] {
  const { pause, approval, acknowledgement } = requests ?? {};
  const ifNew = (request: Asked | undefined, last: unknown, change: Omit<Change, "by">): Change[] =>
    request && !request.journalled && !sameJson(request, last)
      ? [{ ...change, by: { name: request.by ?? "Someone" } }]
      : [];
  const losses = acknowledgement?.losses.filter((id) => !before?.acknowledgement?.losses.includes(id));
  return [
    ...ifNew(pause, before?.pause, { change: pause?.paused ? "pause" : "resume" }),
    ...ifNew(approval, before?.approval, { change: "approve", plan: approval?.plan }),
    ...ifNew(acknowledgement, before?.acknowledgement, { change: "acknowledge", losses }),
  ];
}

/** The request for a switchover that a pass has just answered, unless the fleet API has journalled it. */
export function switchoverAnswered(
  { metadata, status }: StatefulCluster,
  answer?: SwitchoverStatus,
): Change[] {
  const asked = askedSwitchoverIn(metadata.annotations);
  if (!asked || asked.journalled || asked.id !== answer?.id || asked.id === status.switchover?.id) return [];
  const { id, to, at, by = "Someone" } = asked;
  return [{ change: "switchover", switchover: { id, to, at }, by: { name: by } }];
}

/** Whether a person has changed the spec, or asked for something, since this status was written. */
export function wasEdited(cluster: StatefulCluster, status: ClusterStatus): boolean {
  const isSame = sameJson(latestRequests(cluster), status.requests ?? {});
  return !isSame || status.observedGeneration !== cluster.metadata.generation;
}
