import { target } from "../../../e2e/harness/target.ts";
// What a healthy pass over a real Redis cluster costs a real API server, for docs/scaling.md. The lab must be up.
import { startLabReknit } from "../../../lab/aws/reknit.ts";
import { redisImage } from "../../../lab/images/catalog.ts";
import { incidentManifests } from "../../../lab/redis/manifests.ts";
import { untilWhole } from "../../../lab/redis/whole.ts";
import { createSandbox } from "../../../lab/sandbox/sandbox.ts";
import { report } from "../../report.ts";

const lab = await createSandbox(target, "bench-api-server");
const series = {
  cpu: /^process_cpu_seconds_total (\S+)/gm,
  seats: /^apiserver_request_duration_seconds_sum\{.*verb="(?:GET|LIST)".* (\S+)$/gm,
};

async function spentOn(work: () => Promise<unknown>) {
  async function read() {
    const text = await lab.kubectl("get", "--raw=/metrics");
    const sum = (pattern: RegExp) =>
      [...text.matchAll(pattern)].reduce((all, [, value]) => all + Number(value), 0);
    return { cpu: sum(series.cpu), seats: sum(series.seats) };
  }
  const before = await read();
  await work();
  const after = await read();
  return { cpuMs: 1000 * (after.cpu - before.cpu), readingMs: 1000 * (after.seats - before.seats) };
}

try {
  await lab.apply(incidentManifests(await lab.image(redisImage)));
  let passes = 0;
  const reknit = await startLabReknit(lab, {
    backend: "embedded",
    resyncMs: 50,
    afterPass: () => void (passes += 1),
  });
  try {
    await untilWhole(lab);
    let count = 0;
    const { cpuMs, readingMs } = await spentOn(async () => {
      const from = passes;
      await lab.until("100 passes are over", () => passes - from >= 100);
      count = passes - from;
    });
    report([
      {
        measure: "The API server's CPU, all its other work included",
        unit: "ms a pass",
        reknit: cpuMs / count,
      },
      { measure: "Its time in reads, summed", unit: "ms a pass", reknit: readingMs / count },
    ]);
  } finally {
    await reknit.stop();
  }
} finally {
  await lab.remove();
}
