import type { SiteRecord } from "../../shared/adapters/aws/sites/record.ts";
import type { StackFlags } from "../flags/stack.ts";
import { page, remark } from "../output/screen.ts";
import { print } from "../output/structured.ts";
import { type Columns, table } from "../output/table.ts";
import { inStack } from "../stack.ts";

const columns: Columns<SiteRecord> = {
  NAME: ({ name }) => name,
  CREDENTIALS: ({ credentials }) => credentials.kind,
  NAMESPACES: ({ namespaces }) => namespaces.join() || "(all)",
  SENDER: ({ sender }) => sender.arn?.split(":").at(-1) ?? sender.id,
  SERVER: ({ server }) => server.url,
};

export function listSites(flags: StackFlags): Promise<void> {
  return inStack(flags, async ({ registry }) => {
    const sites = await registry.list();
    if (sites.length === 0) remark(`Stack "${flags.stack}" has no sites. Register one with: reknit site add`);
    print(flags.output, { sites }, (screen) => page(table(screen, sites, columns)));
  });
}
