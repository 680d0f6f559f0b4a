import { randomInt } from "node:crypto";
import pMap from "p-map";
import * as z from "zod";
import { alertsIn } from "../alerts/alerts.ts";
import type { AlertsConfig } from "../alerts/config.ts";
import { siteOutageSchema } from "../sites/outage.ts";
import { everything, siteRank } from "../state/rank.ts";
import type { SiteRow } from "../state/rows.ts";
import { expectSite, type FleetStore } from "../state/store.ts";
import { sweepClusters } from "./clusters.ts";
import type { Sweep, SweepDependencies } from "./context.ts";
import { type Known, sweepSite, siteSilenceSchema } from "./site.ts";
import type { TableWatch } from "./table-down.ts";

export const sweepEveryMs = 60_000;
/** A sweep is over before the next is due. */
export const sweepMs = 50_000;
/** A site's list may take ten of these seconds. */
const lastStartMs = 15_000;
/** Pages that fall due close together share a sweep. The margin is for the clock of whoever runs it. */
const extraSweep = { soonestMs: 5000, marginMs: 250 };
const sitesAtOnce = 100;
const pageSize = 200;

export const leaseSchema = z.object({ owner: z.string(), until: z.number() });

export interface Bounds {
  deadline: number;
  signal?: AbortSignal;
}

/**
 * Finds what no event tells of. Each step stands alone, so one that fails or is cut short loses nothing and stops no other.
 * While one sweep runs, another does nothing, since the slower could raise again what the faster resolved.
 */
export async function runSweep(
  dependencies: SweepDependencies,
  config: AlertsConfig,
  bounds: Bounds,
  table?: TableWatch,
): Promise<void> {
  const leases = dependencies.records("sweep", leaseSchema);
  const own = { owner: crypto.randomUUID(), until: bounds.deadline + 5000 };
  const began = dependencies.now();
  const held = await leases
    .change("lease", (last) => (last && last.until > dependencies.now() ? last : own))
    .catch(async (error: unknown) => {
      await table?.note(began, { error });
      throw error;
    });
  await table?.note(began);
  if (held?.owner !== own.owner) return;
  const dueAt: number[] = [];
  try {
    await sweepAll(dependencies, config, bounds, dueAt);
  } finally {
    await leases.change("lease", (last) => (last?.owner === own.owner ? undefined : last));
    const waitMs = dueAt.reduce((first, time) => Math.min(first, time), Infinity) - dependencies.now();
    if (waitMs < sweepEveryMs)
      await dependencies.sweepIn?.(Math.max(waitMs + extraSweep.marginMs, extraSweep.soonestMs));
  }
}

async function sweepAll(
  dependencies: SweepDependencies,
  config: AlertsConfig,
  { deadline, signal }: Bounds,
  dueAt: number[],
): Promise<void> {
  const alerts = alertsIn(dependencies);
  const [open, known] = await Promise.all([alerts.open(), knownSites(dependencies)]);
  // Read last, so that a site that was just added is never taken for a removed one.
  const sites = await dependencies.sites();
  const isOver = (): boolean => dependencies.now() > deadline - lastStartMs || Boolean(signal?.aborted);
  const sweep = { ...dependencies, alerts, config, sites, open, dueAt, isOver };

  const named = new Set([...known.keys(), ...open.flatMap(({ topic }) => topic.site ?? [])]);
  const unseen = [...known].filter(
    ([, { trouble, vigil }]) => trouble?.state === "down" || vigil?.state === "unreachable",
  );
  const steps = [
    () => sweepDeadLetters(sweep),
    () => sweepClusters(sweep, new Set(unseen.map(([name]) => name))),
    ...[...named].filter((name) => !sites.has(name)).map((name) => () => removeSite(name, sweep)),
    ...rotated([...sites]).map(([name, site]) => async () => {
      const row = known.get(name)?.row ?? (await expectSite(dependencies.fleet, name, dependencies.now()));
      await sweepSite(row, site, known.get(name) ?? {}, sweep);
    }),
  ];
  await pMap(steps, (step) => (isOver() ? undefined : step()), {
    concurrency: sitesAtOnce,
    stopOnError: false,
  });
  if (isOver() && !signal?.aborted)
    dependencies.log.warn("The sweep ran out of time. The next starts elsewhere.");
}

async function knownSites({ fleet, records }: SweepDependencies): Promise<Map<string, Known>> {
  const [rows, troubles, vigils] = await Promise.all([
    siteRows(fleet),
    records("trouble", siteOutageSchema).all(),
    records("vigil", siteSilenceSchema).all(),
  ]);
  const known = new Map<string, Known>(rows.map((row) => [row.name, { row }]));
  for (const trouble of troubles) known.set(trouble.site, { ...known.get(trouble.site), trouble });
  for (const vigil of vigils) known.set(vigil.site, { ...known.get(vigil.site), vigil });
  return known;
}

async function siteRows(fleet: FleetStore, after = everything.after): Promise<SiteRow[]> {
  const page = await fleet.rankedSites({ ...everything, after, limit: pageSize });
  const last = page[pageSize - 1];
  return last ? [...page, ...(await siteRows(fleet, siteRank(last)))] : page;
}

async function sweepDeadLetters(sweep: Sweep): Promise<void> {
  if (!sweep.countDeadLetters) return;
  const queues = Object.entries(await sweep.countDeadLetters()).filter(([, count]) => count > 0);
  const counts = queues.map(([name, count]) => `${count} for ${name}`).join(", ");
  const fault = {
    code: "DeadLetters",
    message: `Events were refused, or kept failing: ${counts}. List them and send them again with: reknit redrive`,
    since: new Date(sweep.now()).toISOString(),
  };
  await sweep.alerts.set({ kind: "DeadLetters" }, queues.length > 0 ? fault : undefined);
}

/** Its journal and locks have a time to live, and are left to it. */
async function removeSite(site: string, { open, alerts, records, fleet, log }: Sweep): Promise<void> {
  for (const { topic } of open) if (topic.site === site) await alerts.set(topic, undefined);
  await records("trouble", siteOutageSchema).change(site, () => undefined);
  await records("vigil", siteSilenceSchema).change(site, () => undefined);
  await fleet.removeSite(site);
  log.info(`Site ${site} was removed, and so is its live state`, { site });
}

/** If time runs out, it is not always the same sites that go without. */
function rotated<Item>(items: Item[]): Item[] {
  const first = randomInt(items.length + 1);
  return [...items.slice(first), ...items.slice(0, first)];
}
