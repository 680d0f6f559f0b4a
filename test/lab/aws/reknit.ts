import { listen } from "../../../cli/run/listen.ts";
import type { ApiDependencies } from "../../../functions/api/dependencies.ts";
import { dynamoTokens } from "../../../shared/adapters/aws/access-tokens.ts";
import { dynamoFleet } from "../../../shared/adapters/aws/fleet.ts";
import { dynamoRecords } from "../../../shared/adapters/aws/records.ts";
import { memoryTokens } from "../../../shared/adapters/local/access-tokens.ts";
import { localBackend } from "../../../shared/adapters/local/backend.ts";
import { connectionPool } from "../../../shared/adapters/local/connections/pool.ts";
import { memoryFleet } from "../../../shared/adapters/local/fleet.ts";
import { recentJournal } from "../../../shared/adapters/local/recent-journal.ts";
import { type Log, silent } from "../../../shared/base/log.ts";
import { memoryRecords } from "../../../shared/fleet/records.ts";
import { onlySite } from "../../../shared/fleet/sites/site.ts";
import { fleetRecorder } from "../../../shared/fleet/state/recorder.ts";
import { startForwarder } from "../../../shared/forwarder/forwarder.ts";
import { kubernetesClient } from "../../../shared/kubernetes/client.ts";
import { type KubeconfigChoice, serverFromKubeconfig } from "../../../shared/kubernetes/kubeconfig.ts";
import type { ApiServer } from "../../../shared/kubernetes/transport.ts";
import { defaultKeptConnections } from "../../../shared/model/limits.ts";
import { allHandlers, type Handlers } from "../../../shared/runtime/handler.ts";
import type { Backend, Runtime } from "../../../shared/runtime/runtime.ts";
import { startPoller } from "./poller.ts";
import { type OnStep, watchedHandlers, watchedBackend } from "./steps.ts";

export interface LabReknitOptions extends Pick<Runtime, "afterPass" | "engines"> {
  backend: "embedded" | "aws";
  /** The name that the dashboard shows. */
  site?: string;
  resyncMs?: number;
  log?: Log;
  onStep?: OnStep;
  /** A kubeconfig file for each part, in place of the target's. */
  accounts?: { forwarder: string; reconciler: string };
  /** Serves the dashboard and the API on loopback, and writes an admin's token to this file. */
  dashboard?: { tokenFile: string };
}

export interface LabReknit {
  dashboardUrl: string | undefined;
  tokens: ApiDependencies["tokens"];
  stop(): Promise<void>;
}

interface OpenBackend extends Pick<ApiDependencies, "fleet" | "tokens" | "records"> {
  backend: Backend & Pick<ApiDependencies, "journal">;
  /** Starts the functions, and gives what stops them and the backend. */
  serve(handlers: Handlers): () => Promise<void>;
}

/** The whole of Reknit on one namespace, in either backend. Resolves once the forwarder has listed it. */
export async function startLabReknit(
  target: KubeconfigChoice & { namespace: string },
  options: LabReknitOptions,
): Promise<LabReknit> {
  const { site = "lab", resyncMs, log = silent, onStep = () => {}, engines, dashboard } = options;
  const serverAs = (kubeconfig?: string): ApiServer =>
    serverFromKubeconfig(kubeconfig ? { kubeconfig } : target);
  const server = serverAs(options.accounts?.forwarder);
  const reconciler = serverAs(options.accounts?.reconciler);
  const sites = onlySite(site, reconciler);
  const opened = options.backend === "aws" ? await openAws(log) : openEmbedded(log);
  const backend = watchedBackend(opened.backend, onStep);
  const record = dashboard && fleetRecorder(opened.fleet);
  const afterPass: Runtime["afterPass"] = async (pass) => {
    await options.afterPass?.(pass);
    await record?.(pass);
  };
  const listening =
    dashboard &&
    (await listen(
      { host: "127.0.0.1", port: 0, ...dashboard, tokens: opened.tokens, records: opened.records },
      { ...opened.backend, fleet: opened.fleet, openSite: (name) => sites.admit(name, undefined), log },
    ));
  const clientFor = () => kubernetesClient(reconciler);
  const most = options.backend === "embedded" ? defaultKeptConnections : 0;
  const connections = connectionPool({ most, clientFor, queue: backend.queue, log });
  const handlers = allHandlers({ ...backend, sites, log, afterPass, engines, connections });
  const stopFunctions = opened.serve(watchedHandlers(handlers, onStep));
  const namespaces = [target.namespace];
  const forwarder = startForwarder({
    server,
    site,
    namespaces,
    queue: backend.queue,
    log,
    resyncMs,
    engines,
  });

  let stopped: Promise<void> | undefined;
  const stop = (): Promise<void> =>
    (stopped ??= Promise.all([forwarder.stop(), listening?.close()])
      .then(stopFunctions)
      .finally(() => connections.close()));
  await forwarder.synced.catch(async (error: unknown) => {
    await stop();
    throw error;
  });
  return { stop, tokens: opened.tokens, dashboardUrl: listening?.url };
}

function openEmbedded(log: Log): OpenBackend {
  const backend = localBackend(log);
  return {
    backend: { ...backend, journal: recentJournal(backend.journal) },
    fleet: memoryFleet(),
    tokens: memoryTokens(),
    records: memoryRecords(),
    serve(handlers) {
      backend.queue.deliverTo(handlers);
      return () => backend.queue.stop();
    },
  };
}

async function openAws(log: Log): Promise<OpenBackend> {
  const { startLocalAws } = await import("./local-aws.ts");
  const aws = await startLocalAws();
  return {
    backend: aws.backend,
    fleet: dynamoFleet(aws.table),
    tokens: dynamoTokens(aws.table),
    records: dynamoRecords(aws.table),
    serve(handlers) {
      const poller = startPoller(aws.queues, handlers, log);
      return () => poller.stop().then(() => aws.stop());
    },
  };
}
