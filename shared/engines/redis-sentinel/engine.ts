import { defineEngine, type Engine } from "../../engine-kit/engine.ts";
import type { DialRedis } from "../../engine-kit/redis/client.ts";
import { dialRedis } from "../../engine-kit/redis/dial.ts";
import { allow } from "../../kubernetes/permissions.ts";
import { statefulClusters } from "../../kubernetes/resources.ts";
import { auditOver } from "./audit.ts";
import { actions, finding } from "./catalogue.ts";
import { commandSchema } from "./commands.ts";
import { observe } from "./observe.ts";
import { plan } from "./plan.ts";
import { run } from "./run.ts";
import { serversOf } from "./servers.ts";
import { memorySchema, seenSchema } from "./snapshot.ts";
import { type RedisSpec, redisSpecSchema } from "./spec.ts";

export function redisSentinelEngine(dial: DialRedis): Engine<RedisSpec> {
  return defineEngine({
    title: "Redis Sentinel",
    spec: redisSpecSchema,
    members: (spec) => spec.redis,
    monitors: (spec) => spec.sentinel,
    podsIn: (seen) => [...seen.redis.pods, ...seen.sentinel.pods],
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
    roles: { leaders: ["master"], monitors: ["sentinel"] },
    permissions: [
      allow("pods", ["patch"], "to label the master."),
      allow("pods", ["delete"], "to remove sentinel pods that have finished."),
    ],
    admission: [
      {
        needs: { verb: "approve", resource: statefulClusters },
        unless: "!self.rescueRestartedMaster",
        message:
          "spec.redisSentinel.rescueRestartedMaster approves a loss of data in advance, so it needs the verb approve on this StatefulCluster.",
      },
    ],
  });
}

export const redisSentinel = redisSentinelEngine(dialRedis);
