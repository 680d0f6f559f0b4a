import { redisClusterEngine } from "../../../shared/engines/redis-cluster/engine.ts";
import type { ClusterSite } from "../../models/redis-cluster-site.ts";
import { expectWhole, formed, halfMigrate } from "../../shared/engines/redis-cluster/cluster.ts";
import { type Cluster, type Fixture, storePassword } from "../fixture.ts";

export const redisCluster: Fixture<Cluster & { site: ClusterSite }> = {
  async healthy() {
    const site = await formed({}, (blank) =>
      blank.edit({ redisCluster: { nodes: { credentials: storePassword(blank) } } }),
    );
    return {
      site,
      elapse: (seconds) => site.elapse(seconds),
      serve: () => site.write(site.server("cache-0"), "1-a"),
      commands: () => site.commands,
      expectWhole: () => expectWhole(site),
    };
  },
  faults: {
    "every pod restarts at a new address"({ site }) {
      const disks = site.names.map((name) => site.stop(name));
      site.names.forEach((name, index) => site.start(name, disks[index]));
    },
    "a replica comes back blank": ({ site }) => site.start("cache-4"),
    "a master comes back blank": ({ site }) => site.start("cache-1"),
    "two masters come back blank": ({ site }) => ["cache-0", "cache-1"].forEach((name) => site.start(name)),
    async "a slot's move stops half way"({ site }) {
      halfMigrate(site);
      await site.pass();
      site.elapse(60);
    },
  },
  lastingFaults: {
    WritesDown: ({ site }) => site.names.forEach((name) => site.stop(name)),
    ShardDown: ({ site }) => ["cache-0", "cache-3"].forEach((name) => site.stop(name)),
  },
  specFor: (group) => ({ nodes: group }),
  protocols: ["redis", "redisAfterLogin"],

  async withReplies(say) {
    const site = await formed();
    const engine = redisClusterEngine(async (context, target) => {
      const client = await site.dial(context, target);
      return { send: async (commands) => say(await client.send(commands)) };
    });
    return { site, engine, heard: site.server("cache-0").runId };
  },
};
