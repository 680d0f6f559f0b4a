// `npm run freeze`: writes this version's samples and public names into a folder of their own.
import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { PutItemCommand } from "@aws-sdk/client-dynamodb";
import manifest from "../../../package.json" with { type: "json" };
import { fileRecords } from "../../../shared/adapters/local/records.ts";
import { alertsConfigSchema } from "../../../shared/fleet/alerts/config.ts";
import { eventEntry, captureCluster } from "../../../shared/inspect/recording/capture.ts";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { functionNames, newEvent } from "../../../shared/model/event.ts";
import { emptyFleet, healthy } from "../../functions/api/pages/example-fleet.ts";
import { startLocalAws } from "../../lab/aws/local-aws.ts";
import { jsonLines } from "../../shared/inspect/replay/journals.ts";
import { publicNames } from "../names.ts";
import { key, readersOf, withBinaries } from "../table.ts";
import { siteAfter, tellingPasses } from "./clusters.ts";
import { fillTable, raiseAlert } from "./items.ts";

process.env["AWS_EC2_METADATA_DISABLED"] = "true";

const folder = `test/released/fixtures/${manifest.version}`;
if (existsSync(folder)) throw new Error(`${folder} exists. Delete it only if that version is not released.`);
await mkdir(folder, { recursive: true });
const save = (name: string, values: object[]) => writeFile(`${folder}/${name}.jsonl`, jsonLines(values));

const passes = await tellingPasses();
const sites = await Promise.all(passes.map(siteAfter));
const site = sites[0]!;
const { apiVersion, kind } = statefulClusters;
const object = { kind: "Pod", name: "cache-0", uid: "u0" };
const events = [
  ...functionNames.map((name) =>
    newEvent(name, key, { reason: "Deleted", object, forwarderVersion: manifest.version }),
  ),
  newEvent("cluster-changed", key, { reason: "Recheck", hops: 2 }),
  newEvent("cluster-changed", key, { reason: "Resync", resyncMs: 60_000, others: ["shop/orders"] }),
];
const seen = eventEntry(events[0]!, site.now());

await save("journal", [...passes.flat(), await changeEntry()]);
await save("recording", [seen, ...(await captureCluster(key, [seen.event], site)).entries]);
await save(
  "clusters",
  sites.map(({ kubernetes }) => ({ apiVersion, kind, ...kubernetes.all(statefulClusters)[0] })),
);
await save("events", events);
await save("names", Object.entries(publicNames()));
await save("sinks", [
  alertsConfigSchema.parse({
    dashboardUrl: "https://reknit.example",
    sinks: [
      { name: "chat", type: "slack", url: "https://chat.example", sites: "prod-*" },
      { name: "pager", type: "pagerduty", routingKey: "0".repeat(32) },
      { name: "manager", type: "alertmanager", url: "https://manager.example", headers: { team: "data" } },
      { name: "hook", type: "webhook", url: "https://hook.example", secret: "0".repeat(32) },
    ],
  }),
]);
await raiseAlert(await fileRecords(`${folder}/alerts-state.json`, console.error));

const aws = await startLocalAws();
const items = await fillTable(aws.table, site.result);
for (const Item of items)
  await aws.table.client.send(new PutItemCommand({ TableName: aws.table.name, Item }));
await save(
  "items",
  items.map((item) => withBinaries(item, (bytes: Uint8Array) => Buffer.from(bytes).toString("base64"))),
);
await save(
  "items-as-read",
  await Promise.all(Object.entries(readersOf(aws.table)).map(async ([name, read]) => [name, await read()])),
);
await aws.stop();

async function changeEntry() {
  const { app, fleet, tokenFor } = emptyFleet();
  await fleet.putCluster(healthy("test/shop/cache"));
  const headers = { authorization: `Bearer ${(await tokenFor("operator")).token}` };
  return (await (
    await app.request("/v1/clusters/test/shop/cache/reconcile", { method: "POST", headers })
  ).json()) as object;
}
