import { setTimeout as sleep } from "node:timers/promises";
import type { Registry } from "prom-client";
import { localBackend } from "../../shared/adapters/local/backend.ts";
import { prometheusMeter } from "../../shared/adapters/local/prometheus.ts";
import { followReach } from "../../shared/adapters/local/reach.ts";
import { messageOf } from "../../shared/base/errors.ts";
import type { Log } from "../../shared/base/log.ts";
import type { Alerts } from "../../shared/fleet/alerts/alerts.ts";
import { alerting } from "../../shared/fleet/alerts/attention.ts";
import type { RecordStore } from "../../shared/fleet/records.ts";
import { onlySite, siteAt } from "../../shared/fleet/sites/site.ts";
import { fleetRecorder } from "../../shared/fleet/state/recorder.ts";
import type { FleetStore } from "../../shared/fleet/state/store.ts";
import { recordUnreachable } from "../../shared/fleet/state/unreachable.ts";
import { type Forwarder, startForwarder } from "../../shared/forwarder/forwarder.ts";
import type { ObjectRef } from "../../shared/kubernetes/api.ts";
import type { KubeconfigServer } from "../../shared/kubernetes/kubeconfig.ts";
import type { Journal } from "../../shared/model/journal.ts";
import { defaultKeptConnections } from "../../shared/model/limits.ts";
import type { Queue } from "../../shared/model/queue.ts";
import { allHandlers } from "../../shared/runtime/handler.ts";
import { metered } from "../../shared/runtime/meter.ts";
import type { Runtime } from "../../shared/runtime/runtime.ts";
import { tryListing } from "../api-server.ts";
import type { ListenAddress, WatchFlags } from "../flags/watch.ts";
import { keepConnections } from "./connections.ts";
import { electLeader, assertMayHoldLeases } from "./lease.ts";
import type { Holder } from "./via-holder.ts";

const retryMs = 10_000;

export interface Target {
  site: string;
  server: KubeconfigServer;
}

export interface SiteOptions extends Target, Pick<WatchFlags, "namespace" | "resync"> {
  lease?: Required<ObjectRef>;
  keepConnections?: number;
  onSharedTerm?(term: AbortSignal): void;
  /** Runs once the passes have ended, while the Lease is still held. */
  beforeRelease?(): Promise<unknown>;
  advertise?: ListenAddress;
  journal?: Journal;
  fleet: FleetStore;
  alerts: Alerts;
  /** Whether any sink would be paged for a cluster of that site. */
  pagesFor: (site: string) => boolean;
  records: RecordStore;
  metrics: Registry;
  log: Log;
  /** One of several sites is retried until it can be used, and its failure does not end the process. */
  isOneOfSeveral: boolean;
}

export interface RunningSite extends Target {
  queue: Queue;
  holder: Holder;
  /** Resolves once it is watched, or stopped. */
  synced: Promise<void>;
  healthy(): boolean;
  standsBy(): boolean;
  answersFor(namespace: string): boolean;
  stop(): Promise<void>;
}

/** Each site has its own queue and Leases, so that one that hangs or floods holds up no other. */
export function startSite(options: SiteOptions): RunningSite {
  const { site, server, fleet, log, metrics, namespace: namespaces, resync: resyncMs } = options;
  const backend = localBackend(log, options.journal);
  const { queue } = backend;
  let forwarder: Forwarder | undefined;
  const inUse = (): Set<string> => new Set(forwarder?.clusters().map(({ namespace }) => namespace));
  const leader = electLeader(queue, {
    ...options,
    ref: options.lease,
    inUse,
    pages: () => options.pagesFor(site),
  });
  const record = fleetRecorder(fleet, { resyncMs, renewMs: 0 });
  const connections = keepConnections({
    site: siteAt(server),
    leader,
    metrics,
    queue,
    log,
    most: options.keepConnections ?? defaultKeptConnections,
  });
  const runtime: Runtime = {
    ...backend,
    connections,
    sites: leader.fence(onlySite(site, server, namespaces)),
    log,
    records: options.records,
    afterPass: alerting(options.alerts, record),
    onSiteDown: (name, cause) => recordUnreachable(fleet, name, cause, Date.now()),
  };
  queue.deliverTo(leader.gate(allHandlers(metered(runtime, prometheusMeter(metrics)))));

  const stopping = new AbortController();
  const reach = { name: site, site: siteAt(server, namespaces), leaseFails: () => leader.fails() };
  void followReach({ ...reach, fleet, queue, log }, stopping.signal);

  async function recordFailure(error: unknown): Promise<void> {
    const lastError = { time: new Date().toISOString(), message: messageOf(error) };
    if ((await fleet.site(site))?.lastError?.message !== lastError.message)
      log.error(lastError.message, { site });
    await fleet.putSite({ name: site, failing: true, lastError });
  }

  async function watch(): Promise<void> {
    if (options.isOneOfSeveral) await tryListing(server, namespaces, stopping.signal);
    await assertMayHoldLeases(server, namespaces);
    if (stopping.signal.aborted) return;
    forwarder = startForwarder({ server, site, queue, log, metrics, namespaces, resyncMs });
    await forwarder.synced;
    if (stopping.signal.aborted) return;
    await fleet.putSite({ ...(await fleet.site(site)), name: site, failing: false });
    log.info(`Watching ${namespaces?.join(", ") ?? "every namespace"} in context "${server.context}"`);
  }

  async function untilWatched(): Promise<void> {
    const { signal } = stopping;
    await fleet.putSite({ name: site, failing: false });
    while (!signal.aborted) {
      try {
        return await watch();
      } catch (error) {
        if (!options.isOneOfSeveral) throw error;
        if (!signal.aborted) await recordFailure(error);
        await sleep(retryMs, undefined, { signal }).catch(() => {});
      }
    }
  }

  return {
    site,
    server,
    queue,
    holder: leader,
    synced: untilWatched(),
    healthy: () => (forwarder?.healthy() ?? false) && leader.working(),
    standsBy: () => leader.standsBy(),
    answersFor: (name) => leader.answersFor(name),
    async stop() {
      stopping.abort();
      await forwarder?.stop();
      await queue.stop();
      connections.close();
      await options.beforeRelease?.();
      await leader.release();
    },
  };
}
