import type { Concern } from "../../engine-kit/concern.ts";
import type { Engine } from "../../engine-kit/engine.ts";
import { actions, finding } from "./catalogue.ts";
import type { DialRedis } from "./client.ts";
import { commandSchema } from "./commands.ts";
import { dialRedis } from "./dial.ts";
import { observe } from "./observe.ts";
import { plan } from "./plan.ts";
import { run } from "./run.ts";
import { serversOf } from "./servers.ts";
import { type Memory, memorySchema, type Seen, seenSchema } from "./snapshot.ts";
import { type RedisSpec, redisSpecSchema } from "./spec.ts";

export function redisSentinelEngine(dial: DialRedis): Engine<RedisSpec> {
  const membership: Concern<RedisSpec, Seen, Memory> = {
    seen: seenSchema,
    memory: memorySchema,
    findings: finding,
    actions,
    observe: (context) => observe(context, serversOf(context, dial)),
    plan,
    run: (command, context) => run(commandSchema.parse(command), context, serversOf(context, dial)),
  };
  return {
    spec: redisSpecSchema,
    pods: ({ redis, sentinel }) => [
      { role: "sentinel", selector: sentinel.selector },
      { role: "member", selector: redis.selector },
    ],
    membership,
    discovery: () => import("./discover.ts"),
  };
}

export const redisSentinel = redisSentinelEngine(dialRedis);
