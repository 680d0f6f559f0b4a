import { ConditionalCheckFailedException, GetItemCommand, paginateQuery } from "@aws-sdk/client-dynamodb";
import type * as z from "zod";
import { type Item, itemKey, type Table } from "./table.ts";

/** The values of one partition of the table, each kept as text in the attribute `json`. Every read is consistent. */
export interface JsonItems<Value> {
  /** With the text as stored, for a write that depends on it. */
  read(id: string): Promise<{ json?: string; value?: Value }>;
  get: (id: string) => Promise<Value | undefined>;
  /** By id. */
  all: () => Promise<Value[]>;
}

export function jsonItems<Value>(
  table: Table,
  partition: string,
  schema: z.ZodType<Value>,
): JsonItems<Value> {
  const { client, name: TableName } = table;
  const valueOf = (item: Item): Value => schema.parse(JSON.parse(item["json"]?.S ?? "null"));

  async function read(id: string): Promise<{ json?: string; value?: Value }> {
    const Key = itemKey(partition, id);
    const { Item } = await client.send(new GetItemCommand({ TableName, Key, ConsistentRead: true }));
    return Item ? { json: Item["json"]?.S, value: valueOf(Item) } : {};
  }

  async function all(): Promise<Value[]> {
    const query = {
      TableName,
      KeyConditionExpression: "pk = :pk",
      ExpressionAttributeValues: { ":pk": { S: partition } },
      ConsistentRead: true,
    };
    const values: Value[] = [];
    for await (const { Items = [] } of paginateQuery({ client }, query)) values.push(...Items.map(valueOf));
    return values;
  }

  return { read, get: async (id) => (await read(id)).value, all };
}

export async function conditionHeld(write: Promise<unknown>): Promise<boolean> {
  try {
    await write;
    return true;
  } catch (error) {
    if (error instanceof ConditionalCheckFailedException) return false;
    throw error;
  }
}
