import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { dynamoRecords } from "../../../../shared/adapters/aws/records.ts";
import { dynamoClient } from "../../../../shared/adapters/aws/table.ts";
import { startGateway } from "../../../lab/aws/gateway.ts";
import { openAws } from "../../runtime/backends.ts";

test("a change is made once, though the SDK sends it again when its reply is lost", async () => {
  const { aws } = await openAws();
  const seen = new Set<string>();
  const gateway = await startGateway(aws.env, ({ access, body }) => {
    if (access.action !== "dynamodb:PutItem" || seen.has(body)) return undefined;
    seen.add(body);
    return "lost-reply";
  });
  onTestFinished(() => gateway.stop());
  const connection = { endpoint: gateway.url, requestHandler: {} };
  const counts = dynamoRecords({ ...aws.table, client: dynamoClient(connection) })("sweep", z.number());
  const add = () => counts.change("count", (last = 0) => last + 1);

  expect([await add(), await add(), await counts.get("count"), seen.size]).toEqual([1, 2, 2, 2]);
});
