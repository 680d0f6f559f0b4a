import { once } from "node:events";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { basename, dirname, join, posix } from "node:path";
import { execa } from "execa";
import { unzipSync } from "fflate";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { dynamoTokens } from "../../../shared/adapters/aws/access-tokens.ts";
import { listDeadLetters } from "../../../shared/adapters/aws/dead-letters.ts";
import { dynamoFleet } from "../../../shared/adapters/aws/fleet.ts";
import { siteRegistry } from "../../../shared/adapters/aws/sites/registry.ts";
import { tableDefinition } from "../../../shared/adapters/aws/table.ts";
import { createToken } from "../../../shared/fleet/access/token.ts";
import { functionNames, newEvent } from "../../../shared/model/event.ts";
import { leaseMs, maxReceives, timeoutMs } from "../../../shared/model/limits.ts";
import { type Package, packageStack, runPackaged } from "../../lab/aws/packaged.ts";
import { registerSite } from "../../lab/aws/site.ts";
import { resolved } from "../../lab/aws/template.ts";
import { clusterRow } from "../../shared/fleet/rows.ts";
import { folderForTest, openAws } from "../../shared/runtime/backends.ts";

let built: Package;
beforeAll(async () => {
  const flags = ["subnets=subnet-0a", "securityGroups=sg-0b", "siteAccounts=111122223333"];
  built = await packageStack(...flags.flatMap((flag) => ["--param", flag]));
}, 600_000);
afterAll(() => built.remove());

const asDeployed = (value: unknown) => JSON.parse(JSON.stringify(resolved(built.template, value)));
const all = (type: string) =>
  Object.values(built.template.Resources)
    .filter(({ Type }) => Type === `AWS::${type}`)
    .map(({ Properties }) => asDeployed(Properties));
const named = (type: string, key: string, name: string) => all(type).find((found) => found[key] === name);
const queueArn = (name: string) => `arn:aws:sqs:us-east-1:000000000000:reknit-${name}`;

async function zipOf(name: string) {
  const { Code } = named("Lambda::Function", "FunctionName", `reknit-${name}`);
  const files = unzipSync(await readFile(join(built.folder, basename(Code.S3Key))));
  return Object.fromEntries(Object.entries(files).map(([path, bytes]) => [path, Buffer.from(bytes)]));
}

describe.each(functionNames)("%s", (name) => {
  test("is dead before its lease ends, and its lease before its message returns", () => {
    const { Timeout } = named("Lambda::Function", "FunctionName", `reknit-${name}`);
    const { VisibilityTimeout } = named("SQS::Queue", "QueueName", `reknit-${name}`);

    expect(Timeout * 1000).toBe(timeoutMs);
    expect(leaseMs).toBeGreaterThan(Timeout * 1000);
    expect(VisibilityTimeout * 1000).toBeGreaterThan(leaseMs);
    expect(VisibilityTimeout).toBeGreaterThanOrEqual(6 * Timeout);
  });

  test("runs on arm64 under its own role, may loop, and has a log that expires", () => {
    expect(named("Lambda::Function", "FunctionName", `reknit-${name}`)).toMatchObject({
      Runtime: "nodejs24.x",
      Architectures: ["arm64"],
      RecursiveLoop: "Allow",
      Role: `arn:aws:iam::000000000000:role/reknit-${name}-us-east-1`,
      VpcConfig: { SubnetIds: ["subnet-0a"], SecurityGroupIds: ["sg-0b"] },
    });
    expect(
      named("Logs::LogGroup", "LogGroupName", `/aws/lambda/reknit-${name}`).RetentionInDays,
    ).toBeGreaterThan(0);
  });

  test("takes events at once from an encrypted queue, whose failures outlive it as dead letters", () => {
    const mapping = named("Lambda::EventSourceMapping", "EventSourceArn", queueArn(name));
    const [queue, dead] = ["", "-dlq"].map((end) => named("SQS::Queue", "QueueName", `reknit-${name}${end}`));

    expect(mapping).toMatchObject({
      FunctionResponseTypes: ["ReportBatchItemFailures"],
      ScalingConfig: { MaximumConcurrency: expect.any(Number) },
      MetricsConfig: { Metrics: ["EventCount"] },
    });
    expect(mapping).not.toHaveProperty("MaximumBatchingWindowInSeconds");
    expect(queue.RedrivePolicy).toEqual({
      deadLetterTargetArn: queueArn(`${name}-dlq`),
      maxReceiveCount: maxReceives,
    });
    expect([queue.SqsManagedSseEnabled, dead.SqsManagedSseEnabled]).toEqual([true, true]);
    expect(dead.MessageRetentionPeriod).toBeGreaterThan(queue.MessageRetentionPeriod);
  });

  test("has alarms on its dead letters, its queue's age and its errors", () => {
    const watched = all("CloudWatch::Alarm").map(
      ({ MetricName, Dimensions }) => `${MetricName} ${Dimensions[0].Value}`,
    );

    expect(watched).toContain(`ApproximateNumberOfMessagesVisible reknit-${name}-dlq`);
    expect(watched).toContain(`ApproximateAgeOfOldestMessage reknit-${name}`);
    expect(watched).toContain(`Errors reknit-${name}`);
  });

  test("is alone in its zip, and loads no driver at a cold start", async () => {
    const files = await zipOf(name);
    const cold = new Set([`functions/${name}.mjs`]);
    for (const path of cold)
      for (const [, to] of files[path]!.toString().matchAll(/(?:from|import)\s*"(\.[^"]+\.mjs)"/g))
        cold.add(posix.join(dirname(path), to!));
    const holding = (word: string) => Object.keys(files).filter((path) => files[path]!.includes(word));

    expect(Object.keys(files).filter((path) => !path.startsWith("chunks/"))).toEqual([
      `functions/${name}.mjs`,
    ]);
    expect(cold.size).toBeGreaterThan(1);
    expect(cold.size).toBeLessThan(15);
    for (const driver of ["ioredis", "mysql2", "cassandra-driver"]) {
      expect(holding(`node_modules/${driver}/`)).not.toEqual([]);
      expect(holding(`node_modules/${driver}/`).filter((path) => cold.has(path))).toEqual([]);
    }
    expect([...cold].reduce((bytes, path) => bytes + files[path]!.length, 0)).toBeLessThan(900_000);
    expect(holding("fromJSONSchema"), 'import * as z from "zod", or all of it is kept').toEqual([]);
    expect(holding('from"node:http"')).toEqual([]);
  });
});

