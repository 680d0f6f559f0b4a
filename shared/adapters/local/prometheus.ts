import { Counter, Histogram, type Registry } from "prom-client";
import { holdSchema, isWorthShowing } from "../../model/journal.ts";
import type { Meter } from "../../runtime/meter.ts";

export function prometheusMeter(registry: Registry): Meter {
  const registers = [registry];
  const counter = (name: string, help: string, ...labelNames: string[]): Counter =>
    new Counter({ name, help, labelNames, registers });
  const passes = new Histogram({
    name: "reknit_pass_duration_seconds",
    help: "How long passes took. A failed one could not read or write its StatefulCluster.",
    labelNames: ["result"],
    buckets: [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30],
    registers,
  });
  const actions = counter("reknit_actions_total", "Actions, by how they ended.", "result");
  const heals = new Histogram({
    name: "reknit_time_to_heal_seconds",
    help: "How long a cluster had not been Ready when it turned Ready.",
    buckets: [1, 2.5, 5, 10, 30, 60, 300, 1800],
    registers,
  });
  const holds = counter("reknit_holds_total", "Repairs that a pass held back, by cause.", "cause");
  const lockWaits = counter(
    "reknit_lock_waits_total",
    "Times that work was left to the pass that had the cluster's lock.",
  );
  const refusals = counter("reknit_refused_events_total", "Messages that no retry could cure.");
  // A series that starts at its first increment hides that increment from rate().
  for (const result of ["done", "failed"]) passes.zero({ result });
  for (const result of ["done", "failed", "stale", "skipped"]) actions.inc({ result }, 0);
  for (const cause of holdSchema.shape.cause.options) holds.inc({ cause }, 0);

  return {
    pass({ result, tookMs }) {
      passes.observe({ result: result ? "done" : "failed" }, tookMs / 1000);
      for (const outcome of result?.reports.flatMap(({ outcomes }) => outcomes.filter(isWorthShowing)) ?? [])
        actions.inc({ result: outcome.result });
      if (result?.healedAfterMs !== undefined) heals.observe(result.healedAfterMs / 1000);
      for (const { cause } of result?.reports.flatMap((report) => report.holds) ?? []) holds.inc({ cause });
    },
    lockWait: () => lockWaits.inc(),
    refusal: () => refusals.inc(),
  };
}
