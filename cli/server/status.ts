import type { ClusterView } from "../../shared/fleet/state/views.ts";
import { formatKey } from "../../shared/model/names.ts";
import { type ClusterPattern, type FilterFlags, parseCluster } from "../flags/filter.ts";
import type { ServerFlags } from "../flags/server.ts";
import { apiClient, clustersLike } from "./client.ts";

/** There is no context to take a namespace from, so without -n it shows all that the token sees. */
export async function clustersAtServer(
  names: string[],
  flags: ServerFlags & FilterFlags,
): Promise<ClusterView[]> {
  const client = await apiClient(flags);
  const scope = { site: flags.site, namespace: flags.namespace };
  const patterns = names.map((given) => {
    const { site = scope.site, namespace = scope.namespace, name } = patternOf(given);
    return { site, namespace, name };
  });
  const found = await Promise.all(
    (names.length > 0 ? patterns : [scope]).map((each) => clustersLike(client, each)),
  );
  return [...new Map(found.flat().map((cluster) => [formatKey(cluster), cluster])).values()];
}

function patternOf(given: string): ClusterPattern {
  try {
    return parseCluster(given);
  } catch {
    // The parser's own error is commander's, which is taken for already printed.
    throw new Error(`"${given}" is not a NAME, NAMESPACE/NAME or SITE/NAMESPACE/NAME.`);
  }
}
