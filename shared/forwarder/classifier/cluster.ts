import * as z from "zod";
import type { Engine, WatchedPods } from "../../engine-kit/engine.ts";
import { engines as registered } from "../../engines/all.ts";
import { retentionSpecSchema } from "../../engines/retention/spec.ts";
import { type ClusterSpec, engineOf } from "../../engines/stateful-cluster.ts";
import { metadataSchema } from "../../kubernetes/objects.ts";
import type { Selector } from "../../model/selector.ts";

/** Why an object belongs to a cluster. A `revision` is under the retention selector. */
export type Role = WatchedPods["role"] | "revision";

export interface RoleSelector {
  role: Role;
  selector: Selector;
}

export interface ClusterName {
  namespace: string;
  name: string;
}

export interface ClusterFacts extends ClusterName {
  kind: "StatefulCluster";
  uid: string;
  /** Changes with the spec, with Reknit's annotations and with deletion, never with the status. */
  version: string;
  selectors: RoleSelector[];
}

const clusterSchema = z.object({ metadata: metadataSchema, spec: z.looseObject({}).catch({}) });

export function readCluster(object: unknown, engines: Record<string, Engine> = registered): ClusterFacts {
  const { metadata, spec } = clusterSchema.parse(object);
  return {
    kind: "StatefulCluster",
    namespace: metadata.namespace ?? "",
    name: metadata.name,
    uid: metadata.uid,
    version: JSON.stringify([metadata.generation ?? spec, metadata.annotations, metadata.deletionTimestamp]),
    selectors: selectorsOf(spec, engines),
  };
}

/** A part of the spec that does not parse selects nothing. It is for the pass to report. */
function selectorsOf(spec: Record<string, unknown>, engines: Record<string, Engine>): RoleSelector[] {
  const chosen = engineOf(spec as ClusterSpec, engines);
  const engineSpec = chosen?.engine.spec.safeParse(chosen.spec);
  const pods = chosen && engineSpec?.success ? chosen.engine.pods(engineSpec.data) : [];
  const retention = retentionSpecSchema.safeParse(spec["retention"]).data;
  return retention ? [...pods, { role: "revision", selector: retention.selector }] : pods;
}
