import { defineEngine, type Engine } from "../../engine-kit/engine.ts";
import type { DialRedis } from "../../engine-kit/redis/client.ts";
import { dialRedis } from "../../engine-kit/redis/dial.ts";
import { auditOver } from "./audit.ts";
import { actions, finding } from "./catalogue.ts";
import { commandSchema } from "./commands.ts";
import { observe } from "./observe.ts";
import { plan } from "./plan.ts";
import { run } from "./run.ts";
import { serversOf } from "./servers.ts";
import { memorySchema, seenSchema } from "./snapshot.ts";
import { type RedisClusterSpec, redisClusterSpecSchema } from "./spec.ts";

export function redisClusterEngine(dial: DialRedis): Engine<RedisClusterSpec> {
  return defineEngine({
    title: "Redis Cluster",
    spec: redisClusterSpecSchema,
    members: (spec) => spec.nodes,
    podsIn: (seen) => seen.group.pods,
    seen: seenSchema,
    memory: memorySchema,
    findings: finding,
    actions,
    movableRole: "master",
    observe: (context) => observe(context, serversOf(context, dial)),
    plan,
    run: (command, context) => run(commandSchema.parse(command), context, serversOf(context, dial)),
    audit: auditOver(dial),
    discovery: () => import("./discover.ts"),
    roles: { leaders: ["master"] },
  });
}

export const redisCluster = redisClusterEngine(dialRedis);
