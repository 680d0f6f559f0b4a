import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import * as z from "zod";
import type { Sandbox } from "../../lab/sandbox/sandbox.ts";
import { type Process, record, type Sighting } from "../judge/processes.ts";
import { ledgerKey, persist, shortTimeouts, withRedis } from "./connection.ts";

const serverPods = ["cache-redis-0", "cache-redis-1", "cache-redis-2"];
const betweenSightingsMs = 150;
/** A pod whose start script is still waiting has no server to sight. */
const absentAfterMs = 10_000;
const replySchema = z.tuple([
  z.tuple([z.null(), z.string()]),
  z.tuple([z.null(), z.instanceof(Buffer).nullable()]),
]);

/** Keeps asking each Redis what it holds and whom it follows. No partition hides one from it. */
export function startWitness(lab: Sandbox, signal: AbortSignal, onChange: (sighting: Sighting) => void) {
  const processes = new Map<string, Process>();

  function see(now: Sighting) {
    const before = processes.get(now.runId)?.last;
    record(processes, now);
    if (before?.replid !== now.replid || before.follows !== now.follows) onChange(now);
  }

  for (const pod of serverPods) {
    void persist(signal, betweenSightingsMs, async () => {
      const host = z.string().parse((await lab.pods()).find(({ name }) => name === pod)?.ip);
      await withRedis({ host, ...shortTimeouts }, async (redis) => {
        for (; !signal.aborted; await sleep(betweenSightingsMs)) see(await sight(redis, pod, host));
      });
    });
  }

  return {
    processes,
    /** A sighting of every server that runs, each begun after this call. */
    async lookAfresh() {
      const since = Date.now();
      const fresh = () => [...processes.values()].map(({ last }) => last).filter(({ at }) => at > since);
      const enough = () => (Date.now() - since < absentAfterMs ? serverPods.length : 1);
      return lab.untilValue("every Redis is sighted", fresh, ({ length }) => length >= enough());
    },
  };
}

async function sight(redis: Redis, pod: string, ip: string): Promise<Sighting> {
  const at = Date.now();
  const asking = redis.multi().info("server", "replication", "commandstats").getBuffer(ledgerKey);
  const [[, text], [, writes]] = replySchema.parse(await asking.exec());
  const field = (name: string) => new RegExp(`^${name}[:=]([^,\r]*)`, "m").exec(text)?.[1];
  return {
    at,
    pod,
    ip,
    runId: field("run_id")!,
    replid: field("master_replid")!,
    follows: field("master_host"),
    sentinelOrders: Number(field("cmdstat_slaveof:calls") ?? 0),
    writes: writes ?? Buffer.alloc(0),
  };
}
