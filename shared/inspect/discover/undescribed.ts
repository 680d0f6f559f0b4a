import * as z from "zod";
import { hasStatus, NotInFiles } from "../../base/errors.ts";
import { groupBy } from "../../base/group-by.ts";
import { engineOf, specSchema } from "../../engines/stateful-cluster.ts";
import { metadataSchema } from "../../kubernetes/objects.ts";
import { statefulClusters } from "../../kubernetes/resources.ts";
import { matches, type Selector } from "../../model/selector.ts";
import type { Discovered, Discovery, DiscoverySource } from "./discover.ts";

const specs = {
  ...statefulClusters,
  schema: z.object({ metadata: metadataSchema, spec: z.unknown().optional() }),
};
type Existing = z.infer<typeof specs.schema>;

/** Leaves out what a StatefulCluster already describes: applying it again would turn healing off, or double it. */
export async function undescribed(
  { kubernetes, namespace }: DiscoverySource,
  found: Discovery,
): Promise<Discovery> {
  const all = await kubernetes.list(specs, { namespace }).catch((error: unknown) => {
    if (error instanceof NotInFiles || hasStatus(error, 403, 404)) return [];
    throw error;
  });
  const byNamespace = groupBy(all, ({ metadata }) => metadata.namespace ?? "");
  const result: Discovery = { clusters: [], skipped: [...found.skipped] };
  for (const cluster of found.clusters) {
    const existing = byNamespace.get(cluster.namespace)?.find((other) => overlaps(other, cluster));
    if (!existing) result.clusters.push(cluster);
    else
      result.skipped.push(
        `Skipping ${cluster.namespace}/${cluster.name} (${cluster.layout}): StatefulCluster ${existing.metadata.name} already exists.`,
      );
  }
  return result;
}

function overlaps({ metadata, spec }: Existing, { name, podLabels }: Discovered): boolean {
  return (
    metadata.name === name ||
    selectorsOf(spec).some((selector) => podLabels.some((labels) => matches(selector, labels)))
  );
}

function selectorsOf(unchecked: unknown): Selector[] {
  const spec = specSchema.safeParse(unchecked).data;
  const chosen = spec && engineOf(spec);
  return chosen?.engine.pods(chosen.spec).map(({ selector }) => selector) ?? [];
}
