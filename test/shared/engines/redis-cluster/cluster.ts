import { expect } from "vitest";
import {
  type ClusterSite,
  clusterSite,
  type ClusterSiteOptions,
} from "../../../models/redis-cluster-site.ts";
import { blockOf, blocks } from "../../../models/redis-cluster.ts";

export const keys = blocks.flatMap((block) => [`${block}-a`, `${block}-b`]);

/** A pass each second, while the servers work. */
export async function live(site: ClusterSite, seconds: number) {
  for (let second = 0; second < seconds; second += 1) {
    await site.pass();
    site.elapse(1);
  }
  await site.pass();
}

/** Formed by Reknit, and seen whole with its keys. Of six pods, cache-0 to 2 are the masters, and cache-3 to 5 follow them in turn. */
export async function formed(options?: ClusterSiteOptions, prepare?: (blank: ClusterSite) => unknown) {
  const site = clusterSite(options);
  prepare?.(site);
  await live(site, 1);
  site.elapse(7);
  for (const key of keys) site.write(site.masterOf(blockOf(key))!, key);
  await site.pass();
  site.commands.length = 0;
  return site;
}

export function snapshotOf(site: ClusterSite, name: string) {
  const { data, replid, offset } = site.server(name);
  return { data: new Set(data), position: { replid, offset } };
}

export function restart(site: ClusterSite, name: string, disk: object = {}) {
  const { ip } = site.server(name);
  site.start(name, { config: site.stop(name, "ended").config, ...disk }, ip);
}

export const served = (site: ClusterSite) =>
  blocks
    .flatMap((block) => [...(site.masterOf(block)?.data ?? [])].filter((key) => blockOf(key) === block))
    .toSorted();

export function expectWhole(site: ClusterSite, expected = keys) {
  expect([site.isWhole(), site.takesWrites(), served(site)]).toEqual([true, true, expected.toSorted()]);
}

export const pendingPlan = (site: ClusterSite) => site.status().concerns?.[0]?.pendingPlan;

export function approve(site: ClusterSite) {
  site.edit({ approvedPlan: pendingPlan(site)!.id });
}

/** Opens slot 0 from cache-0 to cache-1, and moves one of its two keys. */
export function halfMigrate(site: ClusterSite) {
  const [source, target] = [site.server("cache-0"), site.server("cache-1")];
  [source.migrating, target.importing] = [target.id, source.id];
  source.data.delete("0-a");
  source.offset += 100;
  site.write(target, "0-a");
  site.tick();
}
