import { BatchWriteItemCommand, type DynamoDBClient, type PutItemCommand } from "@aws-sdk/client-dynamodb";
import { expect, test } from "vitest";
import { createApp } from "../../../functions/api/app.ts";
import { dynamoFleet } from "../../../shared/adapters/aws/fleet.ts";
import type { Item } from "../../../shared/adapters/aws/table.ts";
import type { Health } from "../../../shared/fleet/state/rows.ts";
import { clusterRow } from "../../shared/fleet/rows.ts";
import { openAws } from "../../shared/runtime/backends.ts";
import { apiRig } from "./rig.ts";

const healths: Health[] = ["critical", "degraded", "degraded", "unknown"];

/** The items that the store would write for these sites, with 20 clusters each. */
async function itemsOfSites(from: number, to: number) {
  const items: Item[] = [];
  const client = { send: async ({ input }: PutItemCommand) => void items.push(input.Item!) };
  const fleet = dynamoFleet({ client: client as unknown as DynamoDBClient, name: "" });
  for (let site = from; site < to; site += 1) {
    await fleet.putSite({ name: `s${site}`, failing: false });
    for (let n = 0; n < 20; n += 1) await fleet.putCluster(clusterRow(`s${site}/shop/c${n}`, healths[n]));
  }
  return items;
}

test(
  "with 500 sites and 10,000 clusters, a page reads what it does at a tenth of that size",
  { timeout: 900_000 },
  async () => {
    const { table } = (await openAws()).aws;
    const rig = await apiRig();
    const app = createApp({ ...rig.dependencies, fleet: dynamoFleet(table) });
    const few = await rig.grant({ sites: ["s3", "s7", "s41"] });
    let cost = { calls: [] as string[], items: 0 };
    table.client.middlewareStack.add(
      (next, { commandName }) =>
        async (args) => {
          const result = await next(args);
          cost.calls.push(commandName!);
          cost.items += (result.output as { ScannedCount?: number }).ScannedCount ?? 1;
          return result;
        },
      { step: "initialize" },
    );

    async function grow(from: number, to: number) {
      const puts = (await itemsOfSites(from, to)).map((Item) => ({ PutRequest: { Item } }));
      while (puts.length > 0)
        await table.client.send(
          new BatchWriteItemCommand({ RequestItems: { [table.name]: puts.splice(0, 25) } }),
        );
    }
    async function costs() {
      const paths = [
        "clusters",
        "clusters?health=healthy",
        "clusters?site=s7",
        "clusters?search=zz",
        "findings",
        "sites",
      ];
      const found: Record<string, typeof cost> = {};
      for (const [who, { token }] of Object.entries({ all: rig.admin, few })) {
        for (const path of paths) {
          cost = { calls: [], items: 0 };
          const url = `/v1/${path}${path.includes("?") ? "&" : "?"}limit=25`;
          expect((await app.request(url, { headers: { authorization: `Bearer ${token}` } })).status).toBe(
            200,
          );
          found[`${who} ${path}`] = cost;
        }
      }
      cost = { calls: [], items: 0 };
      return found;
    }

    await grow(0, 50);
    const small = await costs();
    await grow(50, 500);
    const large = await costs();

    expect(large).toEqual(small);
    expect(large).toMatchObject({
      "all clusters": { calls: ["QueryCommand"], items: 26 },
      "all sites": { calls: ["QueryCommand"], items: 26 },
      "all clusters?search=zz": { calls: ["QueryCommand"], items: 501 },
      "few clusters": { calls: Array(3).fill("QueryCommand"), items: 60 },
    });
    expect(Object.values(large).flatMap(({ calls }) => calls)).not.toContain("ScanCommand");
  },
);
