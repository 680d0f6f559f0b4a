import * as z from "zod";
import { loadEngine } from "../../engines/registry.ts";
import { risksInWords } from "../../inspect/advice.ts";
import { clusterRiskSchema } from "../../model/risk.ts";
import { type ClusterRow, clusterRowSchema, type SiteRow, siteRowSchema } from "./rows.ts";

export const clusterViewSchema = clusterRowSchema
  .extend({
    risks: z
      .array(clusterRiskSchema)
      .default([])
      .describe("What it would not survive, without the evidence."),
    stale: z.boolean().describe("Passes fail or have stopped, so nothing here counts as healthy."),
  })
  .meta({ id: "Cluster" });
export type ClusterView = z.infer<typeof clusterViewSchema>;
export type CurrentRow = ClusterRow & Pick<ClusterView, "stale">;

export const siteViewSchema = siteRowSchema
  .extend({ state: z.enum(["failing", "never-heard", "silent", "empty", "ok"]) })
  .meta({ id: "Site" });
export type SiteView = z.infer<typeof siteViewSchema>;

export async function viewOfCluster(row: ClusterRow, now: string): Promise<ClusterView> {
  const engine = row.risks && (await loadEngine(row.engine));
  return { ...rowAsOf(row, now), risks: risksInWords(row, engine) };
}

/** A stale cluster that was healthy shows as unknown. One that was broken still shows as broken. */
export function rowAsOf(row: ClusterRow, now: string): CurrentRow {
  const failure = row.siteFailure ?? row.failure;
  if (!failure && now < row.staleAt) return { ...row, stale: false };
  const unknown = whyUnknown(row);
  return {
    ...row,
    ...((row.ready || row.checkedAt === undefined) && {
      ...unknown,
      since: failure?.time ?? row.staleAt,
    }),
    stale: true,
    ready: false,
    writable: row.writable ? undefined : row.writable,
    health: row.health === "healthy" ? "unknown" : row.health,
    conditions: row.conditions.map((condition) =>
      (condition.type === "Ready") === (condition.status === "True")
        ? { ...condition, status: "Unknown", reason: unknown.state, message: unknown.summary }
        : condition,
    ),
    concerns: row.concerns.map((each) => (each.ready ? { ...each, ...unknown, ready: false } : each)),
    members: row.members.map((each) => (each.health === "ok" ? { ...each, health: "unknown" } : each)),
  };
}

function whyUnknown({ site, siteFailure, failure }: ClusterRow): Pick<ClusterRow, "state" | "summary"> {
  if (siteFailure)
    return {
      state: "SiteUnreachable",
      summary: `Reknit could not reach site ${site}: ${siteFailure.message}`,
    };
  if (failure)
    return { state: "CheckFailed", summary: `Reknit cannot check this cluster: ${failure.message}` };
  return {
    state: "Stale",
    summary: `Reknit has not checked this cluster lately. The state of site ${site} may say why.`,
  };
}

export function viewOfSite(row: SiteRow, now: string): SiteView {
  if (row.failing) return { ...row, state: "failing" };
  // A forwarder with no cluster sends no event, so its silence is no fault.
  if (row.emptyUntil !== undefined && now < row.emptyUntil) return { ...row, state: "empty" };
  if (row.silentAt === undefined) return { ...row, state: "never-heard" };
  return { ...row, state: now < row.silentAt ? "ok" : "silent" };
}

export function isUnhealthy({ state }: SiteView): boolean {
  return state !== "ok" && state !== "empty";
}
