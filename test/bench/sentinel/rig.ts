import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type V1Pod, Watch } from "@kubernetes/client-node";
import { redisImage } from "../../lab/images/catalog.ts";
import { incidentManifests, masterName, sentinelPods } from "../../lab/redis/manifests.ts";
import { runningPods, untilWhole } from "../../lab/redis/whole.ts";
import type { Sandbox } from "../../lab/sandbox/sandbox.ts";
import { switchOnReknit } from "../contenders.ts";
import { deployScript } from "./floor/deploy.ts";

/** The kubelet looks for containers that have started this often, and only then reports a pod as running. */
const relistMs = 1000;
const undisturbedMs = 700;

export interface Sample {
  sinceDeleted: number;
  sinceRunning: number;
}

/** A whole Redis cluster and the floor's script, with nothing switched on. */
export async function buildRig(lab: Sandbox) {
  await lab.apply(incidentManifests(await lab.image(redisImage)));
  const stopForming = await switchOnReknit(lab, "embedded");
  const { master } = await untilWhole(lab).finally(stopForming);
  const commands = [
    `SENTINEL REMOVE ${masterName}`,
    `SENTINEL MONITOR ${masterName} ${master.ip} 6379 2`,
    `SENTINEL SET ${masterName} down-after-milliseconds 3000 failover-timeout 10000`,
    "",
  ].join("\r\n");
  const switchOnScript = await deployScript(lab, commands);

  const seenRunning = new Map<string, number>();
  const watching = await new Watch(lab.config).watch(
    `/api/v1/namespaces/${lab.namespace}/pods`,
    { labelSelector: sentinelPods },
    (_type, { metadata, status }: V1Pod) => {
      if (status?.phase === "Running" && !seenRunning.has(metadata!.name!))
        seenRunning.set(metadata!.name!, Date.now());
    },
    () => {},
  );

  /**
   * Deletes a sentinel, and resolves once its replacement runs. `phase` (0 to 1) says where in the
   * kubelet's second: left to chance, that would outweigh any difference between the contenders.
   */
  async function replaceSentinel(phase: number) {
    const [victim] = await runningPods(lab, sentinelPods);
    const sinceRelist = (Date.now() - Math.max(...seenRunning.values())) % relistMs;
    await sleep((relistMs + phase * relistMs - sinceRelist) % relistMs);
    const known = seenRunning.size;
    const deletedAt = Date.now();
    await lab.deletePod(victim!.name);
    const [name, runningAt] = await lab.until("a new sentinel runs", () => [...seenRunning][known]);
    return { name, deletedAt, runningAt };
  }

  /** The end is read afterwards from the sentinel's own log, so that measuring disturbs nothing. */
  async function sampleOf(
    { name, deletedAt, runningAt }: Awaited<ReturnType<typeof replaceSentinel>>,
    dueMs = 0,
  ): Promise<Sample> {
    await sleep(Math.max(runningAt + dueMs + undisturbedMs - Date.now(), 0));
    const line = await lab.until("it monitors the master", async () => {
      const log = await lab.core.readNamespacedPodLog({ namespace: lab.namespace, name, timestamps: true });
      return log.split("\n").find((said) => said.includes(`+monitor master ${masterName} ${master.ip} `));
    });
    const configuredAt = Date.parse(line.split(" ")[0]!);
    return { sinceDeleted: configuredAt - deletedAt, sinceRunning: configuredAt - runningAt };
  }

  /** Makes the cluster whole, with no dead peer listed. After a RESET, that would take ten seconds. */
  async function settle() {
    const sentinels = await lab.untilValue(
      "the old pod has gone, and the new one is ready",
      () => lab.pods(sentinelPods),
      (pods) => pods.length === 3 && pods.every(({ ready }) => ready),
    );
    const sockets = sentinels.map(({ name }) => lab.connect(name, 26379));
    for (const socket of sockets) socket.write(commands);
    await Promise.all(sockets.map((socket) => once(socket, "data").finally(() => socket.destroy())));
    // Sentinels greet each other every two seconds.
    await sleep(2200);
    await untilWhole(lab);
  }

  return { switchOnScript, replaceSentinel, sampleOf, settle, close: () => watching.abort() };
}
