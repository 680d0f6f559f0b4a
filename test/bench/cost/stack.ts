import { sqsClient } from "../../../shared/adapters/aws/queue.ts";
import { dynamoClient } from "../../../shared/adapters/aws/table.ts";
import { silent } from "../../../shared/base/log.ts";
import { startGateway } from "../../lab/aws/gateway.ts";
import { startLocalAws } from "../../lab/aws/local-aws.ts";
import { type Package, runPackaged } from "../../lab/aws/packaged.ts";
import { startPoller } from "../../lab/aws/poller.ts";
import { nothing, type Usage } from "./bill.ts";
import { startRelay } from "./relay.ts";
import { dynamoUnits } from "./units.ts";

/** CloudWatch charges this much more for each line. */
const lineOverhead = 26;

/** The packaged functions on local endpoints, with everything that AWS would charge for counted on the way. */
export async function startMeteredStack(built: Package) {
  const aws = await startLocalAws();
  const used = { clusters: { ...nothing }, sweep: { ...nothing } };
  const metrics = new Set<string>();
  const unitsOf = dynamoUnits();

  function count(caller: string, more: Partial<Usage>) {
    const usage = caller === "sweep" ? used.sweep : used.clusters;
    for (const [name, amount] of Object.entries(more)) usage[name] += amount;
  }

  const gateway = await startGateway(
    aws.env,
    () => undefined,
    ({ caller, service, operation, body }, reply) => {
      const output = JSON.parse(reply);
      if (service === "dynamodb") count(caller, unitsOf(operation, JSON.parse(body), output));
      // Empty receives are in the fixed cost, at Lambda's pace.
      else if (service === "sqs" && (operation !== "ReceiveMessage" || output.Messages?.length))
        count(caller, { sqsRequests: 1 });
      // A site's token is read too seldom for a short run to show.
      else if (service === "secretsmanager" && caller === "sweep") count(caller, { secretCalls: 1 });
    },
  );
  const relay = await startRelay(Number(new URL(gateway.url).port));
  const relayed = Object.keys(gateway.env).map((name) => [name, `http://127.0.0.1:${relay.port}`]);
  const functions = runPackaged(built, {
    env: { ...aws.env, ...Object.fromEntries(relayed) },
    onLine(line, from) {
      count(from, { logBytes: Buffer.byteLength(line) + lineOverhead });
      if (/"level":"ERROR"|A message failed/.test(line)) console.error(line);
      if (line.startsWith('{"_aws"'))
        for (const { Name } of JSON.parse(line)["_aws"].CloudWatchMetrics[0].Metrics) metrics.add(Name);
    },
    onAnswer: (from, spent) => count(from, { invocations: 1, ...spent }),
  });

  const connection = {
    endpoint: gateway.url,
    region: aws.env["AWS_REGION"],
    credentials: { accessKeyId: "local", secretAccessKey: "local" },
  };
  const queues = { ...aws.queues, client: sqsClient(connection) };
  const table = { ...aws.table, client: dynamoClient(connection) };
  const poller = startPoller(queues, functions.handlers, silent);

  return {
    aws: { ...aws, queues, table },
    functions,
    relay,
    used,
    metrics,
    async stop() {
      await poller.stop();
      await functions.stop();
      await gateway.stop();
      await aws.stop();
    },
  };
}
