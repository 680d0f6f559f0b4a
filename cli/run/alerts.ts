import { fileRecords } from "../../shared/adapters/local/records.ts";
import { messageOf } from "../../shared/base/errors.ts";
import type { Log } from "../../shared/base/log.ts";
import { readAlertsFile } from "../../shared/fleet/alerts/config-file.ts";
import { type AlertsConfig, noSinks, takes } from "../../shared/fleet/alerts/config.ts";
import { memoryRecords, type RecordStore } from "../../shared/fleet/records.ts";
import { cannot } from "../failure.ts";

export interface AlertFlags {
  alerts?: string;
  alertsState?: string;
}

interface Opened {
  config: AlertsConfig;
  reread: () => Promise<AlertsConfig>;
  records: RecordStore;
  pagesFor: (site: string) => boolean;
}

export async function openAlerts({ alerts, alertsState }: AlertFlags, log: Log): Promise<Opened> {
  if (alertsState !== undefined && alerts === undefined) throw new Error("--alerts-state needs --alerts.");
  const read = async (): Promise<AlertsConfig> => (alerts === undefined ? noSinks : readAlertsFile(alerts));
  let config = await read();
  // Standard input and pipes can be read only once.
  const isReadOnce = alerts === "-" || alerts?.startsWith("/dev/");
  const reread = async (): Promise<AlertsConfig> => (isReadOnce ? config : (config = await read()));
  const pagesFor = (site: string): boolean =>
    config.sinks.some((sink) => takes(sink, { kind: "NeedsAttention", site }));
  if (alertsState === undefined) return { config, reread, pagesFor, records: memoryRecords() };

  const purpose = "keep the alerts' state";
  const onError = (error: unknown): void => log.error(`Cannot ${purpose}: ${messageOf(error)}`);
  const records = await fileRecords(alertsState, onError).catch(cannot(purpose));
  return { config, reread, pagesFor, records };
}
