import { parseAlerts } from "../../fleet/alerts/config-file.ts";
import { type AlertsConfig, noSinks } from "../../fleet/alerts/config.ts";
import type { AwsConnection } from "./clients.ts";
import { readSecret, writeSecret } from "./secrets.ts";

const secretBytes = 65_536;

/** Secrets Manager mistakes a name that ends in a dash and six characters for part of an ARN, hence the slash. */
export function alertsSecretOf(stack: string): string {
  return `${stack}/alerts/sinks`;
}

export async function storeAlerts(
  stack: string,
  config: AlertsConfig,
  connection?: AwsConnection,
): Promise<void> {
  const json = JSON.stringify(config);
  if (Buffer.byteLength(json) > secretBytes)
    throw new Error("The sinks are over the 64 KiB that a secret holds.");
  await writeSecret(alertsSecretOf(stack), json, connection);
}

export async function storedAlerts(stack: string, connection?: AwsConnection): Promise<AlertsConfig> {
  const name = alertsSecretOf(stack);
  const text = await readSecret(name, connection);
  return text === undefined ? noSinks : parseAlerts({ name, text });
}
