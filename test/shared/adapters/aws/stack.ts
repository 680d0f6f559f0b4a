import { ReceiveMessageCommand } from "@aws-sdk/client-sqs";
import { storeAlerts } from "../../../../shared/adapters/aws/alerts-secret.ts";
import { dynamoFleet } from "../../../../shared/adapters/aws/fleet.ts";
import { registeredSites } from "../../../../shared/adapters/aws/sites/admission.ts";
import { siteRegistry } from "../../../../shared/adapters/aws/sites/registry.ts";
import { awsTokens } from "../../../../shared/adapters/aws/sites/server.ts";
import { sweepHandler } from "../../../../shared/adapters/aws/sweep.ts";
import { silent } from "../../../../shared/base/log.ts";
import { alertsConfigSchema } from "../../../../shared/fleet/alerts/config.ts";
import type { LocalAws } from "../../../lab/aws/local-aws.ts";
import { asFunction } from "../../../lab/aws/roles.ts";

/** The deployed stack's parts on a local AWS, with these sinks, and the sweep function within its role. */
export async function stackOn(aws: LocalAws, ...sinks: object[]) {
  const { table, queues, backend } = aws;
  const connection = { endpoint: aws.account.url, requestHandler: {} };
  const sites = registeredSites({
    registry: siteRegistry(table),
    tokens: awsTokens(connection),
    ownRoleIds: [],
  });
  const stack = { name: table.name, table, queues, backend, sites, fleet: dynamoFleet(table), log: silent };
  await storeAlerts(stack.name, alertsConfigSchema.parse({ sinks }), connection);
  const handler = sweepHandler(stack, connection);
  const invoke = (event: object) =>
    asFunction("sweep", () => handler(event, { getRemainingTimeInMillis: () => 55_000 }));
  return {
    stack,
    sweep: () => invoke({ "detail-type": "Scheduled Event" }),
    /** As Lambda's poller would. */
    takeDeliveryRequests: async () => {
      const receive = { QueueUrl: `${queues.urlPrefix}alerts`, MaxNumberOfMessages: 10, WaitTimeSeconds: 1 };
      const { Messages = [] } = await queues.client.send(new ReceiveMessageCommand(receive));
      if (Messages.length > 0) await invoke({ Records: Messages.map(({ Body }) => ({ body: Body })) });
    },
  };
}
