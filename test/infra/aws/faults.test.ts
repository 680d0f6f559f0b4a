import {
  ChangeMessageVisibilityCommand,
  DeleteMessageCommand,
  GetQueueAttributesCommand,
  type Message,
  ReceiveMessageCommand,
} from "@aws-sdk/client-sqs";
import { Registry } from "prom-client";
import { describe, expect, test, type TestContext, vi } from "vitest";
import { awsBackend } from "../../../shared/adapters/aws/backend.ts";
import { listDeadLetters } from "../../../shared/adapters/aws/dead-letters.ts";
import { sqsClient } from "../../../shared/adapters/aws/queue.ts";
import { dynamoRecords } from "../../../shared/adapters/aws/records.ts";
import { dynamoClient } from "../../../shared/adapters/aws/table.ts";
import { silent } from "../../../shared/base/log.ts";
import { registerMetrics } from "../../../shared/forwarder/metrics.ts";
import { Outbox } from "../../../shared/forwarder/outbox.ts";
import { type FunctionName, newEvent } from "../../../shared/model/event.ts";
import { timeoutMs, visibilityMs } from "../../../shared/model/limits.ts";
import { allHandlers } from "../../../shared/runtime/handler.ts";
import type { Runtime } from "../../../shared/runtime/runtime.ts";
import { type AwsCall, type Fault, startGateway } from "../../lab/aws/gateway.ts";
import { type LocalAws, startLocalAws } from "../../lab/aws/local-aws.ts";
import { broken, healthy, repair } from "../../shared/reconcile/scripted.ts";
import { longWait } from "../../shared/runtime/backends.ts";
import { rigOn } from "../../shared/runtime/rig.ts";

// Most of the time goes in the SDK's backoff and the queue's delays.
vi.setConfig({ maxConcurrency: 12, testTimeout: 300_000 });

/** From the first call that `from` picks, its service has the fault, until `end`. */
async function outage({ onTestFinished }: TestContext, fault: Fault, from: (call: AwsCall) => boolean) {
  const aws = await startLocalAws();
  const state = { service: "", hits: 0, over: false };
  const gateway = await startGateway(aws.env, (call) => {
    if (state.service === "" && from(call)) state.service = call.service;
    if (state.over || call.service !== state.service) return undefined;
    state.hits += 1;
    return fault;
  });
  onTestFinished(() => gateway.stop().then(() => aws.stop()));
  const connection = { endpoint: gateway.url };
  const table = { ...aws.table, client: dynamoClient(connection) };
  const backend = {
    ...awsBackend({ ...aws.queues, client: sqsClient(connection) }, table),
    records: dynamoRecords(table),
  };
  return { aws, backend, hits: () => state.hits, end: () => void (state.over = state.hits > 0) };
}

async function receive({ queues }: LocalAws, name: FunctionName) {
  const { Messages = [] } = await queues.client.send(
    new ReceiveMessageCommand({
      QueueUrl: queues.urlPrefix + name,
      MaxNumberOfMessages: 10,
      WaitTimeSeconds: 1,
      MessageSystemAttributeNames: ["All"],
    }),
  );
  return Messages;
}

/**
 * Plays Lambda until the queues are empty, with no resync to come to the rescue. A failed message
 * returns once nothing else is left, and the lock's clock skips the time that it would have been hidden.
 */
async function serveUntilIdle(aws: LocalAws, runtime: Runtime, afterInvocation: () => void) {
  const { client, urlPrefix } = aws.queues;
  let skipped = 0;
  const take: Runtime["lock"]["take"] = (key, claim) =>
    runtime.lock.take(key, { ...claim, now: claim.now + skipped, expiresAt: claim.expiresAt + skipped });
  // An allowance for skew would give some events a second pass, and hide the loss of a recheck.
  const handlers = allHandlers({ ...runtime, lock: { ...runtime.lock, take }, clockSkewMs: 0 });
  const hidden: { QueueUrl: string; ReceiptHandle: string | undefined }[] = [];

  async function invoke(name: FunctionName, { MessageId, Body, Attributes, ReceiptHandle }: Message) {
    const Records = [{ messageId: MessageId!, body: Body!, attributes: Attributes! }];
    const answer = await handlers[name]({ Records }, { getRemainingTimeInMillis: () => timeoutMs });
    afterInvocation();
    const handle = { QueueUrl: urlPrefix + name, ReceiptHandle };
    if (answer.batchItemFailures.length > 0) hidden.push(handle);
    else await client.send(new DeleteMessageCommand(handle));
  }

  async function hasWaiting(name: FunctionName) {
    const { Attributes = {} } = await client.send(
      new GetQueueAttributesCommand({ QueueUrl: urlPrefix + name, AttributeNames: ["All"] }),
    );
    return (
      Number(Attributes.ApproximateNumberOfMessages) + Number(Attributes.ApproximateNumberOfMessagesDelayed) >
      0
    );
  }

  async function drain(name: FunctionName) {
    while (await hasWaiting(name))
      for (const message of await receive(aws, name)) await invoke(name, message);
  }

  for (;;) {
    for (const name of ["sentinel-evicted", "cluster-changed"] as const) await drain(name);
    if (hidden.length === 0) return;
    skipped += visibilityMs;
    for (const handle of hidden.splice(0))
      await client.send(new ChangeMessageVisibilityCommand({ ...handle, VisibilityTimeout: 0 }));
  }
}

