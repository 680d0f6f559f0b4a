import pMap from "p-map";
import * as z from "zod";
import { within } from "../../base/within.ts";
import { metadataSchema } from "../../kubernetes/objects.ts";
import { statefulClusters } from "../../kubernetes/resources.ts";
import { newEvent } from "../../model/event.ts";
import type { ClusterKey } from "../../model/names.ts";
import type { Queue } from "../../model/queue.ts";
import type { Site } from "./site.ts";

const listWithinMs = 10_000;
/** With the list that follows a failure, this fits in what a sweep keeps back for its last site. */
const probeWithinMs = 3000;
const sentAtOnce = 200;
/** One cluster's unreadable status must not hide the others. */
const names = { ...statefulClusters, schema: z.object({ metadata: metadataSchema }) };

/** From the site itself, so it has the clusters that no event has named yet. */
export async function clustersAt(site: Site, siteName: string): Promise<ClusterKey[]> {
  const kubernetes = site.connect(AbortSignal.timeout(listWithinMs));
  const scopes = site.namespaces?.length ? site.namespaces : [undefined];
  const listing = pMap(scopes, (namespace) => kubernetes.list(names, { namespace }), { concurrency: 8 });
  // The signal does not reach the fetching of credentials.
  const lists = await within(listWithinMs + 500, listing);
  return lists.flat().map(({ metadata: { namespace = "", name } }) => ({ site: siteName, namespace, name }));
}

/** One small read, of a StatefulCluster that need not exist. */
export async function answers(site: Site): Promise<boolean> {
  const ref = { namespace: site.namespaces?.[0] ?? "default", name: "reknit" };
  const reading = site.connect(AbortSignal.timeout(probeWithinMs)).get(names, ref);
  return within(probeWithinMs + 500, reading).then(
    () => true,
    () => false,
  );
}

/** `since` is when Reknit lost sight of them, from which an outage that it now finds is timed. */
export async function wake(queue: Queue, keys: ClusterKey[], reason: string, since?: number): Promise<void> {
  for (let from = 0; from < keys.length; from += sentAtOnce) {
    const events = keys
      .slice(from, from + sentAtOnce)
      .map((key) => newEvent("cluster-changed", key, { reason }, since));
    const refused = await queue.send(events);
    if (refused.length > 0) throw new Error(`The queue refused ${refused.length} events.`);
  }
}
