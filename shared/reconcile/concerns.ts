import type { Audit } from "../engine-kit/audit/contract.ts";
import type { Concern } from "../engine-kit/concern.ts";
import { type ClusterSpec, type ConcernCode, engineOf } from "../engines/stateful-cluster.ts";
import type { ConcernName } from "../model/plan.ts";

/** A concern, bound to its part of one cluster's spec. */
export interface BoundConcern {
  name: ConcernName;
  concern: Concern;
  spec: unknown;
  /** Its key in `status.memory`. */
  memoryKey: string;
  /** Only membership has one. */
  audit?: Audit;
}

export function bindConcerns(
  clusterSpec: ClusterSpec,
  { engines, retentionConcern }: ConcernCode,
): BoundConcern[] {
  const bound: BoundConcern[] = [];
  const chosen = engineOf(clusterSpec, engines);
  if (chosen) {
    const { name, engine, spec } = chosen;
    bound.push({
      name: "membership",
      concern: engine.membership,
      spec,
      memoryKey: name,
      audit: engine.audit,
    });
    if (engine.services)
      bound.push({ name: "services", concern: engine.services, spec, memoryKey: "services" });
  }
  if (clusterSpec.retention && retentionConcern) {
    const concern = retentionConcern(chosen);
    bound.push({ name: "retention", concern, spec: clusterSpec.retention, memoryKey: "retention" });
  }
  return bound;
}
