// What a healthy pass costs among many clusters in one namespace, beside one that has a namespace to itself. It needs no lab.
import { buildCommand } from "../command.ts";
import { type Usage, usageOf } from "../fleet/site/idle.ts";
import { report } from "../report.ts";

const clusters = 300;
const built = await buildCommand();
try {
  // With no connection kept, no poll between the passes adds the same cost to both sides.
  const fleet = { built, clusters, flags: ["--keep-connections=0"] };
  const [shared, alone] = await usageOf([{ ...fleet, inOneNamespace: true }, fleet], {
    warmMs: 30_000,
    forMs: 60_000,
  });
  const both = (name: keyof Usage) => ({ reknit: shared![name], baseline: alone![name] });
  console.log(`${clusters} clusters share a namespace. In the baseline, each has its own.`);
  report([
    { measure: "Read from the API server in a pass", unit: "kB", ...both("kilobytes"), atMost: 1.2 },
    { measure: "Its requests", unit: "", ...both("requests"), atMost: 1.2 },
    { measure: "Its CPU", unit: "ms", ...both("cpuMs"), atMost: 1.2 },
    { measure: "Peak memory", unit: "MB", ...both("peakMegabytes") },
  ]);
} finally {
  await built.remove();
}
