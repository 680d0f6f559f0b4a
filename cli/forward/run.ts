import { collectDefaultMetrics, Registry } from "prom-client";
import { sqsClient, sqsQueue } from "../../shared/adapters/aws/queue.ts";
import { startForwarder } from "../../shared/forwarder/forwarder.ts";
import { serveHealth } from "../../shared/forwarder/health.ts";
import { openSite } from "../api-server.ts";
import { regionIn } from "../flags/stack.ts";
import type { WatchFlags } from "../flags/watch.ts";
import { createLog } from "../logs.ts";
import { stopRequested } from "../signals.ts";

export interface ForwardFlags extends WatchFlags {
  site: string;
  queueUrlPrefix: string;
}

export async function forward(flags: ForwardFlags): Promise<void> {
  const { site, namespace: namespaces, queueUrlPrefix: urlPrefix, resync: resyncMs, metricsListen } = flags;
  const server = await openSite(flags);
  const log = createLog(flags.output);
  const metrics = new Registry();
  collectDefaultMetrics({ register: metrics });
  const client = sqsClient({ region: regionIn(urlPrefix) });
  const queue = sqsQueue({ client, urlPrefix });

  const stopping = stopRequested();
  const forwarder = startForwarder({ server, site, namespaces, queue, log, resyncMs, metrics });
  let health: Awaited<ReturnType<typeof serveHealth>> | undefined;
  try {
    health =
      metricsListen && (await serveHealth({ ...metricsListen, metrics, healthy: () => forwarder.healthy() }));
    log.info("Forwarding", { site, namespaces, metricsPort: health?.port });
    await Promise.race([stopping, forwarder.synced.then(() => stopping)]);
    log.info("Stopping, after sending what is waiting");
  } finally {
    await forwarder.stop();
    await health?.close();
    client.destroy();
  }
}
