import { CreateQueueCommand, ReceiveMessageCommand } from "@aws-sdk/client-sqs";
import { buildApp } from "fauxqs";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { sqsClient } from "../../../shared/adapters/aws/queue.ts";
import { functionNames } from "../../../shared/model/event.ts";
import { startApiServer } from "./api-server.ts";
import { cluster, statefulSet } from "./objects.ts";
import { installForwarder, queueUrlPrefix } from "./process.ts";
import { summary } from "./recorders.ts";

const installed = await installForwarder();
afterAll(installed.remove);

async function startSqs() {
  const app = buildApp({ logger: false });
  const state = { down: false };
  app.addHook("onRequest", async (_request, reply) => (state.down ? reply.code(503).send({}) : undefined));
  const endpoint = await app.listen({ host: "127.0.0.1", port: 0 });
  const client = sqsClient({ endpoint });
  onTestFinished(async () => {
    client.destroy();
    await app.close();
  });
  let urlPrefix = "";
  for (const name of functionNames) {
    const { QueueUrl } = await client.send(new CreateQueueCommand({ QueueName: `reknit-${name}` }));
    urlPrefix = QueueUrl!.slice(0, -name.length);
  }
  async function receive(name: string) {
    const { Messages = [] } = await client.send(
      new ReceiveMessageCommand({ QueueUrl: urlPrefix + name, MaxNumberOfMessages: 10 }),
    );
    return Messages.map(({ Body }) => summary(JSON.parse(Body!)));
  }
  return { endpoint, urlPrefix, state, receive };
}

test("reports a queue outage, and on SIGTERM sends what was waiting before it exits", async () => {
  const blue = statefulSet("blue", "emqx");
  const api = await startApiServer(
    cluster("broker", { retention: { selector: { matchLabels: { app: "emqx" } } } }),
    blue,
  );
  onTestFinished(api.close);
  const sqs = await startSqs();
  const { child, until, printed, get } = await installed.start(api.kubeconfig, sqs.urlPrefix, sqs.endpoint);
  onTestFinished(() => void child.kill("SIGKILL"));
  const metrics = async () => (await get("/metrics")).text();
  await until("it has sent", async () =>
    (await metrics()).includes('sent_total{function="cluster-changed"} 1'),
  );
  expect((await get("/readyz")).status).toBe(200);

  sqs.state.down = true;
  api.delete(blue);
  await printed(/Could not send events/);
  expect([(await get("/healthz")).status, (await get("/readyz")).status]).toEqual([200, 503]);
  expect(await metrics()).toContain('reknit_forwarder_pending_events{function="statefulset-replaced"} 1');

  child.kill("SIGTERM");
  await printed(/Stopping/);
  sqs.state.down = false;

  expect((await child).exitCode).toBe(0);
  expect(await sqs.receive("cluster-changed")).toContain("cluster-changed default/broker Startup");
  expect(await sqs.receive("statefulset-replaced")).toContain(
    "statefulset-replaced default/broker Deleted blue",
  );
});

test.each([
  [[`--queue-url-prefix=${queueUrlPrefix}`], "'--site <name>' not specified"],
  [["--site=paris", "--queue-url-prefix=reknit-"], "must be a queue's URL"],
])("refuses the flags %j", async (flags, message) => {
  expect(await installed.run(flags)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(message) });
});
