import {
  ChangeMessageVisibilityBatchCommand,
  DeleteMessageBatchCommand,
  type DeleteMessageBatchRequest,
  type Message,
  ReceiveMessageCommand,
} from "@aws-sdk/client-sqs";
import pMap from "p-map";
import { messageOf } from "../../base/errors.ts";
import { type ClusterEvent, eventIn, type FunctionName, functionNames } from "../../model/event.ts";
import { maxReceives } from "../../model/limits.ts";
import { type Batch, batchesOf, batchSize, deadLetterUrl, sqsQueue, type SqsQueues } from "./queue.ts";

/** SQS cannot be read without hiding what was read. If the reader dies, the letters come back after this. */
const hiddenSeconds = 120;

/** It never holds the body, which could be anything. */
export interface DeadLetter {
  id: string;
  function: FunctionName;
  sentAt?: string;
  reason: string;
  /** Left out if the body is no Reknit event. */
  event?: ClusterEvent;
}

export interface Redriven extends DeadLetter {
  /** `sent`: it is back in its function's queue. `discarded`: it is deleted. `kept`: it is still a dead letter. */
  result: "sent" | "discarded" | "kept";
  detail?: string;
}

export interface DeadLetterQuery {
  functions?: readonly FunctionName[];
  /** At most this many are read from each queue. */
  limit?: number;
}

export interface DeadLetters<Letter> {
  /** Oldest first. */
  letters: Letter[];
  /** There may be more: a queue reached the limit, or a reply was lost after SQS had hidden its letters. */
  truncated: boolean;
}

/** The letters that were read, and are hidden in their queues until they are deleted or released. */
interface Reading extends SqsQueues {
  /** By letter, its receipt handle. */
  hidden: Map<DeadLetter, string | undefined>;
}

export function listDeadLetters(
  queues: SqsQueues,
  query: DeadLetterQuery = {},
): Promise<DeadLetters<DeadLetter>> {
  return withLetters(queues, query, async (letters) => letters);
}

/** Sends the letters that `choose` picks to their functions. Each is deleted only after SQS has accepted it. */
export function redriveDeadLetters(
  queues: SqsQueues,
  choose: (letters: DeadLetter[]) => DeadLetter[],
  query: DeadLetterQuery = {},
): Promise<DeadLetters<Redriven>> {
  return withLetters(queues, query, async (letters, reading) => {
    const results = await inBatches(choose(letters), (batch) => redrive(reading, batch));
    return results.flat().toSorted(oldestFirst);
  });
}

/** Deletes the letters that `choose` picks. One that stayed for ever would keep the alarm from firing for the next. */
export function discardDeadLetters(
  queues: SqsQueues,
  choose: (letters: DeadLetter[]) => DeadLetter[],
  query: DeadLetterQuery = {},
): Promise<DeadLetters<Redriven>> {
  return withLetters(queues, query, async (letters, reading) => {
    const chosen = choose(letters);
    await inBatches(chosen, (batch) => remove(reading, batch));
    return chosen.map((letter): Redriven =>
      reading.hidden.has(letter)
        ? { ...letter, result: "kept", detail: "SQS did not delete it." }
        : { ...letter, result: "discarded" },
    );
  });
}

/** Reads all of the letters before `work` sends any, so that one which fails again at once is not read twice. */
async function withLetters<Letter>(
  queues: SqsQueues,
  { functions = functionNames, limit = 1000 }: DeadLetterQuery,
  work: (letters: DeadLetter[], reading: Reading) => Promise<Letter[]>,
): Promise<DeadLetters<Letter>> {
  const reading: Reading = { ...queues, hidden: new Map() };
  try {
    const reads = functions.map((name) => receive(reading, name, limit));
    // Every read must end first, or its letters would not be released.
    await Promise.allSettled(reads);
    const truncated = (await Promise.all(reads)).includes(true);
    return { letters: await work([...reading.hidden.keys()].toSorted(oldestFirst), reading), truncated };
  } finally {
    await inBatches([...reading.hidden.keys()], (batch) => release(reading, batch));
  }
}

