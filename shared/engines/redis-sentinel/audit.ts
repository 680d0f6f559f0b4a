import type { Audit } from "../../engine-kit/audit/contract.ts";
import type { DialRedis } from "../../engine-kit/redis/client.ts";
import { risk } from "./audit/catalogue.ts";
import { charts } from "./audit/charts.ts";
import { judgeLayout, judgeServers, serverCodes } from "./audit/checks.ts";
import { readSettings, type Settings } from "./audit/settings.ts";
import { serversOf } from "./servers.ts";
import type { Memory, Seen } from "./snapshot.ts";
import type { RedisSpec } from "./spec.ts";

export function auditOver(dial: DialRedis): Audit<RedisSpec, Seen, Memory, Settings> {
  return {
    risks: risk,
    charts,
    groups: ({ seen: { redis, sentinel } }) => [
      { title: "Redis servers", group: redis, answers: redis.answers, holdsData: true },
      { title: "sentinels", group: sentinel, answers: sentinel.answers, voters: {} },
    ],
    wrongPassword: /WRONGPASS|invalid password/,
    judge: judgeLayout,
    servers: {
      codes: serverCodes,
      ask: (context, pod) => readSettings(context, serversOf(context, dial), pod),
      judge: judgeServers,
    },
  };
}
