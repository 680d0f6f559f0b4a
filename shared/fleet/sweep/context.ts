import type { Queue } from "../../model/queue.ts";
import type { Topic } from "../alerts/alert.ts";
import type { Alerts, AlertsDependencies, OpenAlert } from "../alerts/alerts.ts";
import type { AlertsConfig } from "../alerts/config.ts";
import type { Site } from "../sites/site.ts";
import type { FleetStore } from "../state/store.ts";

/** How many rows the sweep reads at once. */
export const pageSize = 200;

export interface SweepDependencies extends AlertsDependencies {
  fleet: FleetStore;
  queue: Queue;
  /** Every site, by name. One that is missing counts as removed, so reject rather than leave any out. */
  sites(): Promise<Map<string, Site>>;
  /** True while another process has the site's Lease, or none has. */
  standsBy?(site: string): boolean;
  /** Makes a small read at every site. On AWS, a site that is lost with its forwarder would otherwise go unnoticed. */
  probesSites?: boolean;
  /** Asks for one more sweep after the delay, so that a page does not wait for the schedule. */
  sweepIn?(delayMs: number): Promise<void>;
  /** By queue. Left out where there are no dead-letter queues. */
  countDeadLetters?(): Promise<Record<string, number>>;
}

/** What the parts of one sweep share. */
export interface Sweep extends Omit<SweepDependencies, "sites"> {
  alerts: Alerts;
  config: AlertsConfig;
  sites: Map<string, Site>;
  /** The alerts that were open as the sweep began. */
  open: OpenAlert[];
  /** When each alert that is not yet due will be. */
  dueAt: number[];
  /** Once this is true, no further site or cluster is begun. */
  isOver(): boolean;
}

/** Whether a fault has lasted long enough to page. If it has not, another sweep will run when it has. */
export function isDue(since: number, afterMs: number, sweep: Sweep): boolean {
  if (sweep.now() >= since + afterMs) return true;
  sweep.dueAt.push(since + afterMs);
  return false;
}

export async function resolveAlerts(sweep: Sweep, matches: (topic: Topic) => boolean): Promise<void> {
  for (const { topic } of sweep.open) if (matches(topic)) await sweep.alerts.set(topic, undefined);
}
