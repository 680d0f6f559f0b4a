import { ConditionalCheckFailedException, UpdateItemCommand } from "@aws-sdk/client-dynamodb";
import { functionNames, routes } from "../../model/event.ts";
import { triggerSchema } from "../../model/journal.ts";
import { type ClusterKey, formatKey } from "../../model/names.ts";
import { allConcerns, type Lock, type LockState } from "../../runtime/lock.ts";
import { getItem } from "./items.ts";
import { type Item, itemKey, number, type Table, ttlAfter } from "./table.ts";

const idleDays = 7;
const triggerSlots = functionNames.map((name) => slotOf(routes[name].type));

interface Update {
  change: string;
  only: string;
  values: Item;
}

/** The attributes are flat, since DynamoDB cannot add to a field of a map that may not exist yet. */
export function dynamoLock(table: Table): Lock {
  async function update(key: ClusterKey, { change, only, values }: Update): Promise<LockState | undefined> {
    const command = new UpdateItemCommand({
      TableName: table.name,
      Key: keyOf(key),
      UpdateExpression: change,
      ConditionExpression: only,
      ExpressionAttributeNames: Object.fromEntries(
        (`${change} ${only}`.match(/#\w+/g) ?? []).map((name) => [name, name.slice(1)]),
      ),
      ExpressionAttributeValues: values,
      ReturnValues: "ALL_NEW",
    });
    try {
      return stateOf((await table.client.send(command)).Attributes);
    } catch (error) {
      if (error instanceof ConditionalCheckFailedException) return undefined;
      throw error;
    }
  }

  return {
    read: async (key) => stateOf(await getItem(table, keyOf(key))),

    raise: (key, { concerns, triggers, since }) =>
      update(key, {
        change: `ADD ${concerns.map((name) => `#pending_${name} :one`).join(", ")} SET #ttl = :ttl, #${slotOf(triggers[0]?.type)} = :triggers`,
        only: concerns
          .map((name) => `attribute_not_exists(#begun_${name}) OR #begun_${name} < :since`)
          .join(" OR "),
        values: {
          ":one": number(1),
          ":ttl": ttlAfter(idleDays),
          ":triggers": { S: JSON.stringify(triggers) },
          ":since": number(since),
        },
      }),

    take(key, { owner, now, expiresAt, concerns, begunAt, resync }) {
      const pending = concerns.map((name) => `#pending_${name}`);
      const raising = resync ? `ADD ${pending.map((name) => `${name} :one`).join(", ")} ` : "";
      const starts = [...concerns.map((name) => `#begun_${name}`), ...(resync ? ["#resyncedAt"] : [])];
      return update(key, {
        change: `${raising}SET #ttl = :ttl, #owner = :owner, #expiresAt = :expiresAt, ${starts.map((name) => `${name} = :begunAt`).join(", ")}`,
        only: [
          "(attribute_not_exists(#owner) OR #owner = :owner OR #expiresAt < :now)",
          ...(resync ? [] : pending.map((name) => `attribute_exists(${name})`)),
        ].join(" AND "),
        values: {
          ...(resync && { ":one": number(1) }),
          ":ttl": ttlAfter(idleDays),
          ":owner": { S: owner },
          ":now": number(now),
          ":expiresAt": number(expiresAt),
          ":begunAt": number(begunAt),
        },
      });
    },

    async release(key, { owner = "", pending }) {
      const cleared = [
        "owner",
        "expiresAt",
        ...allConcerns.map((name) => `pending_${name}`),
        ...triggerSlots,
      ];
      const unchanged = allConcerns.map((name) =>
        pending[name] === undefined
          ? `attribute_not_exists(#pending_${name})`
          : `#pending_${name} = :${name}`,
      );
      const counts = Object.entries(pending).map(([name, count]) => [`:${name}`, number(count)] as const);
      const released = await update(key, {
        change: `REMOVE ${cleared.map((name) => `#${name}`).join(", ")}`,
        only: ["#owner = :owner", ...unchanged].join(" AND "),
        values: { ":owner": { S: owner }, ...Object.fromEntries(counts) },
      });
      return released !== undefined;
    },

    async abandon(key, owner) {
      const values = { ":owner": { S: owner } };
      await update(key, { change: "REMOVE #owner, #expiresAt", only: "#owner = :owner", values });
    },
  };
}

function keyOf(key: ClusterKey): Item {
  return itemKey(`lock#${formatKey(key)}`, "lock");
}

/** The attribute that holds the triggers of one type of event. */
function slotOf(type: string = routes["cluster-changed"].type): string {
  return `triggers_${type.replace("dev.reknit.", "").replaceAll(".", "_")}`;
}

function stateOf(item: Item = {}): LockState {
  const numberAt = (name: string): number | undefined => (item[name] ? Number(item[name].N) : undefined);
  const byConcern = (prefix: string): LockState["pending"] =>
    Object.fromEntries(
      allConcerns.filter((name) => item[prefix + name]).map((name) => [name, numberAt(prefix + name)]),
    );
  return {
    owner: item["owner"]?.S,
    expiresAt: numberAt("expiresAt"),
    pending: byConcern("pending_"),
    begunAt: byConcern("begun_"),
    resyncedAt: numberAt("resyncedAt"),
    triggers: triggerSlots.flatMap((slot) => triggerSchema.array().parse(JSON.parse(item[slot]?.S ?? "[]"))),
  };
}
