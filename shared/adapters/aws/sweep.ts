import { GetQueueAttributesCommand } from "@aws-sdk/client-sqs";
import type { Context } from "aws-lambda";
import type { SweepDependencies } from "../../fleet/sweep/context.ts";
import { sweepMs } from "../../fleet/sweep/sweep.ts";
import { sweeperOn } from "../../fleet/sweep/sweeper.ts";
import { functionNames } from "../../model/event.ts";
import { storedAlerts } from "./alerts-secret.ts";
import { awsAlertsDependencies, sweepRequest } from "./alerts.ts";
import type { AwsConnection } from "./clients.ts";
import type { LambdaStack } from "./lambda.ts";
import { deadLetterUrl, type SqsQueues } from "./queue.ts";
import { siteRegistry } from "./sites/registry.ts";

type SweepHandler = (
  event: { Records?: { body?: string }[] },
  context: Pick<Context, "getRemainingTimeInMillis">,
) => Promise<void>;

/** The schedule's event asks for a sweep. A batch from the alerts queue asks only for a delivery, unless it holds `sweepRequest`. */
export function sweepHandler(stack: LambdaStack, connection?: AwsConnection): SweepHandler {
  const { name, table, queues, backend, fleet, sites } = stack;
  const dependencies: SweepDependencies = {
    ...awsAlertsDependencies(stack),
    fleet,
    queue: backend.queue,
    sites: async () => new Map((await siteRegistry(table).list()).map((site) => [site.name, sites.of(site)])),
    probesSites: true,
    countDeadLetters: () => countDeadLetters(queues),
  };
  const sweeper = sweeperOn(dependencies, () => storedAlerts(name, connection));
  return (event, context) => {
    const deadline = Date.now() + Math.min(context.getRemainingTimeInMillis(), sweepMs);
    const onlyDelivers = event.Records?.every(({ body }) => body !== sweepRequest);
    return onlyDelivers ? sweeper.deliver({ deadline }) : sweeper.sweep({ deadline });
  };
}

async function countDeadLetters({ client, urlPrefix }: SqsQueues): Promise<Record<string, number>> {
  const counts = functionNames.map(async (name) => {
    const { Attributes = {} } = await client.send(
      new GetQueueAttributesCommand({
        QueueUrl: deadLetterUrl(urlPrefix, name),
        // Those that someone is listing are hidden meanwhile.
        AttributeNames: ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"],
      }),
    );
    const { ApproximateNumberOfMessages: shown = 0, ApproximateNumberOfMessagesNotVisible: hidden = 0 } =
      Attributes;
    return [name, Number(shown) + Number(hidden)] as const;
  });
  return Object.fromEntries(await Promise.all(counts));
}
