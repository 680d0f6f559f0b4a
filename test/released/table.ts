import { dynamoTokens } from "../../shared/adapters/aws/access-tokens.ts";
import { dynamoFleet } from "../../shared/adapters/aws/fleet.ts";
import { dynamoJournal } from "../../shared/adapters/aws/journal.ts";
import { dynamoLock } from "../../shared/adapters/aws/lock.ts";
import { dynamoRecords } from "../../shared/adapters/aws/records.ts";
import { siteRegistry } from "../../shared/adapters/aws/sites/registry.ts";
import type { Table } from "../../shared/adapters/aws/table.ts";
import { sinkStateSchema } from "../../shared/fleet/alerts/deliver.ts";
import { alertSchema } from "../../shared/fleet/alerts/episodes.ts";
import { siteOutages, siteSilences } from "../../shared/fleet/sites/outage.ts";
import { everything } from "../../shared/fleet/state/rank.ts";
import { leaseSchema } from "../../shared/fleet/sweep/sweep.ts";

export const key = { site: "test", namespace: "shop", name: "cache" };

/** By kind of item, how today's code reads it. */
export function readersOf(table: Table): Record<string, () => Promise<unknown>> {
  const [fleet, records] = [dynamoFleet(table), dynamoRecords(table)];
  const stretch = { ...everything, limit: 10 };
  return {
    lock: () => dynamoLock(table).read(key),
    journal: () => dynamoJournal(table).read(key),
    fleet: () =>
      Promise.all([fleet.cluster(key), fleet.rankedClusters(stretch).then(({ length }) => length)]),
    "fleet-site": () => fleet.rankedSites(stretch),
    token: () => dynamoTokens(table).list(),
    site: () => siteRegistry(table).get(key.site),
    alert: () => records("alert", alertSchema).all(),
    "alert-sink": () => records("alert-sink", sinkStateSchema).all(),
    trouble: () => siteOutages(records).all(),
    vigil: () => siteSilences(records).all(),
    sweep: () => records("sweep", leaseSchema).all(),
  };
}

/** The samples are JSON, so they hold an item's binary attributes in base64. */
export function withBinaries<From, To>(item: Record<string, { B?: From }>, convert: (value: From) => To) {
  return Object.fromEntries(
    Object.entries(item).map(([name, value]) => [name, value.B ? { B: convert(value.B) } : value]),
  ) as Record<string, { B: To }>;
}
