import { SendMessageCommand } from "@aws-sdk/client-sqs";
import type { ReadableJournal } from "../../model/journal.ts";
import type { Backend } from "../../runtime/runtime.ts";
import { dynamoJournal } from "./journal.ts";
import { dynamoLock } from "./lock.ts";
import { deadLetterUrl, sqsQueue, type SqsQueues } from "./queue.ts";
import type { Table } from "./table.ts";

export interface AwsBackend extends Backend {
  journal: ReadableJournal;
}

export function awsBackend(queues: SqsQueues, table: Table, journalDays?: number): AwsBackend {
  return {
    queue: sqsQueue(queues),
    async deadLetter({ from, body, reason }) {
      await queues.client.send(
        new SendMessageCommand({
          QueueUrl: deadLetterUrl(queues.urlPrefix, from),
          MessageBody: body,
          MessageAttributes: { reason: { DataType: "String", StringValue: reason } },
        }),
      );
    },
    lock: dynamoLock(table),
    journal: dynamoJournal(table, journalDays),
    // Only SQS's own timestamps are compared, but they come from many hosts.
    clockSkewMs: 250,
  };
}
