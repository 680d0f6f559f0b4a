import { eventsOf } from "../../shared/inspect/timeline/news.ts";
import { stepSchema } from "../../shared/inspect/timeline/schema.ts";
import type { Step } from "../../shared/inspect/timeline/step.ts";
import { clusterKeySchema, formatKey } from "../../shared/model/names.ts";
import { type ClusterPattern, type FilterFlags, filterOf } from "../flags/filter.ts";
import type { ServerFlags } from "../flags/server.ts";
import { apiClient, clustersLike } from "./client.ts";

/** Oldest first. A cluster that is named in full need no longer exist. */
export async function latestAtServer(
  { site, namespace, name }: ClusterPattern,
  flags: FilterFlags & ServerFlags,
  count: number,
): Promise<Step[]> {
  const client = await apiClient(flags);
  const pattern = { site: site ?? flags.site, namespace: namespace ?? flags.namespace, name };
  const whole = clusterKeySchema.safeParse(pattern).data;
  const [key, another] = whole ? [whole] : await clustersLike(client, pattern);
  if (!key) return [];
  if (another) throw new Error(`More than one cluster fits. Name one in full, such as ${formatKey(key)}.`);

  const { since, until, types } = filterOf(flags);
  const range = { since: since?.toISOString(), until: until?.toISOString() };
  const steps: Step[] = [];
  for await (const step of client.list(`/v1/clusters/${formatKey(key)}/history`, range, stepSchema)) {
    if (!types || eventsOf(step).some(({ type }) => types.includes(type))) steps.push(step);
    if (steps.length === count) break;
  }
  return steps.toReversed();
}
