import { ReceiveMessageCommand, SendMessageBatchCommand } from "@aws-sdk/client-sqs";
import { expect, test, vi } from "vitest";
import { deadLetterUrl, queueUrl } from "../../../shared/adapters/aws/queue.ts";
import { localBackend } from "../../../shared/adapters/local/backend.ts";
import { silent } from "../../../shared/base/log.ts";
import { Refused } from "../../../shared/fleet/sites/site.ts";
import { functionNames, newEvent, routes } from "../../../shared/model/event.ts";
import { allHandlers, reconcileOn } from "../../../shared/runtime/handler.ts";
import { broken, repair } from "../reconcile/scripted.ts";
import { openAws, longWait } from "./backends.ts";
import { deliver, interceptSends, rigOn } from "./rig.ts";

const embeddedRig = () => rigOn(localBackend(silent));

test.each(functionNames)("%s wakes its own concerns", async (name) => {
  const { runtime, key, passes } = embeddedRig();

  await deliver(runtime, [newEvent(name, key, {})]);

  expect(passes).toMatchObject([{ concerns: routes[name].concerns }]);
});

test("a bad message ends in the dead-letter queue with its reason, and takes no other with it", async () => {
  const backend = await openAws();
  const { runtime, key, passes } = rigOn(backend);
  const { client, urlPrefix } = backend.aws.queues;
  const good = newEvent("pod-deleted", key, {});
  const reasons = {
    "{not json": "The body is not JSON.",
    null: expect.stringContaining("Not a Reknit event. event: "),
    [JSON.stringify({ ...good, subject: "cache" })]: expect.stringContaining("subject: must be"),
    [JSON.stringify({ ...good, source: "/sites/mars" })]: 'Unknown site "mars".',
    [JSON.stringify(newEvent("cluster-changed", key, {}))]: expect.stringContaining("This queue takes"),
  };
  const bodies = [...Object.keys(reasons), `${JSON.stringify(good, null, 2)}\r\n`];
  const Entries = bodies.map((MessageBody, index) => ({ Id: `${index}`, MessageBody }));
  await client.send(new SendMessageBatchCommand({ QueueUrl: queueUrl(urlPrefix, "pod-deleted"), Entries }));

  backend.deliverTo(allHandlers(runtime));
  await vi.waitUntil(() => passes.length > 0, longWait);
  await backend.drain();

  const { Messages = [] } = await client.send(
    new ReceiveMessageCommand({
      QueueUrl: deadLetterUrl(urlPrefix, "pod-deleted"),
      MaxNumberOfMessages: 10,
      MessageAttributeNames: ["All"],
    }),
  );
  const found = Messages.map(({ Body, MessageAttributes }) => [
    Body,
    MessageAttributes?.["reason"]?.StringValue,
  ]);
  expect(Object.fromEntries(found)).toEqual(reasons);
  expect(passes).toMatchObject([{ triggers: [{ id: good.id }] }]);
});

test("a bad message stays in its queue if it cannot be set aside", async () => {
  const { runtime, key } = embeddedRig();
  runtime.deadLetter = () => Promise.reject(new Error("SQS is down"));
  const [good, bad] = [key, { ...key, site: "mars" }].map((to) => newEvent("pod-deleted", to, {}));

  expect(await deliver(runtime, [good!, bad!])).toEqual([bad!.id]);
});

test("each sender of a batch is checked on its own", async () => {
  const { runtime, key, passes } = embeddedRig();
  const { sites } = runtime;
  runtime.sites = {
    admit: (name, sender) =>
      sender === "own" ? sites.admit(name, sender) : Promise.reject(new Refused("No.")),
  };
  const Records = ["other", "own"].map((SenderId) => ({
    messageId: SenderId,
    body: JSON.stringify({ ...newEvent("pod-deleted", key, {}), id: SenderId }),
    attributes: { SenderId },
  }));

  await reconcileOn("pod-deleted", runtime)({ Records }, { getRemainingTimeInMillis: () => 30_000 });

  expect(passes).toMatchObject([{ triggers: [{ id: "own" }] }]);
});

test("a site that hangs fails alone, and holds up no other in its batch", async () => {
  const { runtime, key, passes } = embeddedRig();
  const { sites } = runtime;
  runtime.sites = {
    admit: (name, sender) => (name === "hung" ? new Promise(() => {}) : sites.admit(name, sender)),
  };
  const [hung, good] = [{ ...key, site: "hung" }, key].map((to) => newEvent("pod-deleted", to, {}));

  expect(await deliver(runtime, [hung!, good!], { remainingMs: 5000 })).toEqual([hung!.id]);
  expect(passes).toHaveLength(1);
});

test("an action's log line carries the ids of the events that led to it", async () => {
  const { runtime, key, site, logged } = embeddedRig();
  interceptSends(runtime);
  site.plans(broken(repair("mend")));
  const events = [1, 2].map(() => newEvent("sentinel-evicted", key, {}));

  await deliver(runtime, events);

  expect(logged.filter(({ verb }) => verb === "mend")).toMatchObject([
    {
      message: "mend Pod cache-0: done. It is torn.",
      cluster: "test/shop/cache",
      eventIds: events.map(({ id }) => id),
    },
  ]);
});

test("a failure after the pass is logged, and fails nothing", async () => {
  const { runtime, key, logged } = embeddedRig();
  runtime.afterPass = () => Promise.reject(new Error("no metrics"));

  expect(await deliver(runtime, [newEvent("pod-deleted", key, {})])).toEqual([]);
  expect(logged.at(-1)).toMatchObject({ message: "Could not report the pass: no metrics" });
});
