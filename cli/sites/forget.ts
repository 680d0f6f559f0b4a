import { withdrawSite } from "../../shared/access/dynamo.ts";
import { alertsIn } from "../../shared/alerts/alerts.ts";
import type { Table } from "../../shared/aws/table.ts";
import { dynamoFleet } from "../../shared/fleet/dynamo.ts";
import { troubleSchema } from "../../shared/isolation/trouble.ts";
import { silent } from "../../shared/log.ts";
import { dynamoRecords } from "../../shared/records/dynamo.ts";
import { vigilSchema } from "../../shared/sweep/site.ts";

/** Clears what the table keeps under a site's name, so that a later site of that name inherits none of it. */
export async function forgetSite(table: Table, name: string): Promise<void> {
  await withdrawSite(table, name);
  await dynamoFleet(table).removeSite(name);
  const records = dynamoRecords(table);
  // The next sweep tells the sinks.
  const alerts = alertsIn({ records, nudge: async () => {}, log: silent, now: Date.now });
  for (const { topic } of await alerts.open()) if (topic.site === name) await alerts.set(topic, undefined);
  await records("trouble", troubleSchema).change(name, () => undefined);
  await records("vigil", vigilSchema).change(name, () => undefined);
}
