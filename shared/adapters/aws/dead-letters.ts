import {
  ChangeMessageVisibilityBatchCommand,
  DeleteMessageBatchCommand,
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

/** By letter, its receipt handle. */
type Held = Map<DeadLetter, string | undefined>;

export function listDeadLetters(
  queues: SqsQueues,
  query: DeadLetterQuery = {},
): Promise<DeadLetters<DeadLetter>> {
  return holding(queues, query, async (letters) => letters);
}

/** Sends the letters that `choose` picks to their functions. Each is deleted only after SQS has accepted it. */
export function redriveDeadLetters(
  queues: SqsQueues,
  choose: (letters: DeadLetter[]) => DeadLetter[],
  query: DeadLetterQuery = {},
): Promise<DeadLetters<Redriven>> {
  return holding(queues, query, async (letters, held) => {
    const sent = await pMap(inBatches(choose(letters)), (batch) => redrive(queues, batch, held), {
      concurrency: 4,
    });
    return sent.flat().toSorted(oldestFirst);
  });
}

/** Deletes the letters that `choose` picks. While one that no function takes stays, the alarm cannot fire for the next. */
export function discardDeadLetters(
  queues: SqsQueues,
  choose: (letters: DeadLetter[]) => DeadLetter[],
  query: DeadLetterQuery = {},
): Promise<DeadLetters<Redriven>> {
  return holding(queues, query, async (letters, held) => {
    const chosen = choose(letters);
    const gone = await pMap(inBatches(chosen), (batch) => remove(queues, batch, held), { concurrency: 4 });
    for (const letter of gone.flat()) held.delete(letter);
    return chosen.map((letter): Redriven =>
      held.has(letter)
        ? { ...letter, result: "kept", detail: "SQS did not delete it." }
        : { ...letter, result: "discarded" },
    );
  });
}

/** All is read before anything is sent, so a letter that fails again at once is not met twice. */
async function holding<Letter>(
  queues: SqsQueues,
  { functions = functionNames, limit = 1000 }: DeadLetterQuery,
  work: (letters: DeadLetter[], held: Held) => Promise<Letter[]>,
): Promise<DeadLetters<Letter>> {
  const held: Held = new Map();
  try {
    const reading = functions.map((name) => receive(queues, name, limit, held));
    await Promise.allSettled(reading);
    const truncated = (await Promise.all(reading)).includes(true);
    return { letters: await work([...held.keys()].toSorted(oldestFirst), held), truncated };
  } finally {
    await pMap(inBatches([...held.keys()]), (batch) => release(queues, batch, held), { concurrency: 4 });
  }
}

/** Says whether there may be more. */
async function receive(
  { client, urlPrefix }: SqsQueues,
  name: FunctionName,
  limit: number,
  held: Held,
): Promise<boolean> {
  let wasRepeated = false;
  const letters = new Map<string | undefined, DeadLetter>();
  for (let before = -1; letters.size > before && letters.size < limit;) {
    before = letters.size;
    const {
      Messages = [],
      $metadata: { attempts = 1 },
    } = await client.send(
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
    wasRepeated ||= attempts > 1;
    for (const message of Messages) {
      const letter = letters.get(message.MessageId) ?? letterOf(name, message);
      letters.set(message.MessageId, letter);
      held.set(letter, message.ReceiptHandle);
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

async function redrive(
  queues: SqsQueues,
  { name, items: letters }: Batch<DeadLetter>,
  held: Held,
): Promise<Redriven[]> {
  const events = letters.flatMap(({ event }) => event ?? []);
  let refusal = "SQS did not accept it.";
  const refused = await sqsQueue(queues)
    .send(events)
    .catch((error: unknown) => {
      refusal = messageOf(error);
      return events;
    });
  const sent = letters.filter(({ event }) => event && !refused.includes(event));
  for (const letter of await remove(queues, { name, items: sent }, held)) held.delete(letter);

  return letters.map((letter): Redriven => {
    if (!letter.event)
      return {
        ...letter,
        result: "kept",
        detail: "It is no Reknit event, so no function would take it. Delete it with --discard.",
      };
    if (!sent.includes(letter)) return { ...letter, result: "kept", detail: refusal };
    const detail = held.has(letter)
      ? "Its dead letter could not be deleted. Sending it twice is harmless."
      : undefined;
    return { ...letter, result: "sent", detail };
  });
}

/** Gives those that are gone. */
async function remove(
  { client, urlPrefix }: SqsQueues,
  { name, items: letters }: Batch<DeadLetter>,
  held: Held,
): Promise<DeadLetter[]> {
  if (letters.length === 0) return [];
  const Entries = letters.map((letter, index) => ({ Id: String(index), ReceiptHandle: held.get(letter) }));
  const answer = await client
    .send(new DeleteMessageBatchCommand({ QueueUrl: deadLetterUrl(urlPrefix, name), Entries }))
    .catch(() => undefined);
  return (answer?.Successful ?? []).flatMap(({ Id }) => letters[Number(Id)] ?? []);
}

/** If this fails, they only come back later. */
async function release(
  { client, urlPrefix }: SqsQueues,
  { name, items: letters }: Batch<DeadLetter>,
  held: Held,
): Promise<void> {
  const Entries = letters.map((letter, index) => ({
    Id: String(index),
    ReceiptHandle: held.get(letter),
    VisibilityTimeout: 0,
  }));
  await client
    .send(new ChangeMessageVisibilityBatchCommand({ QueueUrl: deadLetterUrl(urlPrefix, name), Entries }))
    .catch(() => undefined);
}

function inBatches(letters: DeadLetter[]): Batch<DeadLetter>[] {
  return batchesOf(letters, (letter) => letter.function);
}

function oldestFirst(a: DeadLetter, b: DeadLetter): number {
  return (a.sentAt ?? "").localeCompare(b.sentAt ?? "");
}
