import { messageOf } from "../../base/errors.ts";
import { type AlertsConfig, noSinks } from "../alerts/config.ts";
import { type Bounds, deliver, forgetDelivered } from "../alerts/deliver.ts";
import type { SweepDependencies } from "./context.ts";
import { runSweep } from "./sweep.ts";
import { watchTable } from "./table-down.ts";

const rereadMs = 30_000;

export interface Sweeper {
  /** Runs on the schedule. It delivers too, to repeat open alerts and in case a `deliverIn` was lost. */
  sweep(bounds: Bounds): Promise<void>;
  /** Runs when `deliverIn` asks for it. */
  deliver(bounds: Bounds): Promise<void>;
}

/** It reads the sinks' configuration again every so often. While that cannot be read, the last good one is used. */
export function sweeperOn(
  dependencies: SweepDependencies,
  readConfig: () => Promise<AlertsConfig>,
  first?: AlertsConfig,
): Sweeper {
  let kept = first && { config: first, readAt: dependencies.now() };
  const table = watchTable(dependencies);

  async function config(): Promise<AlertsConfig> {
    const readAt = dependencies.now();
    if (kept && readAt - kept.readAt < rereadMs) return kept.config;
    try {
      kept = { config: await readConfig(), readAt };
    } catch (error) {
      if (!kept) throw error;
      dependencies.log.error(`Keeping the sinks as they were: ${messageOf(error)}`);
      kept = { ...kept, readAt };
    }
    return kept.config;
  }

  /** The sweep also gets silent sites healed, so it runs even if the sinks cannot be read. */
  async function sweep(reading: Promise<AlertsConfig>, bounds: Bounds): Promise<void> {
    const read = await reading.catch(() => noSinks);
    await runSweep(dependencies, read, bounds, table).finally(() => table.deliver(read, bounds));
  }

  async function tidyAndDeliver(read: AlertsConfig, bounds: Bounds): Promise<void> {
    await forgetDelivered(dependencies, read);
    await deliver(dependencies, read, bounds);
  }

  return {
    deliver: async (bounds) => deliver(dependencies, await config(), bounds),
    async sweep(bounds) {
      const reading = config();
      const both = [sweep(reading, bounds), reading.then((read) => tidyAndDeliver(read, bounds))];
      const failed = (await Promise.allSettled(both)).filter((result) => result.status === "rejected");
      const errors = failed.flatMap(({ reason }) => causesOf(reason));
      const [cause] = errors;
      const message = `${errors.length} of the sweep's steps failed. The first: ${messageOf(cause)}`;
      if (errors.length > 0) throw new Error(message, { cause });
    },
  };
}

function causesOf(error: unknown): unknown[] {
  return error instanceof AggregateError ? error.errors.flatMap(causesOf) : [error];
}
