import type { Entry } from "../../shared/inspect/recording/format.ts";
import { type Filter, passesFilter } from "../../shared/inspect/replay/filter.ts";
import type { Step } from "../../shared/inspect/timeline/step.ts";
import { stepsOf, timeline } from "../../shared/inspect/timeline/timeline.ts";
import { type ClusterPattern, type FilterFlags, filterOf } from "../flags/filter.ts";
import type { KubeconfigFlags } from "../flags/kubeconfig.ts";
import type { ServerFlags } from "../flags/server.ts";
import { latestAtServer } from "../fleet-api.ts";
import { remark, warn } from "../output/screen.ts";
import type { Format } from "../output/structured.ts";
import { entriesInFiles } from "../replay/files.ts";
import { printer } from "../replay/printer.ts";

export interface HistoryFlags extends FilterFlags, KubeconfigFlags, ServerFlags {
  journal?: string[];
  table?: string;
  limit: number;
  output: Format;
}

/** Shows the steps as they were journalled. Unlike replay, it plans nothing again. */
export async function showHistory(cluster: ClusterPattern, flags: HistoryFlags): Promise<void> {
  const { journal, table = "", limit } = flags;
  const filter = filterOf({ ...flags, cluster: [cluster] });
  // Reading one step more than the limit tells whether there are more.
  const steps = await (flags.server
    ? latestAtServer(cluster, flags, limit + 1)
    : journal
      ? latestInFiles(journal, filter, limit + 1)
      : latestInTable(table, filter, limit + 1));
  const truncated = steps.length > limit;
  if (steps.length === 0)
    remark(`The journal has no step of ${cluster.name} that matches the namespace and filters.`);
  if (truncated) remark(`These are the latest ${limit} steps. For more, raise --limit.`);

  const output = printer(flags.output);
  for (const step of steps.slice(-limit)) await output.step(step);
  await output.end({ truncated }, []);
}

async function latestInFiles(paths: string[], filter: Filter, count: number): Promise<Step[]> {
  const { site = "local", namespace = "default" } = filter;
  const joining = timeline();
  let steps: Step[] = [];
  for await (const { entry } of entriesInFiles(paths, { site, namespace, warn, onUndescribed() {} })) {
    if (passesFilter(entry, filter)) steps.push(...joining.add(entry));
    if (steps.length > 2 * count) steps = steps.slice(-count);
  }
  return [...steps, ...joining.end()].slice(-count);
}

async function latestInTable(table: string, filter: Filter, count: number): Promise<Step[]> {
  const { entriesInTable } = await import("../replay/table.ts");
  const entries: Entry[] = [];
  let steps = 0;
  for await (const { entry } of entriesInTable(table, filter, true)) {
    if (!passesFilter(entry, filter)) continue;
    entries.push(entry);
    if (entry.kind !== "outcome") steps += 1;
    if (steps === count) break;
  }
  return stepsOf(entries.toReversed());
}
