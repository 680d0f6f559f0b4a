import { Metrics } from "@aws-lambda-powertools/metrics";
import { isWorthShowing } from "../../model/journal.ts";
import { formatKey } from "../../model/names.ts";
import type { Meter } from "../../runtime/meter.ts";

/**
 * Embedded metrics: log lines that CloudWatch turns into metrics. It bills for each metric and value
 * of a dimension, so the only dimension is `service`, the stack's name.
 */
export function cloudWatchMeter(stack: string): Meter {
  const metrics = new Metrics({ namespace: "Reknit", serviceName: stack });

  // Lambda freezes a function once it has answered, so nothing is buffered.
  function publish(counts: Record<string, number>): void {
    for (const [name, count] of Object.entries(counts)) metrics.addMetric(name, "Count", count);
    metrics.publishStoredMetrics();
  }

  return {
    pass({ id, key, result, tookMs }) {
      const reports = result?.reports ?? [];
      const outcomes = reports.flatMap((report) => report.outcomes).filter(isWorthShowing);
      metrics.addMetadata("cluster", formatKey(key));
      metrics.addMetadata("pass", id);
      metrics.addMetric("PassDuration", "Milliseconds", tookMs);
      if (result?.healedAfterMs !== undefined)
        metrics.addMetric("TimeToHeal", "Milliseconds", result.healedAfterMs);
      publish({
        Passes: 1,
        FailedPasses: result ? 0 : 1,
        Actions: outcomes.filter((outcome) => outcome.result === "done").length,
        FailedActions: outcomes.filter((outcome) => outcome.result === "failed").length,
        Holds: reports.flatMap((report) => report.holds).length,
      });
    },
    lockWait: () => publish({ LockWaits: 1 }),
    refusal: () => publish({ RefusedEvents: 1 }),
  };
}
