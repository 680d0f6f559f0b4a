// What a healthy pass costs among many clusters in one namespace, beside one that has a namespace to itself. It needs no lab.
import { buildCommand } from "../command.ts";
import { type Usage, usageOf } from "../fleet/site/idle.ts";
import { report } from "../report.ts";

const clusters = 300;
/** With a pass each second, these few make as many passes in a minute as all of them would at the default resync. */
const watched = 5;
const built = await buildCommand();
try {
  const fleet = { built, clusters: watched, flags: ["--resync=1s"] };
  const [shared, alone] = await usageOf([{ ...fleet, neighbours: clusters - watched }, fleet], {
    warmMs: 20_000,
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
