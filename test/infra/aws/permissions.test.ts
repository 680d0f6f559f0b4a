import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { forgetSite } from "../../../cli/sites/remove.ts";
import { roleId } from "../../../infra/aws/roles.ts";
import { dynamoTokens } from "../../../shared/adapters/aws/access-tokens.ts";
import { storeAlerts, storedAlerts } from "../../../shared/adapters/aws/alerts-secret.ts";
import { awsAlertsDependencies } from "../../../shared/adapters/aws/alerts.ts";
import { awsTime } from "../../../shared/adapters/aws/clock.ts";
import { redriveDeadLetters } from "../../../shared/adapters/aws/dead-letters.ts";
import { dynamoFleet } from "../../../shared/adapters/aws/fleet.ts";
import { dynamoJournal } from "../../../shared/adapters/aws/journal.ts";
import { sqsClient, sqsQueue } from "../../../shared/adapters/aws/queue.ts";
import { deleteSecret, writeSecret } from "../../../shared/adapters/aws/secrets.ts";
import { siteRegistry } from "../../../shared/adapters/aws/sites/registry.ts";
import { secretNameOf, storedToken } from "../../../shared/adapters/aws/sites/stored-token.ts";
import { dynamoClient } from "../../../shared/adapters/aws/table.ts";
import { silent } from "../../../shared/base/log.ts";
import { createToken } from "../../../shared/fleet/access/token.ts";
import { alertsIn } from "../../../shared/fleet/alerts/alerts.ts";
import { noSinks } from "../../../shared/fleet/alerts/config.ts";
import { expectSite } from "../../../shared/fleet/state/store.ts";
import { functionNames, newEvent } from "../../../shared/model/event.ts";
import { startGateway } from "../../lab/aws/gateway.ts";
import { type Access, accessOf, allows, statementsOf } from "../../lab/aws/iam.ts";
import { startLocalAws } from "../../lab/aws/local-aws.ts";
import { asFunction, stackWith } from "../../lab/aws/roles.ts";
import { clusterRow } from "../../shared/fleet/rows.ts";
import { openAws, planEntry } from "../../shared/runtime/backends.ts";

const template = stackWith();
const key = { site: "paris", namespace: "shop", name: "cache" };
const onQueue = (operation: string, name: string) =>
  accessOf("sqs", operation, { QueueUrl: `/reknit-${name}` });
const onItem = (operation: string, pk: string) =>
  accessOf("dynamodb", operation, { TableName: "reknit", Key: { pk: { S: pk } } });
const assume = (role: string) =>
  accessOf("sts", "AssumeRole", { RoleArn: `arn:aws:iam::111122223333:role/${role}` });
const readSecret = (SecretId: string) => accessOf("secretsmanager", "GetSecretValue", { SecretId });
const allowedBy = (id: string, wanted: Access[]) =>
  wanted.filter((access) => allows(statementsOf(template, id), access));

describe.each(functionNames)("the role of %s", (name) => {
  const other = name === "pod-deleted" ? "sentinel-evicted" : "pod-deleted";

  test("lets Lambda poll its queue, and reaches a site in any account", () => {
    const polling = ["ReceiveMessage", "DeleteMessageBatch", "GetQueueAttributes"].map((call) =>
      onQueue(call, name),
    );
    const needed = [...polling, assume("reknit-site-paris"), readSecret(secretNameOf("reknit", "paris"))];

    expect(allowedBy(roleId(name), needed)).toEqual(needed);
  });

  test("cannot change a site or erase the journal, nor touch another queue, role or secret", () => {
    const forbidden = [
      ...["PutItem", "UpdateItem", "DeleteItem"].map((call) => onItem(call, "site")),
      ...["UpdateItem", "DeleteItem"].map((call) => onItem(call, "journal#paris/shop/cache")),
      accessOf("dynamodb", "Scan", { TableName: "reknit" }),
      onQueue("ReceiveMessage", other),
      onQueue("ReceiveMessage", `${name}-dlq`),
      onQueue("SendMessage", `${other}-dlq`),
      assume("admin"),
      readSecret(secretNameOf("reknit-staging", "paris")),
    ];

    expect(allowedBy(roleId(name), forbidden)).toEqual([]);
  });
});

test("a query of an index needs a statement that names the index", () => {
  const query = { TableName: "reknit", ExpressionAttributeValues: { ":pk": { S: "fleet-site" } } };
  const [table, index] = [query, { ...query, IndexName: "rank" }].map((input) =>
    accessOf("dynamodb", "Query", input),
  );

  expect(allowedBy(roleId("api"), [table!, index!])).toEqual([table, index]);
  expect(allowedBy("OperatorPolicy", [table!, index!])).toEqual([table]);
});

