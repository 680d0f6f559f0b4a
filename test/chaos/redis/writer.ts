import { Resolver } from "node:dns/promises";
import { isIP } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { NODE_IP } from "../../lab/machine/daemons.ts";
import { masterName, sentinelPods } from "../../lab/redis/manifests.ts";
import { runningPods } from "../../lab/redis/whole.ts";
import type { Sandbox } from "../../lab/sandbox/sandbox.ts";
import type { Write } from "../judge/losses.ts";
import { outageClock } from "../judge/outages.ts";
import { ledgerKey, persist, shortTimeouts, withRedis } from "./connection.ts";

const sentinelTimeoutMs = 500;
const committed = z.tuple([z.tuple([z.null(), z.literal("OK")]), z.tuple([z.null(), z.number()])]);

/**
 * An ordinary client: it asks a sentinel for the master, stays there until a write fails, and never uses WAIT.
 * It pauses for `pauseMs` after each write and each failure.
 */
export function createWriter(lab: Sandbox, signal: AbortSignal, pauseMs = 100) {
  const acknowledged: Write[] = [];
  const clock = outageClock();
  const state = { lastId: 0, asked: 0, paused: false };
  const clusterDns = new Resolver({ timeout: sentinelTimeoutMs, tries: 1 });
  clusterDns.setServers([NODE_IP]);

  async function findMaster() {
    const sentinels = await runningPods(lab, sentinelPods);
    const host = z.string().parse(sentinels[state.asked++ % sentinels.length]?.ip);
    const reply = await withRedis(
      { host, port: 26379, ...shortTimeouts, commandTimeout: sentinelTimeoutMs },
      (redis) => redis.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", masterName),
    );
    const [address] = z.tuple([z.string(), z.string()]).parse(reply);
    if (address === "127.0.0.1") throw new Error("This sentinel has not been given a master.");
    if (isIP(address)) return address;
    const [pod] = address.split(".");
    return (await clusterDns.resolve4(`${pod}.cache-redis.${lab.namespace}.svc.cluster.local`))[0]!;
  }

  async function writeUntilFailure() {
    await withRedis({ host: await findMaster(), ...shortTimeouts }, async (redis) => {
      const runId = /run_id:(\w+)/.exec(await redis.info("server"))![1]!;
      for (; !signal.aborted; await sleep(pauseMs)) {
        if (state.paused) continue;
        const id = ++state.lastId;
        committed.parse(await redis.multi().set(`key-${id}`, "kept").setbit(ledgerKey, id, 1).exec());
        acknowledged.push({ id, at: Date.now(), runId });
        clock.acknowledged();
      }
    });
  }

  return {
    acknowledged,
    start: () => void persist(signal, pauseMs, writeUntilFailure),
    outages: clock.outages,
    async whilePaused<Result>(work: () => Promise<Result>) {
      state.paused = true;
      return clock.whilePaused(work).finally(() => (state.paused = false));
    },
  };
}
