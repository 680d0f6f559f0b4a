import { SendMessageCommand } from "@aws-sdk/client-sqs";
import type { Log } from "../../base/log.ts";
import type { AlertsDependencies } from "../../fleet/alerts/alerts.ts";
import type { SqsQueues } from "./queue.ts";
import { dynamoRecords } from "./records.ts";
import type { Table } from "./table.ts";

/** A message on this queue makes the sweep function deliver alerts now, and not at the next minute. */
export const alertsQueue = "alerts";
/** The body of a message that asks for a whole sweep. */
export const sweepRequest = '{"sweep":true}';

export function awsAlertsDependencies(stack: {
  table: Table;
  queues: SqsQueues;
  log: Log;
}): AlertsDependencies & { sweepIn(delayMs: number): Promise<void> } {
  const { table, queues, log } = stack;
  async function send(MessageBody: string, delayMs: number): Promise<void> {
    const QueueUrl = queues.urlPrefix + alertsQueue;
    const DelaySeconds = Math.max(Math.ceil(delayMs / 1000), 0);
    await queues.client.send(new SendMessageCommand({ QueueUrl, MessageBody, DelaySeconds }));
  }
  return {
    records: dynamoRecords(table),
    log,
    now: () => Date.now(),
    deliverIn: (delayMs) => send("{}", delayMs),
    sweepIn: (delayMs) => send(sweepRequest, delayMs),
  };
}
