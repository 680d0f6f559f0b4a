import { withdrawSite } from "../../shared/adapters/aws/access-tokens.ts";
import { dynamoFleet } from "../../shared/adapters/aws/fleet.ts";
import { dynamoRecords } from "../../shared/adapters/aws/records.ts";
import { deleteSecret } from "../../shared/adapters/aws/secrets.ts";
import { siteCacheMs } from "../../shared/adapters/aws/sites/admission.ts";
import type { Table } from "../../shared/adapters/aws/table.ts";
import { messageOf } from "../../shared/base/errors.ts";
import { silent } from "../../shared/base/log.ts";
import { alertsIn } from "../../shared/fleet/alerts/alerts.ts";
import { siteOutages, siteSilences } from "../../shared/fleet/sites/outage.ts";
import type { StackFlags } from "../flags/stack.ts";
import { page } from "../output/screen.ts";
import { print } from "../output/structured.ts";
import { inStack } from "../stack.ts";

export function removeSite(name: string, flags: StackFlags): Promise<void> {
  return inStack(flags, async (stack) => {
    const { credentials } = await stack.site(name);
    // First, so that the functions stop even if the token cannot be deleted.
    await stack.registry.remove(name);
    await forgetSite(stack.table, name);
    if (credentials.kind === "token")
      await deleteSecret(credentials.secretName, stack.connection).catch((error: unknown) => {
        const left = `Removed ${name}, but its secret ${credentials.secretName} is still there`;
        throw new Error(`${left}: ${messageOf(error)}`, { cause: error });
      });
    print(flags.output, { site: name, removed: true }, () =>
      page([
        `Removed ${name}. Within ${siteCacheMs / 1000} s, its events become dead letters.`,
        "To stop them and revoke Reknit's access, run there: helm uninstall reknit -n reknit",
      ]),
    );
  });
}

/** Clears what the table keeps under a site's name, so that a later site of that name inherits none of it. */
export async function forgetSite(table: Table, name: string): Promise<void> {
  await withdrawSite(table, name);
  await dynamoFleet(table).removeSite(name);
  const records = dynamoRecords(table);
  // The next sweep tells the sinks.
  const alerts = alertsIn({ records, deliverIn: async () => {}, log: silent, now: Date.now });
  for (const { topic } of await alerts.open()) if (topic.site === name) await alerts.set(topic, undefined);
  await siteOutages(records).change(name, () => undefined);
  await siteSilences(records).change(name, () => undefined);
}
