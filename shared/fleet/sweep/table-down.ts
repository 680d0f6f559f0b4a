import { messageOf } from "../../base/errors.ts";
import { pageAfterMs } from "../../model/plan.ts";
import { type AlertsDependencies, alertsIn } from "../alerts/alerts.ts";
import type { AlertsConfig } from "../alerts/config.ts";
import { type Bounds, deliver } from "../alerts/deliver.ts";
import { memoryRecords } from "../records.ts";

const topic = { kind: "TableDown" } as const;
/** Sweeps do not begin exactly a minute apart, and one that is a moment early must not put the page off by a minute. */
const jitterMs = 5000;
/** After a longer gap, other instances of the function have swept, and may have found the table well. */
const longestGapMs = 150_000;

export interface TableWatch {
  /** Notes how a sweep's first write to the table went: when it began, and its error if it failed. */
  note(began: number, failure?: { error: unknown }): Promise<void>;
  deliver(config: AlertsConfig, bounds: Bounds): Promise<void>;
}

/** Raises TableDown. Other alerts are kept in the table, so this one is kept in memory, which outlives an invocation. */
export function watchTable({ log, now }: Pick<AlertsDependencies, "log" | "now">): TableWatch {
  const dependencies = { log, now, records: memoryRecords(), deliverIn: async () => {} };
  const alerts = alertsIn(dependencies);
  let down: { since: number; at: number } | undefined;

  return {
    async note(at, failure) {
      down = failure && { since: down && at - down.at < longestGapMs ? down.since : at, at };
      if (!down) return alerts.set(topic, undefined);
      if (at - down.since < pageAfterMs - jitterMs) return;
      const message = `Reknit cannot write to its DynamoDB table, so it heals nothing and sends no other alert: ${messageOf(failure?.error)}`;
      await alerts.set(topic, { code: "TableDown", message, since: new Date(down.since).toISOString() });
    },
    deliver: (config, bounds) => deliver(dependencies, config, bounds),
  };
}
