import { memoryFleet } from "../../shared/adapters/local/fleet.ts";
import { silent as log } from "../../shared/base/log.ts";
import { severityOf } from "../../shared/fleet/alerts/alert.ts";
import { alertsIn } from "../../shared/fleet/alerts/alerts.ts";
import { alerting } from "../../shared/fleet/alerts/attention.ts";
import { noSinks } from "../../shared/fleet/alerts/config.ts";
import type { Site } from "../../shared/fleet/sites/site.ts";
import { fleetRecorder } from "../../shared/fleet/state/recorder.ts";
import type { SweepDependencies } from "../../shared/fleet/sweep/context.ts";
import { runSweep, sweepEveryMs, sweepMs } from "../../shared/fleet/sweep/sweep.ts";
import { sleep } from "./clock.ts";
import type { Stage } from "./stage.ts";

/** The real alerts and sweep. `stage.page` follows the open critical alerts. Gives what must run after each pass. */
export function startPager(
  stage: Stage,
  { queue, records }: Pick<SweepDependencies, "queue" | "records">,
  name: string,
  site: Site,
) {
  let extraSweep: NodeJS.Timeout | undefined;
  const dependencies = {
    log,
    queue,
    now: () => Date.now(),
    records,
    fleet: memoryFleet(),
    sites: async () => new Map([[name, site]]),
    async sweepIn(delayMs: number) {
      clearTimeout(extraSweep);
      extraSweep = setTimeout(sweep, delayMs);
    },
    // Called whenever an alert is raised or resolved, so that the sinks are told.
    async deliverIn() {
      const page = (await alerts.open()).find(({ topic }) => severityOf(topic) === "critical");
      if (page?.code !== stage.page) stage.note("pager", page ? `${page.code}: ${page.message}` : "resolved");
      stage.page = page?.code;
    },
  };
  const alerts = alertsIn(dependencies);

  function sweep() {
    runSweep(dependencies, noSinks, { deadline: Date.now() + sweepMs }).catch((error: unknown) =>
      stage.note("sweep", String(error)),
    );
  }

  async function keepSweeping() {
    for (await sleep(stage.dice.next() * sweepEveryMs); ; await sleep(sweepEveryMs)) sweep();
  }
  void keepSweeping();
  return alerting(alerts, fleetRecorder(dependencies.fleet, { now: dependencies.now }));
}
