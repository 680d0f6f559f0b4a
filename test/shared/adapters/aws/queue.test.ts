import { DeleteQueueCommand, type SendMessageBatchRequest } from "@aws-sdk/client-sqs";
import { expect, test } from "vitest";
import { queueUrl } from "../../../../shared/adapters/aws/queue.ts";
import { type ClusterEvent, newEvent } from "../../../../shared/model/event.ts";
import { stackWith } from "../../../lab/aws/roles.ts";
import { openAws } from "../../runtime/backends.ts";

const key = { site: "test", namespace: "shop", name: "cache" };

test("gives back only the events whose queue is down, and rejects if no call worked", async () => {
  const { queue, aws } = await openAws();
  const { client, urlPrefix } = aws.queues;
  await client.send(new DeleteQueueCommand({ QueueUrl: queueUrl(urlPrefix, "pod-deleted") }));
  const lost = newEvent("pod-deleted", key, {});

  expect(await queue.send([newEvent("cluster-changed", key, {}), lost])).toEqual([lost]);
  await expect(queue.send([lost])).rejects.toThrow(/does not exist/);
});

test("sends each site's resyncs as one message, and gives them all back if it is refused", async () => {
  const { queue, aws } = await openAws();
  const bodies: ClusterEvent[] = [];
  aws.queues.client.middlewareStack.add(() => async ({ input }) => {
    for (const { MessageBody } of (input as SendMessageBatchRequest).Entries!)
      bodies.push(JSON.parse(MessageBody!));
    return { output: { Successful: [{ Id: "0" }, { Id: "2" }], $metadata: {} }, response: {} };
  });
  const event = (site: string, name: string, reason = "Resync") =>
    newEvent("cluster-changed", { ...key, site, name }, { reason });
  const inParis = [event("paris", "a"), event("paris", "b")];

  expect(await queue.send([...inParis, event("oslo", "c"), event("paris", "d", "Started")])).toEqual(inParis);

  expect(bodies.map(({ subject, data }) => [subject, ...(data?.others ?? [])].toSorted())).toEqual([
    ["shop/d"],
    ["shop/a", "shop/b"],
    ["shop/c"],
  ]);
});

test("shortens a delay, so that a recheck that is not yet due sets off no alarm on the queue's age", async () => {
  const { queue, aws } = await openAws();
  const inputs: unknown[] = [];
  aws.queues.client.middlewareStack.add((next) => (args) => (inputs.push(args.input), next(args)));
  const alarmAt = Number(stackWith().Resources["ClusterChangedQueueAgeAlarm"]?.Properties["Threshold"]);

  expect(await queue.send([newEvent("cluster-changed", key, {})], { delayMs: 3_600_000 })).toEqual([]);

  expect((inputs[0] as SendMessageBatchRequest).Entries?.[0]?.DelaySeconds).toBeLessThan(alarmAt);
});
