import { lastReportOf } from "../../shared/inspect/diagnose/last-report.ts";
import type { StoredLoss } from "../../shared/model/status.ts";
import { acknowledgement, lossFinding, unacknowledgedLosses } from "../../shared/reconcile/losses.ts";
import { changeSpec, readCluster } from "../clusters.ts";
import { findingList, headline } from "../output/parts.ts";
import { page } from "../output/screen.ts";
import type { Prompt } from "../prompt.ts";
import type { Scope } from "../scope.ts";

export interface AcknowledgementFlags {
  loss?: string;
  yes?: boolean;
}

export interface Acknowledgement {
  namespace: string;
  name: string;
  losses: StoredLoss[];
}

/** Shows the standing losses, and acknowledges no other than those shown. Undefined if the person says no. */
export async function acknowledgeLosses(
  scope: Scope,
  given: string,
  { loss: wanted, yes }: AcknowledgementFlags,
  { screen, show, confirm }: Prompt,
): Promise<Acknowledgement | undefined> {
  const cluster = await readCluster(scope, given);
  const report = lastReportOf(cluster);
  const { namespace, name } = report;
  const losses = unacknowledgedLosses(cluster).filter(({ id }) => wanted === undefined || id === wanted);
  if (losses.length === 0)
    throw new Error(`${namespace}/${name} has no loss ${wanted ? `${wanted} ` : ""}to acknowledge.`);
  const findings = losses.map(({ id, severity, message, at }) => ({
    ...lossFinding({ severity, message: `${message} (loss ${id})` }),
    since: at,
  }));
  show(`${page(headline(screen, report), findingList(screen, findings, Date.now()))}\n`);

  if (!yes && !confirm) throw new Error("There is no terminal to ask on. To acknowledge this, pass --yes.");
  if (!yes && !(await confirm?.("Acknowledge this? [y/N] "))) return undefined;

  // A person may have taken minutes to read it, while another acknowledged something else.
  const latest = await readCluster(scope, given);
  const ids = losses.map(({ id }) => id);
  await changeSpec(scope, cluster, acknowledgement(latest, ids));
  return { namespace, name, losses: losses.map((loss) => ({ ...loss, acknowledged: true })) };
}
