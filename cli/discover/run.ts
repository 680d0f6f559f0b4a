import { discover } from "../../shared/inspect/discover/discover.ts";
import { undescribed } from "../../shared/inspect/discover/undescribed.ts";
import type { ScopeFlags } from "../flags/scope.ts";
import { manifests } from "../output/discovery.ts";
import { remark, screenOf } from "../output/screen.ts";
import type { StructuredFormat } from "../output/structured.ts";
import { inScope } from "../scope.ts";

export interface DiscoverFlags extends ScopeFlags {
  output: StructuredFormat;
}

export async function printDiscovered(files: string[], flags: DiscoverFlags): Promise<void> {
  await inScope(files, flags, async (scope) => {
    const { clusters, skipped } = await undescribed(scope, await discover(scope));
    skipped.forEach(remark);
    if (clusters.length + skipped.length === 0) remark(`No database that Reknit recognises ${scope.where}.`);
    // JSON has no comments.
    for (const { namespace, name, notes } of flags.output === "json" ? clusters : [])
      for (const note of notes) remark(`${namespace}/${name}: ${note}`);
    process.stdout.write(manifests(screenOf(process.stdout), flags.output, clusters));
  });
}