/** Says whether there may be more. */
async function receive(
  { client, urlPrefix, hidden }: Reading,
  name: FunctionName,
  limit: number,
): Promise<boolean> {
  let wasRepeated = false;
  const letters = new Map<string | undefined, DeadLetter>();
  for (let before = -1; letters.size > before && letters.size < limit;) {
    before = letters.size;
    const { Messages = [], $metadata } = await client.send(
      new ReceiveMessageCommand({
        QueueUrl: deadLetterUrl(urlPrefix, name),
        MaxNumberOfMessages: Math.min(batchSize, limit - letters.size),
        VisibilityTimeout: hiddenSeconds,
        // Without a wait, SQS asks only some of its servers, and an empty answer proves nothing.
        WaitTimeSeconds: 1,
        MessageAttributeNames: ["reason"],
        MessageSystemAttributeNames: ["SentTimestamp"],
      }),
    );
    wasRepeated ||= ($metadata.attempts ?? 1) > 1;
    for (const message of Messages) {
      const letter = letters.get(message.MessageId) ?? letterOf(name, message);
      letters.set(message.MessageId, letter);
      hidden.set(letter, message.ReceiptHandle);
    }
  }
  return wasRepeated || letters.size >= limit;
}

function letterOf(
  name: FunctionName,
  { MessageId = "", Body = "", Attributes, MessageAttributes }: Message,
): DeadLetter {
  return {
    id: MessageId,
    function: name,
    sentAt: Attributes?.SentTimestamp && new Date(Number(Attributes.SentTimestamp)).toISOString(),
    // SQS moves a message that keeps failing, and gives no reason.
    reason:
      MessageAttributes?.["reason"]?.StringValue ??
      `It failed ${maxReceives} times. The function's log has the errors.`,
    event: eventIn(Body),
  };
}

async function redrive(reading: Reading, { name, items: letters }: Batch<DeadLetter>): Promise<Redriven[]> {
  const events = letters.flatMap(({ event }) => event ?? []);
  let refusal = "SQS did not accept it.";
  const refused = await sqsQueue(reading)
    .send(events)
    .catch((error: unknown) => {
      refusal = messageOf(error);
      return events;
    });
  const sent = letters.filter(({ event }) => event && !refused.includes(event));
  await remove(reading, { name, items: sent });

  return letters.map((letter): Redriven => {
    if (!letter.event)
      return {
        ...letter,
        result: "kept",
        detail: "It is no Reknit event, so no function would take it. Delete it with --discard.",
      };
    if (!sent.includes(letter)) return { ...letter, result: "kept", detail: refusal };
    const detail = reading.hidden.has(letter)
      ? "Its dead letter could not be deleted. Sending it twice is harmless."
      : undefined;
    return { ...letter, result: "sent", detail };
  });
}

/** A letter that SQS does not delete stays in `hidden`. */
async function remove(reading: Reading, batch: Batch<DeadLetter>): Promise<void> {
  if (batch.items.length === 0) return;
  const answer = await reading.client
    .send(new DeleteMessageBatchCommand(requestFor(reading, batch)))
    .catch(() => undefined);
  const deleted = (answer?.Successful ?? []).flatMap(({ Id }) => batch.items[Number(Id)] ?? []);
  for (const letter of deleted) reading.hidden.delete(letter);
}

/** Shows the letters again. If this fails, they only come back later. */
async function release(reading: Reading, batch: Batch<DeadLetter>): Promise<void> {
  const { QueueUrl, Entries = [] } = requestFor(reading, batch);
  const shown = Entries.map((entry) => ({ ...entry, VisibilityTimeout: 0 }));
  await reading.client
    .send(new ChangeMessageVisibilityBatchCommand({ QueueUrl, Entries: shown }))
    .catch(() => undefined);
}

function requestFor(
  { urlPrefix, hidden }: Reading,
  { name, items }: Batch<DeadLetter>,
): DeleteMessageBatchRequest {
  const Entries = items.map((letter, index) => ({ Id: String(index), ReceiptHandle: hidden.get(letter) }));
  return { QueueUrl: deadLetterUrl(urlPrefix, name), Entries };
}

function inBatches<Result>(
  letters: DeadLetter[],
  work: (batch: Batch<DeadLetter>) => Promise<Result>,
): Promise<Result[]> {
  const batches = batchesOf(letters, (letter) => letter.function);
  return pMap(batches, work, { concurrency: 4 });
}

function oldestFirst(a: DeadLetter, b: DeadLetter): number {
  return (a.sentAt ?? "").localeCompare(b.sentAt ?? "");
}
