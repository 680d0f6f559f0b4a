import * as z from "zod";
import { idOf, noticeOf } from "./alert.ts";
import type { AlertsDependencies } from "./alerts.ts";
import type { AlertsConfig, Sink } from "./config.ts";
import {
  alertSchema,
  type DueNotice,
  dueNotice,
  type Delivery,
  deliveryTo,
  withEpisode,
  withoutFinished,
} from "./episodes.ts";
import { type Failure, sendNotice, sendTimeoutMs } from "./send.ts";

const backoff = { firstMs: 1000, longestMs: 120_000 };
/** After this many, the alerts are read again, so that a new one does not wait behind a long run of repeats. */
const batchSize = 50;

/** A lease on a sink. With one sender at a time, each notice is sent once and in order. */
export const sinkStateSchema = z.object({
  owner: z.string().optional(),
  /** The end of the owner's lease, or of the backoff. */
  until: z.number(),
  failures: z.number(),
});

export interface Bounds {
  deadline: number;
  signal?: AbortSignal;
}

interface Round extends AlertsDependencies {
  config: AlertsConfig;
  /** No notice starts after this, or once `signal` has aborted. */
  lastStart: number;
  signal?: AbortSignal;
}

/** Sends each sink the notices that are due, and ends by the deadline. Any number of these may run at once. */
export async function deliver(
  dependencies: AlertsDependencies,
  config: AlertsConfig,
  { deadline, signal }: Bounds,
): Promise<void> {
  const round = { ...dependencies, config, signal, lastStart: deadline - sendTimeoutMs - 2000 };
  const served = await Promise.allSettled(config.sinks.map((sink) => deliverToSink(sink, round)));
  const failed = served.find((result) => result.status === "rejected");
  if (failed) throw failed.reason;
}

/** Drops the resolved alerts that no sink still has to be told of. */
export async function forgetDelivered(
  dependencies: AlertsDependencies,
  { sinks }: AlertsConfig,
): Promise<void> {
  const alerts = dependencies.records("alert", alertSchema);
  for (const alert of await alerts.all())
    if (withoutFinished(alert, sinks, dependencies.now()) !== alert)
      await alerts.change(idOf(alert.topic), (last) => withoutFinished(last, sinks, dependencies.now()));
}

async function deliverToSink(sink: Sink, round: Round): Promise<void> {
  const states = round.records("alert-sink", sinkStateSchema);
  const owner = crypto.randomUUID();
  const isFree = (state?: { until: number }): boolean => (state?.until ?? 0) <= round.now();
  if (!isFree(await states.get(sink.name))) return;

  // A sender that finds the lease held just leaves. So the holder looks for more notices after it lets go.
  while ((await dueNotices(sink, round)).length > 0) {
    if (isOver(round)) return round.deliverIn(0);
    const until = round.lastStart + sendTimeoutMs + 5000;
    const held = await states.change(sink.name, (last) =>
      isFree(last) ? { owner, until, failures: last?.failures ?? 0 } : last,
    );
    if (held?.owner !== owner) return;

    let pause: z.infer<typeof sinkStateSchema> | undefined;
    try {
      const { sent, failure } = await sendBatch(sink, round);
      if (failure) pause = backoffAfter(sent > 0 ? 1 : held.failures + 1, failure, round.now());
    } finally {
      await states.change(sink.name, (last) => (last?.owner === owner ? pause : last));
    }
    // The margin is for a receiver whose clock is a little behind.
    if (pause) return round.deliverIn(pause.until - round.now() + 250);
  }
}

async function dueNotices(sink: Sink, round: Round): Promise<DueNotice[]> {
  const alerts = await round.records("alert", alertSchema).all();
  return alerts
    .flatMap((alert) => dueNotice(sink, alert, round.now()) ?? [])
    .toSorted((a, b) => a.order - b.order);
}

async function sendBatch(sink: Sink, round: Round): Promise<{ sent: number; failure?: Failure }> {
  let sent = 0;
  for (const next of (await dueNotices(sink, round)).slice(0, batchSize)) {
    if (isOver(round)) break;
    const failure = await sendAndRecord(sink, next, round);
    if (failure && !failure.refused) return { sent, failure };
    sent += 1;
  }
  return { sent };
}

async function sendAndRecord(
  sink: Sink,
  { topic, episode, status }: DueNotice,
  round: Round,
): Promise<Failure | undefined> {
  const { dashboardUrl, sinks } = round.config;
  const fault = status === "firing" ? { ...episode, resolvedAt: undefined } : episode;
  const failure = await sendNotice(sink, noticeOf(topic, fault, dashboardUrl), round.now());
  if (failure) {
    const fields = { sink: sink.name, alert: idOf(topic), status };
    round.log.warn(`Could not alert ${sink.name}, and will try again: ${failure.cause}`, fields);
    if (!failure.refused) return failure;
  }
  const at = round.now();
  const told: Delivery = failure ? { ...deliveryTo(episode, sink), at, refused: true } : { status, at };
  await round.records("alert", alertSchema).change(idOf(topic), (last) => {
    const noted =
      last && withEpisode(last, episode, (one) => ({ ...one, told: { ...one.told, [sink.name]: told } }));
    return withoutFinished(noted, sinks, at);
  });
  return failure;
}

function backoffAfter(
  failures: number,
  { retryAfterMs = 0 }: Failure,
  now: number,
): { until: number; failures: number } {
  const waitMs = Math.max(backoff.firstMs * 2 ** (failures - 1), retryAfterMs);
  return { failures, until: now + Math.min(waitMs, backoff.longestMs) };
}

function isOver(round: Round): boolean {
  return round.now() > round.lastStart || Boolean(round.signal?.aborted);
}
