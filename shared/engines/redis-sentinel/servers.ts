import type { Context } from "../../engine-kit/concern.ts";
import type { DialRedis, Reply } from "./client.ts";
import { parseRedis, parseSentinel, redisQuestions, sentinelQuestions } from "./replies.ts";
import type { Memory, RedisState, SentinelState } from "./snapshot.ts";
import { type Part, portOf, type RedisSpec } from "./spec.ts";

export type RedisContext = Context<RedisSpec, Memory>;

/** One pass's way to the servers. Each has one connection, so a command reaches the process that was just read. */
export interface Servers {
  send(part: Part, pod: string, commands: string[][]): Promise<Reply[]>;
  readRedis(pod: string): Promise<RedisState>;
  readSentinel(pod: string): Promise<SentinelState>;
}

export function serversOf(context: RedisContext, dial: DialRedis): Servers {
  const { spec } = context;

  async function send(part: Part, pod: string, commands: string[][]): Promise<Reply[]> {
    const { tls, credentials } = spec[part];
    const client = await context.keep(`${part}/${pod}`, () =>
      dial(context, { pod, port: portOf(spec, part), tls, credentials }),
    );
    return client.send(commands);
  }

  return {
    send,
    readRedis: async (pod) => parseRedis(await send("redis", pod, redisQuestions), portOf(spec, "redis")),
    readSentinel: async (pod) =>
      parseSentinel(await send("sentinel", pod, sentinelQuestions(spec.masterName)), spec.masterName),
  };
}
