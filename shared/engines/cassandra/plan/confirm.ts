import { elapsed, milliseconds } from "../../../base/duration.ts";
import { desiredCount, type Group } from "../../../engine-kit/group.ts";
import { isLive, isReady, isTerminating } from "../../../kubernetes/pod-state.ts";
import type { Finding } from "../../../model/plan.ts";
import type { CassandraSnapshot, Memory } from "../snapshot.ts";
import type { RingFault } from "./ring-faults.ts";

export interface Confirmation {
  confirmed: Finding[];
  unconfirmed: Finding[];
  suspected: Memory["suspected"];
}

/** Gossip takes time, so a disagreement is a fault only once it has lasted, outside a rollout. */
export function confirm(faults: RingFault[], { now, spec, memory, seen }: CassandraSnapshot): Confirmation {
  const result: Confirmation = { confirmed: [], unconfirmed: [], suspected: {} };
  const rollingOut = isRollingOut(seen.group);
  for (const { subject, ...finding } of faults) {
    const key = `${finding.code}/${subject}`;
    const since = memory.suspected[key];
    if (since !== undefined && elapsed(since, now) >= milliseconds(spec.confirmAfter)) {
      result.confirmed.push(finding);
      result.suspected[key] = since;
    } else {
      const message = `Not confirmed yet, as gossip may still settle it: ${finding.message}`;
      result.unconfirmed.push({ ...finding, severity: "info", message });
      if (!rollingOut) result.suspected[key] = since ?? now;
    }
  }
  return result;
}

function isRollingOut(group: Group): boolean {
  const { pods, statefulSets } = group;
  // Under OnDelete, revisions can differ for months while nothing moves.
  const updating = statefulSets.some(({ status }) => status.currentRevision !== status.updateRevision);
  const short = pods.filter((pod) => isLive(pod) && isReady(pod)).length < desiredCount(group);
  return pods.some(isTerminating) || (updating && short);
}
