import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { waiting } from "../../../lab/until.ts";
import { startRun } from "../../command.ts";
import { startSite } from "./site.ts";

const { until } = waiting(async () => "");

export interface IdleFleet {
  built: { folder: string };
  clusters: number;
  neighbours?: number;
  flags: string[];
}

async function startFleet({ built, clusters, neighbours, flags }: IdleFleet) {
  const site = await startSite(clusters, neighbours);
  const kubeconfig = join(built.folder, `kubeconfig-${site.port}`);
  await writeFile(kubeconfig, site.kubeconfig());
  return { site, clusters, reknit: startRun(built, kubeconfig, flags) };
}

/** Runs a `reknit run` on each of some healthy fleets, all at the same time, and gives what each used once it was warm. */
export async function usageOf(fleets: IdleFleet[], { warmMs, forMs }: { warmMs: number; forMs: number }) {
  const running = await Promise.all(fleets.map(startFleet));
  const read = () => running.map(({ site, reknit }) => ({ ...site.seen, cpuMs: reknit.cpuMs() }));
  try {
    for (const { site, clusters } of running)
      await until(`all ${clusters} clusters are Ready`, () => site.ready() === clusters, 600_000);
    await sleep(warmMs);
    const before = read();
    await sleep(forMs);
    return read().map((after, index) => {
      const used = (name: keyof typeof after) => after[name] - before[index]![name];
      const each = (name: keyof typeof after) => used(name) / used("passes");
      return {
        cpuMs: each("cpuMs"),
        requests: each("requests"),
        tunnels: each("tunnels"),
        kilobytes: each("bytes") / 1000,
        peakMegabytes: running[index]!.reknit.peakMegabytes(),
      };
    });
  } finally {
    await Promise.all(running.map(({ reknit }) => reknit.stop()));
    for (const { site } of running) site.close();
  }
}

export type Usage = Awaited<ReturnType<typeof usageOf>>[number];
