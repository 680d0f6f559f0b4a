import { dynamoRecords } from "../../../../shared/adapters/aws/records.ts";
import { alertsIn } from "../../../../shared/fleet/alerts/alerts.ts";
import { alertsConfigSchema } from "../../../../shared/fleet/alerts/config.ts";
import { deliver } from "../../../../shared/fleet/alerts/deliver.ts";
import { memoryRecords, type RecordStore } from "../../../../shared/fleet/records.ts";
import { type backendNames, openAws } from "../../runtime/backends.ts";

export async function recordsIn(backend: (typeof backendNames)[number]) {
  return backend === "aws" ? dynamoRecords((await openAws()).aws.table) : memoryRecords();
}

/** Alerts on a virtual clock, delivered when the test says. */
export function alertsOn(records: RecordStore, ...sinks: object[]) {
  let time = Date.parse("2026-01-01T00:00:00Z");
  const deliveryDelays: number[] = [];
  const logged: string[] = [];
  const note = (...line: unknown[]) => void logged.push(JSON.stringify(line));
  const dependencies = {
    records,
    deliverIn: async (delayMs: number) => void deliveryDelays.push(delayMs),
    log: { info: note, warn: note, error: note },
    now: () => time,
  };
  const config = alertsConfigSchema.parse({ sinks });
  const alerts = alertsIn(dependencies);
  const topic = (name: string) =>
    ({ kind: "NeedsAttention", site: "paris", namespace: "shop", name }) as const;
  const advance = (ms: number) => void (time += ms);
  return {
    dependencies,
    config,
    alerts,
    deliveryDelays,
    logged,
    advance,
    raise(name: string, message = "It is torn.") {
      advance(1);
      return alerts.set(topic(name), { code: "Torn", message, since: new Date(time).toISOString() });
    },
    resolve(name: string) {
      advance(1);
      return alerts.set(topic(name), undefined);
    },
    deliver: (forMs = 30_000) => deliver(dependencies, config, { deadline: time + forMs }),
  };
}