const steps = {
  "noting the event": ({ body }: AwsCall) => body.includes("ADD #pending"),
  "taking the lock": ({ body }: AwsCall) => body.includes("#owner = :owner, #expiresAt"),
  "journalling the plan": ({ body }: AwsCall) => body.includes('"kind":{"S":"plan"}'),
  "journalling the outcome": ({ body }: AwsCall) => body.includes('"kind":{"S":"outcome"}'),
  "releasing the lock": ({ body }: AwsCall) => body.includes("REMOVE #owner"),
  "sending the recheck": ({ service }: AwsCall) => service === "sqs",
};

const cases: [keyof typeof steps, Fault][] = [
  ...(Object.keys(steps) as (keyof typeof steps)[]).flatMap((step) =>
    (["throttled", "lost-request", "lost-reply"] as const).map((fault): [typeof step, Fault] => [
      step,
      fault,
    ]),
  ),
  ["sending the recheck", "partly-failed"],
];

describe.concurrent("a function", () => {
  test.for(cases)("heals and frees the lock, after an outage from %s: %s", async ([step, fault], context) => {
    const { aws, backend, hits, end } = await outage(context, fault, steps[step]);
    const { site, key, runtime } = rigOn(backend);
    // Only the recheck that follows the repair can find the cluster whole.
    site.membership.plan = () => (site.ran.length > 0 ? healthy : broken(repair("mend")));
    await aws.backend.queue.send([newEvent("sentinel-evicted", key, {})]);

    await serveUntilIdle(aws, runtime, end);

    expect(hits()).toBeGreaterThan(0);
    expect(site.ran).toEqual(["mend"]);
    expect(site.ready()?.status).toBe("True");
    const { owner, pending } = await aws.backend.lock.read(key);
    expect({ owner, pending }).toEqual({ owner: undefined, pending: {} });
    const { entries } = await aws.backend.journal.read(key);
    // A repair that can lose no data does not wait for the journal.
    const isJournalled = step !== "journalling the plan" || fault === "lost-reply";
    expect(entries.some((entry) => entry.kind === "plan" && entry.plan.repairs.length > 0)).toBe(
      isJournalled,
    );
  });

  test.for(["throttled", "lost-request"] as const)(
    "keeps a refused event until it is among the dead letters: %s",
    async (fault, context) => {
      const { aws, backend, hits, end } = await outage(context, fault, ({ service }) => service === "sqs");
      const { key, runtime } = rigOn(backend);
      const event = newEvent("sentinel-evicted", { ...key, site: "unknown" }, {});
      await aws.backend.queue.send([event]);

      await serveUntilIdle(aws, runtime, end);

      expect(hits()).toBeGreaterThan(0);
      expect((await listDeadLetters(aws.queues)).letters).toMatchObject([{ event }]);
    },
  );

  test.for(["unanswered", "stalled-reply"] as const)(
    "gives up by its own timeout: %s",
    async (fault, context) => {
      const key = { site: "test", namespace: "shop", name: "cache" };
      const aws = await startLocalAws();
      const gateway = await startGateway(aws.env, () => fault);
      context.onTestFinished(() => gateway.stop().then(() => aws.stop()));
      const once = { endpoint: gateway.url, maxAttempts: 1 };
      const { lock, queue } = awsBackend(
        { ...aws.queues, client: sqsClient(once) },
        { ...aws.table, client: dynamoClient(once) },
      );

      const calls = [lock.read(key), queue.send([newEvent("pod-deleted", key, {})])];

      await Promise.all(calls.map((call) => expect(call).rejects.toThrow(/timed out|exceeded/)));
    },
  );
});

describe.concurrent("the forwarder", () => {
  test.for(["throttled", "partly-failed", "lost-request", "lost-reply"] as const)(
    "delivers every event once an outage is over: %s",
    async (fault, context) => {
      const { aws, backend, hits, end } = await outage(context, fault, () => true);
      const metrics = registerMetrics(new Registry(), {
        healthy: () => true,
        pending: () => 0,
        kept: () => 0,
      });
      const outbox = new Outbox("pod-deleted", { queue: backend.queue, log: silent, metrics });
      const events = Array.from({ length: 25 }, (_, index) =>
        newEvent("pod-deleted", { site: "test", namespace: "shop", name: `cache-${index}` }, {}),
      );

      for (const event of events) outbox.put(event);
      // More than the SDK's own attempts.
      await vi.waitFor(() => expect(hits()).toBeGreaterThan(3), longWait);
      end();
      await vi.waitFor(() => expect(outbox.pending).toBe(0), longWait);

      const arrived = new Set<string>();
      for (let batch; (batch = await receive(aws, "pod-deleted")).length > 0;)
        for (const { Body } of batch) arrived.add(JSON.parse(Body!).id);
      expect(arrived).toEqual(new Set(events.map(({ id }) => id)));
    },
  );
});
