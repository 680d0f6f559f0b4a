import { collectDefaultMetrics, Registry } from "prom-client";
import { memoryFleet } from "../../shared/adapters/local/fleet.ts";
import { startSweeping } from "../../shared/adapters/local/sweep.ts";
import { within } from "../../shared/base/within.ts";
import { Refused, type Site, siteAt } from "../../shared/fleet/sites/site.ts";
import { serveHealth } from "../../shared/forwarder/health.ts";
import { keyOf } from "../../shared/model/event.ts";
import type { Queue } from "../../shared/model/queue.ts";
import type { ListenAddress } from "../flags/watch.ts";
import { type AlertFlags, openAlerts } from "./alerts.ts";
import type { Listening, Served } from "./listen.ts";
import { withPastHeals } from "./past-heals.ts";
import { scrapeOf } from "./scrape.ts";
import { registriesBySite } from "./site-metrics.ts";
import { type RunningSite, type SiteOptions, startSite, type Target } from "./site.ts";
import { openStore, type Store, type StoreFlags } from "./store.ts";
import type { Holder } from "./via-holder.ts";

/** The next holder waits for the Lease, so a slow sink or store gets only this long. */
const handOverMs = 3000;

export interface RunOptions
  extends
    AlertFlags,
    StoreFlags,
    Pick<SiteOptions, "namespace" | "resync" | "keepConnections" | "advertise" | "log"> {
  targets: Target[];
  metricsListen?: ListenAddress;
  tokenFile?: string;
  signIn?: string;
}

export interface Running {
  synced: Promise<unknown>;
  stop(): Promise<void>;
}

/** The forwarders and the functions in one process. Whatever a flag can get wrong fails before the first pass. */
export async function startReknit(options: RunOptions): Promise<Running> {
  const { targets, log, metricsListen } = options;
  const alerting = await openAlerts(options);
  const store = await openStore(options, log);
  const opened = { ...alerting, records: store.records };
  const fleet = memoryFleet();
  const metrics = new Registry();
  const sites: RunningSite[] = [];
  const { queue, openSite } = routeBySite(sites, options.namespace);

  // Ready while any site is, or one site's outage would take the dashboard out of its Service.
  const healthy = (): boolean => sites.some((site) => site.healthy());
  const scrape = scrapeOf({
    registry: metrics,
    fleet,
    history: store.history,
    answersFor: (key) => sites.some((one) => one.site === key.site && one.answersFor(key.namespace)),
  });
  const health = metricsListen && (await serveHealth({ ...metricsListen, healthy, metrics: scrape }));
  if (health) {
    collectDefaultMetrics({ register: metrics });
    log.info("Serving /healthz, /readyz and /metrics", { ...metricsListen, port: health.port });
  }
  const served = { queue, openSite, fleet: withPastHeals(fleet, store.history), journal: store.history, log };
  const api = await serveApi(options, served, store, () => sites[0]?.holder).catch(async (error: unknown) => {
    await health?.close();
    throw error;
  });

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
  let sweepingStopped: Promise<void> | undefined;
  const stopSweeping = (): Promise<void> => (sweepingStopped ??= sweeping.stop());
  const shared = {
    ...options,
    ...opened,
    alerts: sweeping.alerts,
    fleet,
    journal: store.journal,
    onSharedTerm: (term: AbortSignal) => void store.shared?.begin(term).then(() => sweeping.deliver()),
    // Only the holder writes the store, so the last notices are sent and recorded before the Lease goes.
    async beforeRelease() {
      if (!store.shared) return;
      await within(handOverMs, stopSweeping()).catch(() => {});
      await within(handOverMs, store.shared.flush()).catch(() => {});
    },
    isOneOfSeveral: targets.length > 1,
  };
  for (const target of targets)
    sites.push(startSite({ ...shared, ...target, metrics: registries.get(target.site) ?? metrics }));

  return {
    synced: Promise.all(sites.map(({ synced }) => synced)),
    async stop() {
      await api?.close();
      await Promise.all(sites.map((site) => site.stop()));
      await stopSweeping();
      await health?.close();
    },
  };
}

async function serveApi(
  { listen: address, tokenFile, signIn }: RunOptions,
  dependencies: Served,
  { tokens, records, folder, shared }: Store,
  holder: () => Holder | undefined,
): Promise<Listening | undefined> {
  if (!address) return undefined;
  const { listen } = await import("./listen.ts");
  return listen(
    { ...address, tokenFile, signIn, tokens, records, folder, holder: shared && holder },
    dependencies,
  );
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
