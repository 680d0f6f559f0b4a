import { once } from "node:events";
import { connect } from "node:net";
import { containerOf, signalAll } from "../../chaos/faults/container.ts";
import { holds } from "../../chaos/judge/processes.ts";
import { rebuildAround } from "../../chaos/redis/by-hand.ts";
import { readLedger } from "../../chaos/redis/connection.ts";
import { blankLayout, defaultTimings } from "../../chaos/redis/layouts.ts";
import { createWriter } from "../../chaos/redis/writer.ts";
import { untilAdopted } from "../../chaos/subject.ts";
import { redisImage } from "../../lab/images/catalog.ts";
import { redisInfo } from "../../lab/redis/ask.ts";
import { redisPods, redisStatefulCluster } from "../../lab/redis/manifests.ts";
import { untilWhole } from "../../lab/redis/whole.ts";
import type { Sandbox } from "../../lab/sandbox/sandbox.ts";
import { armScript } from "./script.ts";

export type Contender = "reknit" | "script" | "sentinel";
export type Fault = "deleted" | "killed";

export interface Sample {
  /** From the end of the master's process until another acknowledges a write. */
  seconds: number;
  lost: number;
}

// No server here starts as a master, so a sync delay would only slow the return to a whole cluster.
const layout = blankLayout(defaultTimings, ["replicaof 127.0.0.1 6379", "repl-diskless-sync-delay 0"]);
const clientPauseMs = 20;
const longestOutageMs = 180_000;

/** A whole cluster with a client writing to it. Only Reknit's has a StatefulCluster, and the run mends the others. */
export async function buildRig(lab: Sandbox, contender: Contender, stopping: AbortSignal) {
  const workloads = layout.workloads(await lab.image(redisImage));
  await lab.apply(contender === "reknit" ? [...workloads, redisStatefulCluster()] : workloads);
  const { acknowledged, start } = createWriter(lab, stopping, clientPauseMs);

  async function mend(masterPod: string) {
    if (contender === "reknit") return untilWhole(lab);
    return lab.until("the cluster is mended", async () => {
      const servers = (await lab.readyPods(redisPods, 3)).map(({ name, ip }) => ({ pod: name, ip: ip! }));
      const master = servers.find(({ pod }) => pod === masterPod)!;
      await rebuildAround(
        lab,
        layout,
        master,
        servers.filter((server) => server !== master),
      );
      return untilWhole(lab);
    });
  }
  await mend("cache-redis-0");
  if (contender === "reknit") await untilAdopted(lab, "cache");
  start();

  /** Does all that can be done beforehand, so that two rigs can be struck at the same instant. */
  async function prepare(fault: Fault) {
    const first = acknowledged.length;
    await lab.until("the client has written for a while", () => acknowledged.length > first + 20);
    const cluster = await untilWhole(lab);
    const { master, replicas } = cluster;
    const { runId } = acknowledged.at(-1)!;
    const container = await containerOf(lab, master);
    const script = contender === "script" ? await armScript(lab, cluster) : undefined;
    // An idle connection closes when the process ends.
    const idle = connect(6379, master.ip!).resume();
    await once(idle, "connect");
    const ended = new Promise<number>((resolve) =>
      idle.on("error", () => {}).on("close", () => resolve(Date.now())),
    );

    return async function strike(): Promise<Sample> {
      await (fault === "deleted" ? lab.deletePod(master.name) : signalAll(container, "SIGKILL"));
      const [endedAt] = await Promise.all([ended, script?.done]);
      const resumed = await lab.until(
        "writes are back",
        () => acknowledged.find((write) => write.at >= endedAt && write.runId !== runId),
        longestOutageMs,
      );
      const successor = await lab.until("the new master is found", async () => {
        for (const { name } of replicas)
          if ((await redisInfo(lab, name))["run_id"] === resumed.runId) return name;
        return undefined;
      });
      await lab.until("the old master's pod runs again", async () =>
        (await lab.pods(redisPods)).some(
          ({ name, uid, restarts }) =>
            name === master.name && (uid !== master.uid || restarts > master.restarts),
        ),
      );
      const writes = acknowledged.slice(first);
      const kept = await readLedger((await mend(successor)).master.ip!);
      return {
        seconds: (resumed.at - endedAt) / 1000,
        lost: writes.filter(({ id }) => !holds(kept, id)).length,
      };
    };
  }

  return { contender, prepare };
}
