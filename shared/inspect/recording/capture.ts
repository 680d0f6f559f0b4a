import { seconds } from "../../base/duration.ts";
import { messageOf } from "../../base/errors.ts";
import { within } from "../../base/within.ts";
import type { Engine } from "../../engine-kit/engine.ts";
import { engines, specSchema } from "../../engines/all.ts";
import { describeSpecError } from "../../engines/stateful-cluster.ts";
import type { Kubernetes } from "../../kubernetes/api.ts";
import { statefulClusters } from "../../kubernetes/resources.ts";
import { type ClusterEvent, keyOf } from "../../model/event.ts";
import { heading, type Trigger } from "../../model/journal.ts";
import type { ClusterKey } from "../../model/names.ts";
import { openAccess } from "../../reconcile/context.ts";
import { examine } from "../../reconcile/examine.ts";
import { specInForce } from "../../reconcile/requests.ts";
import { concernsOf } from "../concerns.ts";
import type { EntryOf, EventEntry } from "./format.ts";

const examineWithinMs = seconds(30);

export interface CaptureSource {
  kubernetes: Kubernetes;
  now: () => number;
  /** In place of the registry. */
  engines?: Record<string, Engine>;
}

export interface Capture {
  entries: EntryOf<"plan">[];
  /** Why a concern, or the whole cluster, could not be seen. */
  failures: string[];
}

export function eventEntry(event: ClusterEvent, now: number): EventEntry {
  const { id, type, time, data } = event;
  return {
    ...heading("event", new Date(time ?? now).toISOString(), keyOf(event)),
    event: { id, type, time, reason: data?.reason, object: data?.object },
  };
}

/** Observes and plans every concern, whatever the mode. It writes nothing to the site, not even a status. */
export async function captureCluster(
  key: ClusterKey,
  triggers: Trigger[],
  source: CaptureSource,
): Promise<Capture> {
  const { namespace, name } = key;
  const cluster = await source.kubernetes.get(statefulClusters, { namespace, name });
  if (!cluster) return { entries: [], failures: [] };
  const { data: spec, error } = specSchema.safeParse(specInForce(cluster));
  if (!spec) return { entries: [], failures: [`its spec is not valid. ${describeSpecError(error)}`] };

  const access = openAccess(source.kubernetes, { namespace, name, uid: cluster.metadata.uid });
  const pass = crypto.randomUUID();
  const results = await Promise.allSettled(
    concernsOf(spec, source.engines ?? engines).map(async (bound): Promise<EntryOf<"plan">> => {
      const { snapshot, plan } = await within(
        examineWithinMs,
        examine(bound, access, cluster.status, source.now),
      );
      return {
        ...heading("plan", snapshot.now, key),
        pass,
        concern: bound.name,
        triggers,
        plan,
        holds: plan.repairs.map(({ id }) => ({ repair: id, cause: "observe" })),
        snapshot: { ...snapshot, spec },
      };
    }),
  );
  access.close();
  return {
    entries: results
      .flatMap((result) => (result.status === "fulfilled" ? [result.value] : []))
      .toSorted((a, b) => a.time.localeCompare(b.time)),
    failures: results.flatMap((result) =>
      result.status === "rejected" ? [access.redact(messageOf(result.reason))] : [],
    ),
  };
}
