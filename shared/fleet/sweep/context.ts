import type { Queue } from "../../model/queue.ts";
import type { Alerts, AlertsDependencies } from "../alerts/alerts.ts";
import type { AlertsConfig } from "../alerts/config.ts";
import type { Site } from "../sites/site.ts";
import type { FleetStore } from "../state/store.ts";

export interface SweepDependencies extends AlertsDependencies {
  fleet: FleetStore;
  queue: Queue;
  /** Every site, by name. One that is missing is taken for removed, so reject rather than leave any out. */
  sites(): Promise<Map<string, Site>>;
  /** True while another process has the site's Lease, or none has. */
  standsBy?(site: string): boolean;
  /** Set where a forwarder can be lost with its site, so that no event comes and no pass fails. */
  probesSites?: boolean;
  /** Has one more sweep run after the delay, so that a page does not wait for the schedule. */
  sweepIn?(delayMs: number): Promise<void>;
  /** By queue. Left out where there are no dead-letter queues. */
  countDeadLetters?(): Promise<Record<string, number>>;
}

/** What the parts of one sweep share. */
export interface Sweep extends Omit<SweepDependencies, "sites"> {
  alerts: Alerts;
  config: AlertsConfig;
  sites: Map<string, Site>;
  /** As the sweep began. */
  open: Awaited<ReturnType<Alerts["open"]>>;
  /** When each alert that is not yet due will be. */
  dueAt: number[];
  /** Once this is true, no further site or cluster is begun. */
  isOver(): boolean;
}
