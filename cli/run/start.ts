import { collectDefaultMetrics, Registry } from "prom-client";
import { memoryFleet } from "../../shared/adapters/local/fleet.ts";
import { fileJournal } from "../../shared/adapters/local/journal.ts";
import { recentJournal } from "../../shared/adapters/local/recent-journal.ts";
import { startSweeping } from "../../shared/adapters/local/sweep.ts";
import { Refused, type Site, siteAt } from "../../shared/fleet/sites/site.ts";
import { serveHealth } from "../../shared/forwarder/health.ts";
import { keyOf } from "../../shared/model/event.ts";
import type { Journal } from "../../shared/model/journal.ts";
import type { Queue } from "../../shared/model/queue.ts";
import { cannot } from "../failure.ts";
import type { ListenAddress } from "../flags/watch.ts";
import { type AlertFlags, openAlerts } from "./alerts.ts";
import type { Listening, Served } from "./listen.ts";
import { registriesBySite } from "./site-metrics.ts";
import { type RunningSite, type SiteOptions, startSite, type Target } from "./site.ts";

export interface RunOptions extends AlertFlags, Pick<SiteOptions, "namespace" | "resync" | "lease" | "log"> {
  targets: Target[];
  journal?: string;
  metricsListen?: ListenAddress;
  listen?: ListenAddress;
  tokenFile?: string;
}

export interface Running {
  synced: Promise<unknown>;
  stop(): Promise<void>;
}

/** The forwarders and the functions in one process. Whatever a flag can get wrong fails before the first pass. */
export async function startReknit(options: RunOptions): Promise<Running> {
  const { targets, log, metricsListen } = options;
  const durable = await openJournal(options.journal);
  const opened = await openAlerts(options, log);
  const recent = recentJournal(durable);
  const fleet = memoryFleet();
  const metrics = new Registry();
  const sites: RunningSite[] = [];
  const { queue, openSite } = routeBySite(sites, options.namespace);

  // Ready while any site is, or one site's outage would take the dashboard out of its Service.
  const healthy = (): boolean => sites.some((site) => site.healthy());
  const health = metricsListen && (await serveHealth({ ...metricsListen, healthy, metrics }));
  if (health) {
    collectDefaultMetrics({ register: metrics });
    log.info("Serving /healthz, /readyz and /metrics", { ...metricsListen, port: health.port });
  }
  const api = await serveApi(options, { queue, openSite, fleet, journal: recent, log }).catch(
    async (error: unknown) => {
      await health?.close();
      throw error;
    },
  );

  const registries = registriesBySite(
    targets.map(({ site }) => site),
    metrics,
  );
  const sweeping = startSweeping({
    ...opened,
    fleet,
    log,
    queue,
    sites: async () => new Map(targets.map(({ site, server }) => [site, siteAt(server, options.namespace)])),
    standsBy: (name) => sites.some((one) => one.site === name && one.standsBy()),
  });
  const shared = {
    ...options,
    ...opened,
    alerts: sweeping.alerts,
    fleet,
    journal: api ? recent : durable,
    isOneOfSeveral: targets.length > 1,
  };
  for (const target of targets)
    sites.push(startSite({ ...shared, ...target, metrics: registries.get(target.site) ?? metrics }));

  return {
    synced: Promise.all(sites.map(({ synced }) => synced)),
    async stop() {
      await api?.close();
      await Promise.all(sites.map((site) => site.stop()));
      await sweeping.stop();
      await health?.close();
    },
  };
}

async function serveApi(
  { listen: address, tokenFile }: RunOptions,
  dependencies: Served,
): Promise<Listening | undefined> {
  return address && (await import("./listen.ts")).listen({ ...address, tokenFile }, dependencies);
}

function routeBySite(
  sites: RunningSite[],
  namespaces: string[] | undefined,
): { queue: Queue; openSite: (name: string) => Promise<Site> } {
  function named(name: string): RunningSite {
    const found = sites.find(({ site }) => site === name);
    if (!found) throw new Refused(`Unknown site "${name}".`);
    return found;
  }
  return {
    openSite: async (name) => siteAt(named(name).server, namespaces),
    queue: {
      async send(events, delay) {
        const sends = events.map((event) => named(keyOf(event).site).queue.send([event], delay));
        return (await Promise.all(sends)).flat();
      },
    },
  };
}

async function openJournal(path: string | undefined): Promise<Journal> {
  return path === undefined
    ? { append: async () => {} }
    : fileJournal(path).catch(cannot("write the journal"));
}
