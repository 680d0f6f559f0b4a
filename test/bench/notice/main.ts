// How soon `reknit run` reports a fault for which Kubernetes sends no event. The lab must be up.
import { setTimeout as sleep } from "node:timers/promises";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { containerOf, signalAll } from "../../chaos/faults/container.ts";
import { target } from "../../e2e/harness/target.ts";
import { redisImage } from "../../lab/images/catalog.ts";
import { askRedis } from "../../lab/redis/ask.ts";
import { incidentManifests } from "../../lab/redis/manifests.ts";
import { untilWhole } from "../../lab/redis/whole.ts";
import { createSandbox } from "../../lab/sandbox/sandbox.ts";
import { buildCommand, startRun } from "../command.ts";
import { percentile, report } from "../report.ts";

const rounds = 5;
/** The faults are spread over the time between two polls. */
const pollEveryMs = 1500;
/** So that no recheck finds the fault, and a cluster's six alarms a minute are not used up. */
const restMs = 8000;

const built = await buildCommand();
const lab = await createSandbox(target, "bench-notice");
const reknit = startRun(built, lab.kubeconfig, [`--namespace=${lab.namespace}`, "--resync=1d"]);
async function isReady() {
  const cluster = await lab.kubernetes.get(statefulClusters, { namespace: lab.namespace, name: "cache" });
  return cluster!.status.concerns?.[0]?.ready === true;
}

async function untilReported() {
  const began = performance.now();
  while ((await isReady()) && performance.now() - began < 60_000) await sleep(50);
  return performance.now() - began;
}

/** Each begins a fault, and gives what ends it. */
const faults: Record<string, () => Promise<() => Promise<unknown>>> = {
  async "A master refuses writes"() {
    const { master } = await untilWhole(lab);
    const demand = (replicas: string) =>
      askRedis(lab, master.name, "CONFIG", "SET", "min-replicas-to-write", replicas);
    await demand("5");
    return () => demand("0");
  },
  async "A master is frozen"() {
    const container = await containerOf(lab, (await untilWhole(lab)).master);
    await signalAll(container, "SIGSTOP");
    return () => signalAll(container, "SIGCONT");
  },
};
const samples: Record<string, number[]> = {};

try {
  await lab.apply(incidentManifests(await lab.image(redisImage)));
  for (let round = 0; round < rounds; round++) {
    for (const [name, begin] of Object.entries(faults)) {
      await untilWhole(lab);
      await lab.until("Reknit finds it healthy", isReady);
      await sleep(restMs + (pollEveryMs * round) / rounds);
      const end = await begin();
      (samples[name] ??= []).push(await untilReported().finally(end));
      console.error(`${name}: ${samples[name]!.at(-1)!.toFixed()} ms`);
    }
  }
} finally {
  await reknit.stop();
  await Promise.all([lab.remove(), built.remove()]);
}

report(
  Object.entries(samples).flatMap(([name, times]) => [
    { measure: `${name}, until the status says so: median`, unit: "ms", reknit: percentile(times, 0.5) },
    { measure: `${name}: worst`, unit: "ms", reknit: percentile(times, 1), atMost: 5000 },
  ]),
);
