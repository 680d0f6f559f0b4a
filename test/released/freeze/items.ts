import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { ScanCommand } from "@aws-sdk/client-dynamodb";
import { dynamoTokens } from "../../../shared/adapters/aws/access-tokens.ts";
import { dynamoFleet } from "../../../shared/adapters/aws/fleet.ts";
import { dynamoJournal } from "../../../shared/adapters/aws/journal.ts";
import { dynamoLock } from "../../../shared/adapters/aws/lock.ts";
import { dynamoRecords } from "../../../shared/adapters/aws/records.ts";
import { siteRegistry } from "../../../shared/adapters/aws/sites/registry.ts";
import type { Table } from "../../../shared/adapters/aws/table.ts";
import { createToken, revokeToken } from "../../../shared/fleet/access/token.ts";
import { idOf } from "../../../shared/fleet/alerts/alert.ts";
import { sinkStateSchema } from "../../../shared/fleet/alerts/deliver.ts";
import { alertSchema, raised } from "../../../shared/fleet/alerts/episodes.ts";
import type { RecordStore } from "../../../shared/fleet/records.ts";
import { down, siteOutages, siteSilences } from "../../../shared/fleet/sites/outage.ts";
import { fleetRecorder } from "../../../shared/fleet/state/recorder.ts";
import { leaseSchema } from "../../../shared/fleet/sweep/sweep.ts";
import type { PassResult } from "../../../shared/reconcile/pass.ts";
import { planEntry } from "../../shared/runtime/backends.ts";
import { key } from "../table.ts";

const time = "2026-01-01T00:00:00.000Z";
const now = Date.parse(time);
const { site } = key;

export function raiseAlert(records: RecordStore) {
  const topic = { kind: "SiteSilent", site } as const;
  const fault = { code: "SiteSilent", message: "It has sent nothing.", since: time };
  return records("alert", alertSchema).change(idOf(topic), (last) => raised(last, topic, fault, now));
}

/** Has each store write one item. */
export async function fillTable(table: Table, result: PassResult) {
  const [records, tokens, lock] = [dynamoRecords(table), dynamoTokens(table), dynamoLock(table)];
  const concerns = ["membership"] as const;
  const triggers = [{ id: "e1", type: "dev.reknit.pod.deleted", reason: "Deleted" }];
  const forwarder = { forwarderVersion: "0.1.0", resyncMs: 60_000, queueLagMs: 38 };
  const pass = { id: "p", key, concerns, triggers, deadline: now, tookMs: 1, forwarder, result };

  await lock.raise(key, { concerns, triggers, since: now });
  await lock.take(key, { owner: "a", now, expiresAt: now + 35_000, concerns, begunAt: now });
  await fleetRecorder(dynamoFleet(table), { now: () => now })(pass);
  const { record } = await createToken(
    tokens,
    { name: "on-call", role: "operator", sites: [site], lifeMs: 1e9 },
    now,
  );
  await revokeToken(tokens, record.id, now);
  await siteRegistry(table).put({
    version: 1,
    name: site,
    server: { url: "https://test.example", ca: "PEM", tlsServerName: "kubernetes" },
    namespaces: [key.namespace],
    sender: { id: "AROAFORWARDER00000001", arn: "arn:aws:iam::111122223333:role/forwarder" },
    operators: [{ id: "AIDAOPERATOR000000001" }],
    credentials: { kind: "token", secretName: "reknit/sites/test/token" },
    addedAt: time,
  });
  await raiseAlert(records);
  await records("alert-sink", sinkStateSchema).change("chat", () => ({
    owner: "a",
    until: now,
    failures: 2,
  }));
  await siteOutages(records).change(site, (last) => down(last, site, "refused", now));
  await siteSilences(records).change(site, () => ({
    site,
    state: "silent" as const,
    since: now,
  }));
  await records("sweep", leaseSchema).change("lease", () => ({ owner: "a", until: now }));
  await dynamoJournal(table, 36_500).append(planEntry(key, time, randomBytes(400_000).toString("base64")));

  // The entry is large only so that it gets a second part. A small one takes its place.
  const { Items = [] } = await table.client.send(new ScanCommand({ TableName: table.name }));
  const packed = gzipSync(JSON.stringify(planEntry(key, time)));
  const halves = { journal: packed.subarray(0, 100), "journal-part": packed.subarray(100) };
  return Items.map((item) => {
    const half = halves[item["pk"]!.S!.split("#")[0]!];
    return half ? { ...item, gzip: { B: half } } : item;
  });
}
