import { DeleteItemCommand, PutItemCommand } from "@aws-sdk/client-dynamodb";
import type { RecordStore } from "../../fleet/records/records.ts";
import { conditionHeld, jsonItems } from "./items.ts";
import { type Item, itemKey, type Table } from "./table.ts";

/** Each lost race is another writer's progress, so this is reached only under a crowd. */
const attempts = 25;

/** `pk` is the kind, so listing one is a query. */
export function dynamoRecords(table: Table): RecordStore {
  const { client, name: TableName } = table;

  function swap(Key: Item, last: string | undefined, value: unknown): Promise<unknown> {
    const unchanged =
      last === undefined
        ? { ConditionExpression: "attribute_not_exists(pk)" }
        : {
            ConditionExpression: "#json = :last",
            ExpressionAttributeNames: { "#json": "json" },
            ExpressionAttributeValues: { ":last": { S: last } },
          };
    if (value === undefined) return client.send(new DeleteItemCommand({ TableName, Key, ...unchanged }));
    // The SDK may send a write twice, and the second must not take the first for a rival.
    const writeId = { S: crypto.randomUUID() };
    return client.send(
      new PutItemCommand({
        TableName,
        Item: { ...Key, json: { S: JSON.stringify(value) }, writeId },
        ...unchanged,
        ConditionExpression: `${unchanged.ConditionExpression} OR writeId = :writeId`,
        ExpressionAttributeValues: { ...unchanged.ExpressionAttributeValues, ":writeId": writeId },
      }),
    );
  }

  return (kind, schema) => {
    const items = jsonItems(table, kind, schema);
    return {
      get: items.get,
      all: items.all,
      async change(id, next) {
        const Key = itemKey(kind, id);
        for (let attempt = 0; attempt < attempts; attempt++) {
          const { json, value: last } = await items.read(id);
          const value = next(last);
          if (value === last || (await conditionHeld(swap(Key, json, value)))) return value;
        }
        throw new Error(`Too many writers are changing the ${kind} record ${id}.`);
      },
    };
  };
}
