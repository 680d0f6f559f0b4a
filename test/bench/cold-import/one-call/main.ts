// The empty handler, with one call from each of its clients. Much of the SDK loads only for a first call.
import { DynamoDBClient, GetItemCommand } from "@aws-sdk/client-dynamodb";
import { GetQueueAttributesCommand, SQSClient } from "@aws-sdk/client-sqs";
import middy from "@middy/core";

const [sqs, dynamo] = [new SQSClient({ useQueueUrlAsEndpoint: false }), new DynamoDBClient()];
const { REKNIT_TABLE: TableName, REKNIT_QUEUE_URL_PREFIX: prefix } = process.env;

export const handler = middy().handler(async () => {
  await dynamo.send(new GetItemCommand({ TableName, Key: { pk: { S: "none" }, sk: { S: "none" } } }));
  await sqs.send(new GetQueueAttributesCommand({ QueueUrl: `${prefix}alerts` }));
});