test("the table is the one that the code expects, and outlives the stack", () => {
  expect(built.template.Resources["Table"]).toMatchObject({
    DeletionPolicy: expect.stringMatching(/^Retain/),
    UpdateReplacePolicy: "Retain",
    Properties: {
      TableName: "reknit",
      ...tableDefinition,
      TimeToLiveSpecification: { AttributeName: "ttl", Enabled: true },
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
    },
  });
});

test("no statement has a wildcard action, and no role a policy from elsewhere", () => {
  const actions: string[] = [];
  const text = JSON.stringify(built.template, (key, value) => {
    if (key === "Action") actions.push(...[value].flat());
    return value;
  });

  expect(actions).toContain("sqs:SendMessage");
  expect(actions.filter((action) => !/^[a-z0-9]+:[A-Za-z]+$/.test(action))).toEqual([]);
  expect(text).not.toMatch(/NotAction|NotResource|ManagedPolicyArns/);
});

test("the API is behind a rate limit", () => {
  expect(built.template.Resources["HttpApiStage"]?.Properties).toMatchObject({
    StageName: "$default",
    DefaultRouteSettings: { ThrottlingRateLimit: 50, ThrottlingBurstLimit: 100 },
  });
  expect(built.template).toHaveProperty("Outputs.HttpApiUrl");
});

test("the outputs name what the other commands need", () => {
  expect(asDeployed(built.template.Outputs)).toMatchObject({
    TableName: { Value: "reknit" },
    QueueUrlPrefix: { Value: "https://sqs.us-east-1.amazonaws.com/000000000000/reknit-" },
    ForwarderPolicyArn: { Value: "ForwarderPolicy" },
    OperatorPolicyArn: { Value: "OperatorPolicy" },
    FunctionRoleArns: {
      Value: all("Lambda::Function")
        .map(({ Role }) => Role)
        .join(","),
    },
  });
});

test("every part of a zip that loads on first use does load, with no node_modules", async () => {
  const cwd = await folderForTest();
  const chunks = Object.entries(await zipOf("pod-deleted")).filter(([path]) => path.startsWith("chunks/"));
  await mkdir(join(cwd, "chunks"));
  for (const [path, bytes] of chunks) await writeFile(join(cwd, path), bytes);
  // Each part shares the function's own start, which reads these.
  const env = {
    REKNIT_STACK: "reknit",
    REKNIT_TABLE: "reknit",
    REKNIT_QUEUE_URL_PREFIX: "http://127.0.0.1:9/000000000000/reknit-",
    REKNIT_OWN_ROLE_IDS: "",
  };
  const imports = chunks.map(([path]) => `await import("./${path}");`).join("");

  const { stdout } = await execa(
    "node",
    ["--input-type=module", "--eval", `${imports} console.log("loaded")`],
    { cwd, env },
  );

  expect(stdout).toBe("loaded");
});

