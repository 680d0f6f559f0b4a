import { expect } from "vitest";
import { oceanbaseEngine } from "../../../shared/engines/oceanbase/engine.ts";
import { oceanbaseModel } from "../../models/oceanbase.ts";
import { formedCluster, type Model, names } from "../../shared/engines/oceanbase/clusters.ts";
import { type Cluster, type Fixture, password, storePassword } from "../fixture.ts";

export const oceanbase: Fixture<Cluster & { site: Model }> = {
  async healthy() {
    const site = await formedCluster();
    for (const disk of site.disks.values()) disk.rootPassword = password;
    site.edit({ oceanbase: { servers: { credentials: storePassword(site) } } });
    return {
      site,
      elapse: site.elapse,
      commands: () => site.ledger,
      expectWhole() {
        for (const name of names)
          expect(site.server(name).cable("GET", "/api/ob/readiness", undefined).code).toBe(200);
        expect(site.received("BOOTSTRAP")).toEqual([]);
      },
    };
  },
  faults: {
    "a container restarts": ({ site }) => site.restartContainer("ob-2"),
    "a pod comes back empty at a new address": ({ site }) => site.runPod("ob-3", { empty: true }),
  },
  lastingFaults: {
    ClusterUnavailable: ({ site }) => names.forEach(site.removePod),
  },
  specFor: (servers) => ({ servers }),
  protocols: ["mysql"],

  async withReplies(say) {
    const site = oceanbaseModel();
    for (const name of ["ob-1", "ob-2", "ob-3"]) site.runPod(name);
    await site.runPassesFor(600, 30);
    site.wire.rows = (_sql, rows) => say(rows);
    return { site, engine: oceanbaseEngine(site.reach), heard: '"serving"' };
  },
};
