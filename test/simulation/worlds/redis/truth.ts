import type { RedisSite } from "../../../models/redis-site.ts";
import type { RedisProcess } from "../../../models/redis.ts";

/** What is so in the Redis world, whatever Reknit has seen. */
export interface Truth {
  site: RedisSite;
  /** The last process that was promoted, or that clients were sent to. */
  master?: RedisProcess;
  /** Processes that run on, on a node that nobody can reach. */
  cutOff: Set<RedisProcess>;
  /** Masters that have had a replica in sync. */
  followed: Set<RedisProcess>;
  /** What the volumes of stopped pods hold. */
  disks: Map<string, Set<string>>;
  /** Writes that Sentinel left behind on a master that it replaced while that ran. */
  stranded: Map<string, { at: number; look?: "in time" | "too late" }>;
  /** A new Redis follows 127.0.0.1, is a master, or asks the sentinels whom to follow, as a chart's script does. */
  boots: "as a replica" | "as a master" | "like a chart";
  volumes: boolean;
  firstFaultAt?: number;
  firstWriteAt?: number;
}

export const redisesOf = (site: RedisSite) => [...site.hosts.values()].flatMap(({ redis }) => redis ?? []);
export const sentinelsOf = (site: RedisSite) =>
  [...site.hosts.keys()].filter((name) => name.startsWith("sentinel"));
export const groupsOf = (site: RedisSite) =>
  [...site.hosts.values()].flatMap(({ sentinel }) => sentinel?.group ?? []);

/** The master to which most of the running sentinels send a client. */
export function advisedMaster(site: RedisSite) {
  const groups = groupsOf(site);
  const running = sentinelsOf(site).length;
  const advice = groups.find(
    ({ master }) => groups.filter((other) => other.master === master).length * 2 > running,
  );
  return site.masters().find((master) => site.endpoint(master) === advice?.master);
}

/** Notes what a master that runs on has, and its successor lacks. */
export function strand({ stranded, site }: Truth, old: RedisProcess, successor: RedisProcess) {
  for (const key of old.data) if (!successor.data.has(key)) stranded.set(key, { at: site.now() });
}
