import { isFault } from "../../inspect/diagnose/diagnosis.ts";
import { everything } from "./rank.ts";
import { type ClusterRow, healthSchema } from "./rows.ts";
import type { FleetStore } from "./store.ts";
import { type CurrentRow, rowAsOf } from "./views.ts";

/** Findings are the only labels that come and go, so this is what bounds a cluster's series. */
const mostCodes = 10;

/** With no value, there is no series. Prometheus has no other way to say "unknown". */
type Sample = [value: number | boolean | undefined, labels?: Record<string, string>];

interface ClusterGauge {
  help: string;
  labels?: string[];
  samples(cluster: CurrentRow): Sample[];
}

const gauges = {
  reknit_cluster_info: {
    help: "Always 1. The labels give the cluster's engine and mode.",
    labels: ["engine", "mode"],
    samples: ({ engine = "", mode = "" }) => [[1, { engine, mode }]],
  },
  reknit_cluster_health: {
    help: "1 for the cluster's health, and 0 for the other three. A stale cluster is never healthy.",
    labels: ["health"],
    samples: (cluster) => healthSchema.options.map((health) => [health === cluster.health, { health }]),
  },
  reknit_cluster_stale: {
    help: "1 while passes fail or have stopped, or the site cannot be reached.",
    samples: ({ stale }) => [[stale]],
  },
  reknit_cluster_paused: {
    help: "1 while the cluster is paused.",
    samples: ({ paused = false }) => [[paused]],
  },
  reknit_cluster_writable: {
    help: "1 if a client can write, and 0 during an outage. Absent while Reknit cannot tell.",
    samples: ({ writable }) => [[writable]],
  },
  reknit_cluster_waiting_approvals: {
    help: "Plans that wait for a person to approve them.",
    samples: ({ pendingPlans }) => [[pendingPlans.filter(({ approved }) => !approved).length]],
  },
  reknit_cluster_findings: {
    help: "Findings that stand, by severity.",
    labels: ["severity"],
    samples: ({ findings }) =>
      ["critical", "warning"].map((severity) => [
        findings.filter((finding) => finding.severity === severity).length,
        { severity },
      ]),
  },
  reknit_cluster_finding_info: {
    help: `1 for each code among the warnings and critical findings, up to the worst ${mostCodes}.`,
    labels: ["code", "severity"],
    samples({ findings }) {
      const faults = findings.filter(isFault);
      const worst = faults.filter(({ code }, at) => faults.findIndex((each) => each.code === code) === at);
      return worst.slice(0, mostCodes).map(({ code, severity }) => [1, { code, severity }]);
    },
  },
  reknit_cluster_last_pass_timestamp_seconds: {
    help: "When a pass last succeeded, or 0 if none has.",
    samples: ({ checkedAt }) => [[checkedAt === undefined ? 0 : Date.parse(checkedAt) / 1000]],
  },
  reknit_cluster_last_heal_timestamp_seconds: {
    help: "When the cluster last turned Ready after a fault.",
    samples: ({ heals }) => heals.slice(-1).map(({ time }) => [Date.parse(time) / 1000]),
  },
  reknit_cluster_last_time_to_heal_seconds: {
    help: "How long that fault lasted.",
    samples: ({ heals }) => heals.slice(-1).map(({ afterMs }) => [afterMs / 1000]),
  },
} satisfies Record<string, ClusterGauge>;

export type ClusterMetric = keyof typeof gauges;

/** The labels that a metric has besides those that name the cluster. */
export function ownLabelsOf(metric: ClusterMetric): string[] {
  const { labels = [] }: ClusterGauge = gauges[metric];
  return labels;
}

/** By name, since a row's rank may change while the store reads, and it would then be missed or met twice. */
export function everyRow(fleet: FleetStore, sites?: string[], limit = Infinity): Promise<ClusterRow[]> {
  return fleet.clustersByName({ after: "", rankedAfter: everything.after, limit }, sites);
}

/**
 * In Prometheus's text format. Nothing is kept between scrapes, so a cluster's series go with its row.
 * prom-client is not used here: for a large fleet, its gauges would hold up the passes for seconds at each scrape.
 */
export function clusterMetrics(rows: ClusterRow[], now: string): string {
  const clusters = rows.map((row) => ({
    view: rowAsOf(row, now),
    // As on Reknit's alerts in Alertmanager. There, `cluster` usually means the Kubernetes cluster.
    key: formatLabels({ site: row.site, namespace: row.namespace, statefulcluster: row.name }),
  }));
  const families = Object.entries<ClusterGauge>(gauges).map(([name, gauge]) => {
    const lines = [`# HELP ${name} ${gauge.help}`, `# TYPE ${name} gauge`];
    for (const { view, key } of clusters)
      for (const [value, labels] of gauge.samples(view))
        if (value !== undefined)
          lines.push(`${name}{${key}${labels ? `,${formatLabels(labels)}` : ""}} ${Number(value)}`);
    return `${lines.join("\n")}\n`;
  });
  return families.join("");
}

function formatLabels(labels: Record<string, string>): string {
  return Object.entries(labels)
    .map(([name, text]) => `${name}="${text.replaceAll(/["\\\n]/g, escaped)}"`)
    .join(",");
}

function escaped(character: string): string {
  return character === "\n" ? "\\n" : `\\${character}`;
}