/** The functions, from their zips and within their roles, before a site that is down. */
async function deployed() {
  const { aws } = await openAws();
  const down = createServer((socket) => socket.destroy());
  await once(down.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void down.close());
  const kubeconfig = join(await folderForTest(), "kubeconfig");
  await writeFile(
    kubeconfig,
    JSON.stringify({
      "current-context": "down",
      contexts: [{ name: "down", context: { cluster: "down", user: "down" } }],
      clusters: [
        { name: "down", cluster: { server: `https://127.0.0.1:${(down.address() as AddressInfo).port}` } },
      ],
      users: [{ name: "down", user: { token: "token" } }],
    }),
  );
  await registerSite(aws, "plain", { kubeconfig });
  const registry = siteRegistry(aws.table);
  const roleArn = "arn:aws:iam::111122223333:role/reknit-site-eks";
  aws.account.principals.set(roleArn, "AROASITEROLEOFEKS");
  const site = (await registry.get("plain"))!;
  // The template's own list of role ids must admit each function's rechecks.
  const { REKNIT_OWN_ROLE_IDS: _, ...env } = aws.env;
  const functions = runPackaged(built, { env });
  onTestFinished(() => functions.stop());
  /** One for each kind of credentials. */
  async function addSites(name: string) {
    await registry.put({ ...site, name });
    await registry.put({
      ...site,
      name: `${name}-eks`,
      credentials: { kind: "eks", roleArn, cluster: "eks" },
    });
    return [name, `${name}-eks`];
  }
  const madeBy = (name: string) =>
    functions.calls.filter(({ caller }) => caller === name).map(({ access }) => access.action);
  return { aws, functions, addSites, madeBy };
}

const signingIn = ["secretsmanager:GetSecretValue", "sts:AssumeRole"];

test("from their zips and within their roles, the functions try a site that is down, and set aside junk", async () => {
  const { aws, functions, addSites, madeBy } = await deployed();

  for (const name of functionNames) {
    // Sites of its own, since no function tries one that another has found down.
    const events = (await addSites(name)).map((site) =>
      newEvent(name, { site, namespace: "shop", name }, {}),
    );
    const attributes = { SenderId: `${asDeployed({ "Fn::GetAtt": ["PodDeletedRole", "RoleId"] })}:reknit` };
    const Records = [...events, "junk"].map((event, index) => ({
      messageId: String(index),
      body: JSON.stringify(event),
      attributes,
    }));

    const answer = await functions.handlers[name]({ Records }, { getRemainingTimeInMillis: () => timeoutMs });

    expect(answer).toEqual({ batchItemFailures: [] });
    expect(madeBy(name)).toEqual(
      expect.arrayContaining([...signingIn, "dynamodb:UpdateItem", "sqs:SendMessage"]),
    );
  }
  const { letters } = await listDeadLetters(aws.queues);
  expect(letters.filter(({ event }) => event)).toEqual([]);
  expect(new Set(letters.map((letter) => letter.function))).toEqual(new Set(functionNames));
}, 300_000);

test("from their zips and within their roles, the API and the sweep read the fleet and sign in to sites", async () => {
  const { aws, functions, addSites, madeBy } = await deployed();
  const sites = await addSites("paris");
  for (const site of sites)
    await dynamoFleet(aws.table).putCluster(clusterRow(`${site}/shop/cache`, "critical"));
  const grant = { name: "ci", role: "admin", sites: "*", lifeMs: 1e6 } as const;
  const headers = { authorization: `Bearer ${(await createToken(dynamoTokens(aws.table), grant)).token}` };
  const ask = (method: string, rawPath: string) => {
    const requestContext = { domainName: "localhost", http: { method } };
    return functions.invoke("api", { version: "2.0", rawPath, headers, requestContext }, timeoutMs);
  };

  for (const path of ["/health", "/v1/sites", "/v1/clusters", "/v1/clusters/paris/shop/cache/history"])
    expect(await ask("GET", path)).toMatchObject({ statusCode: 200 });
  for (const site of sites)
    expect(await ask("POST", `/v1/clusters/${site}/shop/cache/pause`)).toMatchObject({ statusCode: 502 });
  await functions.invoke("sweep", { "detail-type": "Scheduled Event" }, 55_000);

  expect(madeBy("api")).toEqual(expect.arrayContaining([...signingIn, "dynamodb:Query"]));
  expect(madeBy("sweep")).toEqual(
    expect.arrayContaining([...signingIn, "dynamodb:Query", "dynamodb:PutItem", "sqs:GetQueueAttributes"]),
  );
}, 300_000);
