// What a healthy cluster costs `reknit run`, beside the baseline commit. It needs no lab.
import { baselineCommit, buildCommand } from "../command.ts";
import { type Usage, usageOf } from "../fleet/site/idle.ts";
import { report } from "../report.ts";

const builds = [await buildCommand(), await buildCommand(baselineCommit)];
const fleetsOf = (clusters: number, ...flags: string[]) =>
  builds.map((built) => ({ built, clusters, flags }));
const both = ([now, before]: Usage[], name: keyof Usage) => ({ reknit: now![name], baseline: before![name] });

try {
  // The passes come too often for any poll between them.
  const passes = await usageOf(fleetsOf(16, "--resync=1s"), { warmMs: 40_000, forMs: 30_000 });
  const minute = await usageOf(fleetsOf(100), { warmMs: 10_000, forMs: 60_000 });
  console.log(`The baseline is commit ${baselineCommit}.`);
  report([
    { measure: "CPU for a healthy pass", unit: "ms", ...both(passes, "cpuMs"), atMost: 1 / 3 },
    { measure: "Its requests", unit: "", ...both(passes, "requests") },
    { measure: "Its port-forwards", unit: "", ...both(passes, "tunnels") },
    { measure: "CPU for a cluster's minute: a pass, and the polls", unit: "ms", ...both(minute, "cpuMs") },
    { measure: "Peak memory with 100 clusters", unit: "MB", ...both(minute, "peakMegabytes") },
  ]);
} finally {
  await Promise.all(builds.map((built) => built.remove()));
}