test("a call beyond a function's role is refused, and fails whichever test made it", async () => {
  const aws = await startLocalAws();

  const removing = asFunction("pod-deleted", () => siteRegistry(aws.table).remove("paris"));

  await expect(removing).rejects.toThrow(/pod-deleted may not dynamodb:DeleteItem/);
  await expect(aws.stop()).rejects.toThrow(/pod-deleted may not dynamodb:DeleteItem/);
});

/** Clients that have only this managed policy. */
async function holding(policy: string) {
  const { aws } = await openAws();
  const denied: Access[] = [];
  const gateway = await startGateway(aws.env, ({ access }) => {
    if (allowedBy(policy, [access]).length === 0) denied.push(access);
    return undefined;
  });
  onTestFinished(() => gateway.stop());
  const connection = { endpoint: gateway.url, requestHandler: {} };
  const queues = { ...aws.queues, client: sqsClient(connection) };
  return { aws, denied, connection, queues, table: { ...aws.table, client: dynamoClient(connection) } };
}

test("the forwarder's policy sends to every queue, and does nothing else", async () => {
  const { queues, denied } = await holding("ForwarderPolicy");

  expect(await sqsQueue(queues).send(functionNames.map((name) => newEvent(name, key, {})))).toEqual([]);

  expect(denied).toEqual([]);
  expect(statementsOf(template, "ForwarderPolicy").flatMap(({ Action }) => Action)).toEqual([
    "sqs:SendMessage",
  ]);
  expect(allowedBy("ForwarderPolicy", [onQueue("SendMessage", "pod-deleted-dlq")])).toEqual([]);
});

test("the operator's policy is enough to redrive, read the journal, and manage sites, tokens and sinks", async () => {
  const { aws, queues, table, connection, denied } = await holding("OperatorPolicy");
  const from = "pod-deleted";
  for (const body of [JSON.stringify(newEvent(from, key, {})), "junk"])
    await aws.backend.deadLetter({ from, body, reason: "Unknown site." });
  await aws.backend.journal.append(planEntry(key, new Date().toISOString()));
  const secretName = secretNameOf("reknit", key.site);

  const { letters } = await redriveDeadLetters(queues, (all) => all);
  const { entries } = await dynamoJournal(table).read(key);
  await writeSecret(secretName, "token", connection);
  await storedToken(secretName, connection);
  await deleteSecret(secretName, connection);
  await siteRegistry(table).list();
  await siteRegistry(table).remove(key.site);
  await expectSite(dynamoFleet(table), key.site);
  await dynamoFleet(aws.table).putCluster(clusterRow("paris/shop/cache", "critical"));
  await createToken(dynamoTokens(table), { name: "team", role: "admin", sites: [key.site], lifeMs: 1e6 });
  await alertsIn(awsAlertsDependencies({ ...aws, log: silent })).set(
    { kind: "SiteSilent", site: key.site },
    { code: "SiteSilent", message: "Silent.", since: new Date().toISOString() },
  );
  await forgetSite(table, key.site);
  await awsTime(table);
  await createToken(dynamoTokens(table), { name: "ci", role: "admin", sites: "*", lifeMs: 1e6 });
  await dynamoTokens(table).list();
  await storeAlerts("reknit", noSinks, connection);
  await storedAlerts("reknit", connection);

  expect(letters.map(({ result }) => result).toSorted()).toEqual(["kept", "sent"]);
  expect(entries).toHaveLength(1);
  expect(denied).toEqual([]);
  expect(
    allowedBy("OperatorPolicy", [onItem("PutItem", "site"), onItem("PutItem", "journal#paris/shop/cache")]),
  ).toEqual([onItem("PutItem", "site")]);
});

test("docs/permissions.md explains every statement, by its name", () => {
  const manual = readFileSync(new URL("../../../docs/permissions.md", import.meta.url), "utf8");
  const full = stackWith("subnets=subnet-0a", "securityGroups=sg-0b");
  const statements = Object.entries(full.Resources)
    .filter(([, { Type }]) => Type === "AWS::IAM::Role" || Type === "AWS::IAM::ManagedPolicy")
    .flatMap(([id]) => statementsOf(full, id));

  expect(statements.map(({ Sid }) => Sid).filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});
