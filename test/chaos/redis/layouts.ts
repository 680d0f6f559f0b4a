import { masterName, redisWorkloads } from "../../lab/redis/manifests.ts";

export interface Timings {
  downAfterMs: number;
  failoverTimeoutMs: number;
}
export const defaultTimings: Timings = { downAfterMs: 30_000, failoverTimeoutMs: 180_000 };
export const shortTimings: Timings = { downAfterMs: 3000, failoverTimeoutMs: 10_000 };

/** A way to run three Redis pods, cache-redis-0 to 2, and three sentinels. */
export interface Layout {
  workloads(image: string): object[];
  timings: Timings;
  /** Whether its pods find each other with no help. */
  formsItself: boolean;
  /** What the others call this server. */
  addressOf(server: { pod: string; ip: string }): string;
}

/** A replica saves what it is sent in a full sync. With a new name at each start, it never loads that. */
export const noSavedData = "dbfilename $(cat /proc/sys/kernel/random/uuid).rdb";

export function monitorLines(master: string, { downAfterMs, failoverTimeoutMs }: Timings) {
  return [
    `sentinel monitor ${masterName} ${master} 6379 2`,
    `sentinel down-after-milliseconds ${masterName} ${downAfterMs}`,
    `sentinel failover-timeout ${masterName} ${failoverTimeoutMs}`,
  ];
}

/** As an operator runs them: every process starts blank, and waits to be given the master's IP. */
export function blankLayout(timings: Timings, redisConfig: string[]): Layout {
  const config = {
    redisConfig: [noSavedData, ...redisConfig],
    sentinelConfig: monitorLines("127.0.0.1", timings),
  };
  return {
    workloads: (image) => redisWorkloads(image, config),
    timings,
    formsItself: false,
    addressOf: ({ ip }) => ip,
  };
}
