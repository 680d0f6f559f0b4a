import * as z from "zod";
import { hasStatus, NotInFiles } from "../../base/errors.ts";
import { groupBy } from "../../base/group-by.ts";
import { engines, specSchema } from "../../engines/all.ts";
import { engineOf } from "../../engines/stateful-cluster.ts";
import { metadataSchema } from "../../kubernetes/objects.ts";
import { type Resource, statefulClusters } from "../../kubernetes/resources.ts";
import { matches, type Selector } from "../../model/selector.ts";
import type { Discovered, Discovery, DiscoverySource } from "./discover.ts";

const specs = {
  ...statefulClusters,
  schema: z.object({ metadata: metadataSchema, spec: z.unknown().optional() }),
};
type Existing = z.infer<typeof specs.schema>;

/** Lists StatefulClusters. Gives none if the CRD is not installed, or if the files or the user's roles leave them out. */
export async function listIfInstalled<Item>(
  { kubernetes, namespace }: DiscoverySource,
  resource: Resource<Item>,
  onForbidden?: () => void,
): Promise<Item[]> {
  try {
    return await kubernetes.list(resource, { namespace });
  } catch (error) {
    // Without the CRD, an API server answers 404, or 403 to a user whose roles name no such resource.
    if (!(error instanceof NotInFiles) && !hasStatus(error, 403, 404)) throw error;
    if (hasStatus(error, 403)) onForbidden?.();
    return [];
  }
}

/** Leaves out what a StatefulCluster already describes: applying it again would turn healing off, or double it. */
export async function undescribed(source: DiscoverySource, found: Discovery): Promise<Discovery> {
  const all = await listIfInstalled(source, specs);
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
  const chosen = spec && engineOf(spec, engines);
  return chosen?.engine.pods(chosen.spec).map(({ selector }) => selector) ?? [];
}
