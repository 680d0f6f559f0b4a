import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";

/** The key of a bitmap with a bit for each write, so that one read shows all that a server holds. */
export const ledgerKey = "writes";

/** For a client that tries again. The address may be of a pod that has just gone, and then nothing answers. */
export const shortTimeouts = { connectTimeout: 500, commandTimeout: 3000 };

export async function withRedis<Result>(
  server: { host: string; port?: number } & Partial<typeof shortTimeouts>,
  work: (redis: Redis) => Promise<Result>,
) {
  const redis = new Redis({
    protocol: 2,
    retryStrategy: null,
    enableReadyCheck: false,
    disableClientInfo: true,
    connectTimeout: 30_000,
    commandTimeout: 30_000,
    ...server,
  });
  // The command's own rejection reports the failure.
  redis.on("error", () => undefined);
  try {
    return await work(redis);
  } finally {
    redis.disconnect();
  }
}

export async function readLedger(host: string) {
  return (await withRedis({ host }, (redis) => redis.getBuffer(ledgerKey))) ?? Buffer.alloc(0);
}

/** Runs `work` again whenever it ends, as a client reconnects. */
export async function persist(signal: AbortSignal, pauseMs: number, work: () => Promise<unknown>) {
  while (!signal.aborted) {
    await work().catch(() => undefined);
    await sleep(pauseMs);
  }
}
