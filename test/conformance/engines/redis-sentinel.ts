import { expect } from "vitest";
import { redisSentinelEngine } from "../../../shared/engines/redis-sentinel/engine.ts";
import { redisNames, type RedisSite, redisSite } from "../../models/redis-site.ts";
import { blankSentinels, expectWhole, formed, keys } from "../../shared/engines/redis-sentinel/cluster.ts";
import { type Cluster, type Fixture, storePassword } from "../fixture.ts";

export const redisSentinel: Fixture<Cluster & { site: RedisSite }> = {
  async healthy() {
    const site = await formed({}, (blank) =>
      blank.edit({ redisSentinel: { redis: { credentials: storePassword(blank) } } }),
    );
    return {
      site,
      elapse(seconds) {
        site.settle();
        site.advance(seconds * 1000);
      },
      serve: () => site.write("redis-0", "more"),
      commands: () => site.commands,
      expectWhole() {
        expect(site.masters()).toHaveLength(1);
        expectWhole(site, site.masters()[0]!, keys);
      },
    };
  },
  faults: {
    "a sentinel comes back blank": ({ site }) => site.start("sentinel-a"),
    "the master and every sentinel come back blank"({ site }) {
      site.start("redis-0");
      blankSentinels(site);
    },
    "a replica comes back blank": ({ site }) => site.start("redis-1"),
  },
  lastingFaults: {
    WritesDown: ({ site }) => redisNames.forEach((name) => site.stop(name)),
  },
  specFor: (group) => ({ redis: group, sentinel: group }),
  protocols: ["redis", "redisAfterLogin"],

  async withReplies(say) {
    const site = redisSite();
    await site.pass();
    site.settle();
    const engine = redisSentinelEngine(async (context, target) => {
      const client = await site.dial(context, target);
      return { send: async (commands) => say(await client.send(commands)) };
    });
    return { site, engine, heard: site.redis("redis-0").runId };
  },
};
