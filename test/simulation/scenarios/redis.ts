import { expect } from "vitest";
import type { Reply } from "../../../shared/engine-kit/redis/client.ts";
import {
  parseRedis,
  parseSentinel,
  redisQuestions,
  sentinelQuestions,
} from "../../../shared/engines/redis-sentinel/replies.ts";

/** Three blank Redis servers, numbered from 0, and a blank sentinel: models or real ones. */
export interface RedisServers {
  send(to: number | "sentinel", words: string[]): Promise<Reply>;
  write(to: number, key: string): Promise<unknown>;
  ipOf(server: number): string;
  /** Lets time pass until the expectation holds. */
  eventually(expectation: () => Promise<void>): Promise<unknown>;
}

/** What the simulation takes for granted of Redis, as the engine's own parser reads it. */
export async function playRedis(servers: RedisServers) {
  const ask = (to: number | "sentinel", questions: string[][]) =>
    Promise.all(questions.map((words) => servers.send(to, words)));
  const redis = async (server: number) => parseRedis(await ask(server, redisQuestions), 6379);
  const sentinel = async () =>
    parseSentinel(await ask("sentinel", sentinelQuestions("mymaster")), "mymaster");
  const becomes = (read: () => Promise<object>, state: object) =>
    servers.eventually(async () => expect(await read()).toMatchObject(state));
  const promote = (server: number) => servers.send(server, ["REPLICAOF", "NO", "ONE"]);
  const follow = (server: number, host: string) => servers.send(server, ["REPLICAOF", host, "6379"]);
  const tell = (verb: string, ...words: string[]) =>
    servers.send("sentinel", ["SENTINEL", verb, "mymaster", ...words]);

  // A blank replica has never been linked. Once attached, it shares its master's history.
  expect(await redis(1)).toMatchObject({ keys: 0, upstream: { linked: false, downSeconds: undefined } });
  await promote(0);
  await servers.write(0, "a");
  await follow(1, servers.ipOf(0));
  await becomes(() => redis(1), { keys: 1, upstream: { linked: true } });
  const { replid, attachedReplicas } = await redis(0);
  expect([(await redis(1)).replid, attachedReplicas]).toEqual([replid, 1]);

  // A detached replica keeps its data and history, and says since when it is alone.
  await follow(1, "127.0.0.1");
  await becomes(() => redis(1), {
    keys: 1,
    replid,
    upstream: { linked: false, downSeconds: expect.any(Number) },
  });

  // A promotion forks the history, and a demotion loses what was written since.
  await promote(1);
  await servers.write(1, "b");
  expect(await redis(1)).toMatchObject({ keys: 2, upstream: undefined, forkedFrom: { replid } });
  await follow(1, servers.ipOf(0));
  await becomes(() => redis(1), { keys: 1, upstream: { linked: true } });

  // REMOVE forgets the timings. A sentinel finds the replicas, and a failover raises its epoch.
  const monitor = () => tell("MONITOR", servers.ipOf(0), "6379", "1");
  expect(await monitor()).toEqual({ error: expect.stringContaining("Duplicate master name") });
  await tell("REMOVE");
  expect(await tell("REMOVE")).toEqual({ error: expect.stringContaining("No such master") });
  await monitor();
  const settings = { quorum: 1, downAfterMs: 30_000, failoverTimeoutMs: 180_000, parallelSyncs: 1 };
  await becomes(sentinel, {
    group: { epoch: 0, settings, replicas: [{ host: servers.ipOf(1), health: "up" }] },
  });
  await servers.eventually(async () => expect(await tell("FAILOVER")).toEqual({ value: "OK" }));
  await becomes(sentinel, {
    group: { epoch: expect.toSatisfy((epoch) => epoch > 0), master: { host: servers.ipOf(1) } },
  });
  expect(await redis(1)).toMatchObject({ keys: 1, upstream: undefined });

  // An empty master wipes whoever follows it.
  await tell("REMOVE");
  await promote(2);
  await follow(1, servers.ipOf(2));
  await becomes(() => redis(1), { keys: 0, upstream: { linked: true } });
}
