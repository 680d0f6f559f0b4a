import type { Engine } from "../engine-kit/engine.ts";
import { retentionConcern } from "../engines/retention/concern.ts";
import type { ClusterSpec } from "../engines/stateful-cluster.ts";
import { bindConcerns, type BoundConcern } from "../reconcile/concerns.ts";

/** For a command, which has every concern loaded. */
export function concernsOf(spec: ClusterSpec, engines: Record<string, Engine>): BoundConcern[] {
  return bindConcerns(spec, { engines, retentionConcern });
}
