import { DeleteQueueCommand, ReceiveMessageCommand } from "@aws-sdk/client-sqs";
import { expect, onTestFinished, test, vi } from "vitest";
import { listDeadLetters, redriveDeadLetters } from "../../../../shared/adapters/aws/dead-letters.ts";
import { queueUrl } from "../../../../shared/adapters/aws/queue.ts";
import { newEvent } from "../../../../shared/model/event.ts";
import { maxReceives } from "../../../../shared/model/limits.ts";
import { startLocalAws } from "../../../lab/aws/local-aws.ts";

async function withDeadLetters(count: number) {
  const aws = await startLocalAws();
  onTestFinished(() => aws.stop());
  const events = Array.from({ length: count }, (_, index) =>
    newEvent("pod-deleted", { site: "paris", namespace: "shop", name: `db-${index}` }, { reason: "Deleted" }),
  );
  for (const event of events)
    await aws.backend.deadLetter({
      from: "pod-deleted",
      body: JSON.stringify(event),
      reason: "Unknown site.",
    });
  const QueueUrl = queueUrl(aws.queues.urlPrefix, "pod-deleted");
  async function queued(VisibilityTimeout = 60) {
    const receive = new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, VisibilityTimeout });
    return (await aws.queues.client.send(receive)).Messages?.map(({ Body }) => JSON.parse(Body!)) ?? [];
  }
  const left = async () => (await listDeadLetters(aws.queues)).letters;
  return { ...aws, events, QueueUrl, queued, left };
}

test("a listing has every letter with its reason, and hides none from the next", async () => {
  const { left, events } = await withDeadLetters(25);
  await left();

  const letters = await left();
  expect(letters.map(({ event }) => event)).toEqual(expect.arrayContaining(events));
  expect(letters).toHaveLength(25);
  expect(letters[0]).toMatchObject({ function: "pod-deleted", reason: "Unknown site." });
});

test("a listing says when it stopped at its limit", async () => {
  const { queues } = await withDeadLetters(5);

  expect(await listDeadLetters(queues, { limit: 3 })).toMatchObject({
    letters: { length: 3 },
    truncated: true,
  });
});

test("a listing says that there may be more, when a lost reply has hidden letters", async () => {
  const { queues } = await withDeadLetters(2);
  const lost = vi.fn<() => void>().mockImplementationOnce(() => {
    throw Object.assign(new Error("No reply."), { name: "TimeoutError" });
  });
  queues.client.middlewareStack.add((next) => (args) => next(args).finally(lost), { step: "deserialize" });

  expect(await listDeadLetters(queues, { functions: ["pod-deleted"] })).toEqual({
    letters: [],
    truncated: true,
  });
});

test("a message that SQS moved for failing too often says so", async () => {
  const { backend, queued, left } = await withDeadLetters(0);
  await backend.queue.send([newEvent("pod-deleted", { site: "paris", namespace: "shop", name: "db" }, {})]);
  for (let receives = 0; receives <= maxReceives; receives += 1) await queued(0);

  expect(await left()).toMatchObject([{ reason: expect.stringContaining("It failed 5 times") }]);
});

test("only the chosen letters are sent and deleted", async () => {
  const { queues, events, queued, left } = await withDeadLetters(3);

  const { letters } = await redriveDeadLetters(queues, (all) =>
    all.filter(({ event }) => event?.id === events[1]!.id),
  );

  expect(letters).toMatchObject([{ result: "sent" }]);
  expect(await queued()).toEqual([events[1]]);
  expect((await left()).map(({ event }) => event?.subject).toSorted((a, b) => a!.localeCompare(b!))).toEqual([
    "shop/db-0",
    "shop/db-2",
  ]);
});

test("a letter that could not be sent is not deleted", async () => {
  const { queues, QueueUrl, left } = await withDeadLetters(2);
  await queues.client.send(new DeleteQueueCommand({ QueueUrl }));

  const { letters } = await redriveDeadLetters(queues, (all) => all);

  expect(letters).toMatchObject([{ result: "kept" }, { result: "kept" }]);
  expect(await left()).toHaveLength(2);
});

test("a body that is no event is never shown, sent or deleted", async () => {
  const { backend, queues, queued, left } = await withDeadLetters(0);
  await backend.deadLetter({
    from: "pod-deleted",
    body: "password=hunter2",
    reason: "The body is not JSON.",
  });

  const { letters } = await redriveDeadLetters(queues, (all) => all);

  expect(letters).toMatchObject([{ result: "kept" }]);
  expect(JSON.stringify(letters)).not.toContain("hunter2");
  expect([await queued(), await left()]).toMatchObject([[], [{ reason: "The body is not JSON." }]]);
});
