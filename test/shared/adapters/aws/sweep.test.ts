import { PurgeQueueCommand } from "@aws-sdk/client-sqs";
import { expect, test } from "vitest";
import { roleId } from "../../../../infra/aws/roles.ts";
import { alertsSecretOf } from "../../../../shared/adapters/aws/alerts-secret.ts";
import { awsAlertsDependencies } from "../../../../shared/adapters/aws/alerts.ts";
import { lambdaRuntime } from "../../../../shared/adapters/aws/lambda.ts";
import { siteRegistry } from "../../../../shared/adapters/aws/sites/registry.ts";
import { functionNames, newEvent } from "../../../../shared/model/event.ts";
import { accessOf, allows, statementsOf } from "../../../lab/aws/iam.ts";
import { asFunction, stackWith } from "../../../lab/aws/roles.ts";
import { sinkServer } from "../../fleet/alerts/sink-server.ts";
import { needsPerson } from "../../reconcile/scripted.ts";
import { openAws } from "../../runtime/backends.ts";
import { deliver, rigOn } from "../../runtime/rig.ts";
import { stackOn } from "./stack.ts";

test("within their roles, a pass raises an alert without calling the sink, and its request has the sweep function deliver it", async () => {
  const [{ aws }, sink] = [await openAws(), await sinkServer()];
  const { stack, takeDeliveryRequests, sweep } = await stackOn(aws, sink.as("hook"));
  const { site, key, runtime } = rigOn(aws.backend);
  const deployed = { ...runtime, ...lambdaRuntime(stack), sites: runtime.sites };
  site.plans(needsPerson);

  await asFunction("pod-deleted", () => deliver(deployed, [newEvent("pod-deleted", key, {})]));
  expect(sink.tried).toEqual([]);
  await takeDeliveryRequests();
  expect(sink.heard()).toEqual(["firing test/shop/cache needs a person"]);

  // The site is in no registry, as after `reknit site remove`.
  await sweep();
  await takeDeliveryRequests();
  expect(sink.heard().at(-1)).toBe("resolved test/shop/cache needs a person");
  expect(await stack.fleet.cluster(key)).toBeUndefined();
});

test("within its role, the sweep tells of dead letters until they are gone, and lists a new site", async () => {
  const [{ aws }, sink] = [await openAws(), await sinkServer()];
  const { stack, takeDeliveryRequests, sweep } = await stackOn(aws, sink.as("hook"));
  await aws.backend.deadLetter({ from: "pod-deleted", body: "junk", reason: "Not JSON." });
  await siteRegistry(aws.table).put({
    version: 1,
    name: "paris",
    server: { url: "https://127.0.0.1:9" },
    namespaces: [],
    sender: { id: "AIDAFORWARDER00000001" },
    operators: [],
    credentials: { kind: "token", secretName: "reknit/sites/paris/token" },
    addedAt: new Date().toISOString(),
  });

  await sweep().then(sweep).then(takeDeliveryRequests);
  await aws.queues.client.send(new PurgeQueueCommand({ QueueUrl: `${aws.queues.urlPrefix}pod-deleted-dlq` }));
  await sweep().then(takeDeliveryRequests);

  expect(sink.heard()).toEqual(["firing Reknit has dead letters", "resolved Reknit has dead letters"]);
  expect(sink.accepted[0]!.body.data.message).toContain("1 for pod-deleted");
  expect(await stack.fleet.site("paris")).toBeDefined();
});

test("within its role, the sweep can ask for another, off the schedule", async () => {
  const [{ aws }, sink] = [await openAws(), await sinkServer()];
  const { stack, takeDeliveryRequests } = await stackOn(aws, sink.as("hook"));
  await aws.backend.deadLetter({ from: "pod-deleted", body: "junk", reason: "Not JSON." });

  await asFunction("sweep", () => awsAlertsDependencies(stack).sweepIn(0));
  await takeDeliveryRequests().then(takeDeliveryRequests);

  expect(sink.heard()).toEqual(["firing Reknit has dead letters"]);
});

test("only the sweep reads the sinks, and it cannot read a dead letter, take a lock or change a site", () => {
  const template = stackWith();
  const may = (name: string, ...call: Parameters<typeof accessOf>) =>
    allows(statementsOf(template, roleId(name)), accessOf(...call));
  const SecretId = alertsSecretOf("reknit");
  const item = (pk: string) => ({ TableName: "reknit", Key: { pk: { S: pk } } });

  expect(
    [...functionNames, "api", "sweep"].filter((name) =>
      may(name, "secretsmanager", "GetSecretValue", { SecretId }),
    ),
  ).toEqual(["sweep"]);
  expect(may("sweep", "sqs", "ReceiveMessage", { QueueUrl: "/reknit-pod-deleted-dlq" })).toBe(false);
  expect(
    ["site", "token", "lock#a/b/c", "journal#a/b/c"].filter((pk) =>
      may("sweep", "dynamodb", "PutItem", item(pk)),
    ),
  ).toEqual([]);
});
