import { clusterRank, inOrder, siteRank } from "../../fleet/state/rank.ts";
import type { ClusterRow, SiteRow } from "../../fleet/state/rows.ts";
import type { FleetStore } from "../../fleet/state/store.ts";
import { formatKey } from "../../model/names.ts";

/** For `reknit run`, whose next start wakes every cluster and so fills it again. */
export function memoryFleet(): FleetStore {
  const clusters = new Map<string, ClusterRow>();
  const sites = new Map<string, SiteRow>();
  const clustersOf = (site: string | undefined): ClusterRow[] =>
    [...clusters.values()].filter((row) => site === undefined || row.site === site);

  return {
    cluster: async (key) => clusters.get(formatKey(key)),
    putCluster: async (row) => void clusters.set(formatKey(row), row),
    removeCluster: async (key) => void clusters.delete(formatKey(key)),
    rankedClusters: async (stretch, site) => inOrder(clustersOf(site), clusterRank, stretch),

    site: async (name) => sites.get(name),
    putSite: async (row) => void sites.set(row.name, row),
    async removeSite(name) {
      for (const row of clustersOf(name)) clusters.delete(formatKey(row));
      sites.delete(name);
    },
    rankedSites: async (stretch) => inOrder(sites.values(), siteRank, stretch),
  };
}
