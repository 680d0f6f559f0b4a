import { withdrawSite } from "../../shared/adapters/aws/access-tokens.ts";
import { dynamoFleet } from "../../shared/adapters/aws/fleet.ts";
import { dynamoRecords } from "../../shared/adapters/aws/records.ts";
import type { Table } from "../../shared/adapters/aws/table.ts";
import { silent } from "../../shared/base/log.ts";
import { alertsIn } from "../../shared/fleet/alerts/alerts.ts";
import { siteOutageSchema } from "../../shared/fleet/sites/outage.ts";
import { siteSilenceSchema } from "../../shared/fleet/sweep/site.ts";

/** Clears what the table keeps under a site's name, so that a later site of that name inherits none of it. */
export async function forgetSite(table: Table, name: string): Promise<void> {
  await withdrawSite(table, name);
  await dynamoFleet(table).removeSite(name);
  const records = dynamoRecords(table);
  // The next sweep tells the sinks.
  const alerts = alertsIn({ records, deliverIn: async () => {}, log: silent, now: Date.now });
  for (const { topic } of await alerts.open()) if (topic.site === name) await alerts.set(topic, undefined);
  await records("trouble", siteOutageSchema).change(name, () => undefined);
  await records("vigil", siteSilenceSchema).change(name, () => undefined);
}
