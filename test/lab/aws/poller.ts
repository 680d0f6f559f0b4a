import { setTimeout as sleep } from "node:timers/promises";
import { DeleteMessageBatchCommand, type Message, ReceiveMessageCommand } from "@aws-sdk/client-sqs";
import { queueUrl, type SqsQueues } from "../../../shared/adapters/aws/queue.ts";
import { messageOf } from "../../../shared/base/errors.ts";
import type { Log } from "../../../shared/base/log.ts";
import { type FunctionName, functionNames } from "../../../shared/model/event.ts";
import { timeoutMs } from "../../../shared/model/limits.ts";
import type { Handlers } from "../../../shared/runtime/handler.ts";
import { asFunction } from "./roles.ts";

/** Invocations at once, for each function. */
const concurrency = 20;

export interface Poller {
  /** Stops receiving, and waits for the running functions. */
  stop(): Promise<void>;
}

/** Does what Lambda's event source mapping does: receives batches, invokes, and deletes what did not fail. */
export function startPoller({ client, urlPrefix }: SqsQueues, handlers: Handlers, log: Log): Poller {
  // A receive is left to end by itself: aborted, it would hide the messages that it had been given.
  let stopping = false;

  async function receive(name: FunctionName): Promise<Message[]> {
    const command = new ReceiveMessageCommand({
      QueueUrl: queueUrl(urlPrefix, name),
      MaxNumberOfMessages: 10,
      WaitTimeSeconds: 1,
      MessageSystemAttributeNames: ["All"],
    });
    try {
      return (await client.send(command)).Messages ?? [];
    } catch (error) {
      log.warn(`Could not receive: ${messageOf(error)}`, { function: name });
      return sleep(200, []);
    }
  }

  async function invoke(name: FunctionName, messages: Message[]): Promise<void> {
    const end = Date.now() + timeoutMs;
    const Records = messages.map(({ MessageId = "", Body = "", Attributes = {} }) => ({
      messageId: MessageId,
      body: Body,
      attributes: Attributes,
    }));
    const answer = await asFunction(name, () =>
      handlers[name]({ Records }, { getRemainingTimeInMillis: () => end - Date.now() }),
    );
    const failed = new Set(answer.batchItemFailures.map(({ itemIdentifier }) => itemIdentifier));
    const Entries = messages
      .filter(({ MessageId = "" }) => !failed.has(MessageId))
      .map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
    if (Entries.length > 0)
      await client.send(new DeleteMessageBatchCommand({ QueueUrl: queueUrl(urlPrefix, name), Entries }));
  }

  async function poll(name: FunctionName): Promise<void> {
    const running = new Set<Promise<unknown>>();
    while (!stopping) {
      const messages = await receive(name);
      if (messages.length === 0) continue;
      const invocation: Promise<unknown> = invoke(name, messages)
        .catch((error) => log.warn(`An invocation failed: ${messageOf(error)}`, { function: name }))
        .finally(() => running.delete(invocation));
      running.add(invocation);
      if (running.size >= concurrency) await Promise.race(running);
    }
    await Promise.all(running);
  }

  const polling = Promise.all(functionNames.map(poll));
  return {
    async stop() {
      stopping = true;
      await polling;
    },
  };
}
