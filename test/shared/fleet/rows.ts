import type { ClusterRow, Health } from "../../../shared/fleet/state/rows.ts";

export const noon = "2026-01-01T12:00:00.000Z";

/** Fresh at noon. */
export function clusterRow(
  key: string,
  health: Health = "healthy",
  more: Partial<ClusterRow> = {},
): ClusterRow {
  const [site = "", namespace = "", name = ""] = key.split("/");
  const severity = ({ critical: "critical", degraded: "warning" } as const)[health as "critical"];
  return {
    site,
    namespace,
    name,
    health,
    engine: "redisSentinel",
    state: health === "healthy" ? "Healthy" : "Torn",
    summary: "As it is.",
    ready: health === "healthy",
    outdated: false,
    conditions: [],
    concerns: [],
    members: [],
    figures: {},
    findings: severity ? [{ code: "Torn", severity, message: `${key} is torn.`, since: noon }] : [],
    pendingPlans: [],
    heals: [],
    checkedAt: noon,
    staleAt: "2026-01-01T12:05:00.000Z",
    ...more,
  };
}
