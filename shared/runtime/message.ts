import * as z from "zod";
import { jsonIn } from "../base/json.ts";
import { Refused } from "../fleet/sites/site.ts";
import { type ClusterEvent, eventIn, eventSchema, type FunctionName, routes } from "../model/event.ts";
import type { Trigger } from "../model/journal.ts";
import type { ForwarderReport } from "../reconcile/pass.ts";

/** The part of an SQS record that a function reads. */
export interface QueueRecord {
  messageId: string;
  body: string;
  attributes: {
    SentTimestamp?: string;
    ApproximateFirstReceiveTimestamp?: string;
    ApproximateReceiveCount?: string;
    SenderId?: string;
  };
}

export interface Message {
  event: ClusterEvent;
  /** By the queue's clock: a site's own may be far off. */
  sentAt: number;
  /** Its first receiver failed or died, and may have left work pending. */
  redelivered: boolean;
}

// An event of unknown age counts as new, so no earlier pass covers it.
const sentAtSchema = z.coerce.number().catch(Number.MAX_SAFE_INTEGER);
const receivedAtSchema = z.coerce.number().catch(0);

export function readMessage(name: FunctionName, { body, attributes }: QueueRecord): Message {
  const json = jsonIn(body.trim());
  if (json === undefined) throw new Refused("The body is not JSON.");
  const { data: event, error } = eventSchema.safeParse(json);
  if (!event) {
    const faults = error.issues.map(({ path, message }) => `${path.join(".") || "event"}: ${message}`);
    throw new Refused(`Not a Reknit event. ${faults.join("; ")}`);
  }
  if (event.type !== routes[name].type)
    throw new Refused(`This queue takes ${routes[name].type}, not ${event.type}.`);
  return {
    event,
    sentAt: sentAtSchema.parse(attributes.SentTimestamp),
    redelivered: attributes.ApproximateReceiveCount !== "1",
  };
}

/** Estimates the queue's clock by counting on from when the batch was delivered. The estimate is never ahead. */
export function queueClock(records: QueueRecord[]): () => number {
  const stamps = records.map(({ attributes }) =>
    receivedAtSchema.parse(attributes.ApproximateFirstReceiveTimestamp),
  );
  const offset = Math.max(...stamps) - performance.now();
  return () => offset + performance.now();
}

export function triggerOf({ event: { id, type, time, data } }: Message): Trigger {
  return { id, type, time, reason: data?.reason, object: data?.object, keptAndDeleted: data?.keptAndDeleted };
}

/** What a log line about a record carries, whether or not it holds an event. */
export function idsOf({ messageId, body }: QueueRecord): { messageId: string; eventIds?: string[] } {
  const event = eventIn(body);
  return event ? { messageId, eventIds: [event.id] } : { messageId };
}

export function forwarderReportIn(messages: Message[], queueNow: number): ForwarderReport | undefined {
  const { event, sentAt = 0 } = messages.findLast((each) => each.event.data?.forwarderVersion) ?? {};
  const { forwarderVersion, resyncMs } = event?.data ?? {};
  const queueLagMs = Math.max(Math.round(queueNow - sentAt), 0);
  return forwarderVersion ? { forwarderVersion, resyncMs, queueLagMs } : undefined;
}
