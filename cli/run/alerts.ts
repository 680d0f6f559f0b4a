import { isReadOnce } from "../../shared/base/files/settings.ts";
import { readAlertsFile } from "../../shared/fleet/alerts/config-file.ts";
import { type AlertsConfig, noSinks } from "../../shared/fleet/alerts/config.ts";
import { takes } from "../../shared/fleet/alerts/routing.ts";

export interface AlertFlags {
  alerts?: string;
  alertsState?: string;
}

interface Opened {
  config: AlertsConfig;
  reread: () => Promise<AlertsConfig>;
  pagesFor: (site: string) => boolean;
}

export async function openAlerts({ alerts, alertsState }: AlertFlags): Promise<Opened> {
  if (alertsState !== undefined && alerts === undefined) throw new Error("--alerts-state needs --alerts.");
  const read = async (): Promise<AlertsConfig> => (alerts === undefined ? noSinks : readAlertsFile(alerts));
  let config = await read();
  const reread = async (): Promise<AlertsConfig> =>
    alerts && isReadOnce(alerts) ? config : (config = await read());
  const pagesFor = (site: string): boolean =>
    config.sinks.some((sink) => takes(sink, { kind: "NeedsAttention", site }));
  return { config, reread, pagesFor };
}
