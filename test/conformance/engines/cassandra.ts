import { expect } from "vitest";
import { dialCql } from "../../../shared/engines/cassandra/dial.ts";
import { cassandraEngine } from "../../../shared/engines/cassandra/engine.ts";
import { services } from "../../../shared/kubernetes/resources.ts";
import { healthyRing } from "../../models/cassandra.ts";
import { type Cluster, type Fixture, password, storePassword } from "../fixture.ts";

export const cassandra: Fixture<Cluster & { site: Awaited<ReturnType<typeof healthyRing>> }> = {
  async healthy() {
    const site = await healthyRing();
    const serviceNames = new Set(site.serviceNames());
    site.options.login = { username: "cassandra", password };
    site.edit({ cassandra: { nodes: { credentials: storePassword(site) } } });
    return {
      site,
      elapse(seconds) {
        site.gossip(seconds, [...site.cql.keys()]);
        site.advance(seconds * 1000);
      },
      // The engine changes only Kubernetes objects, and the stand-in refuses all but a SELECT.
      commands: () => [],
      expectWhole: () =>
        expect([site.seeds(), new Set(site.serviceNames())]).toEqual([["a-0", "b-0"], serviceNames]),
    };
  },
  faults: {
    "the seeds come back without their label": ({ site }) => ["a-0", "b-0"].forEach((name) => site.pod(name)),
    "the seeds Service is deleted": ({ site }) => site.kubernetes.remove(services, "cache-seeds"),
  },
  lastingFaults: {
    WritesDown: ({ site }) => ["a-1", "b-0"].forEach((name) => site.cql.delete(name)),
  },
  specFor: (nodes) => ({ nodes }),
  protocols: ["cql"],

  async withReplies(say) {
    const engine = cassandraEngine(async (context, target) => {
      const client = await dialCql(context, target);
      return { close: () => client.close(), query: async (cql) => say(await client.query(cql)) };
    });
    return { site: await healthyRing(), engine, heard: "rack1" };
  },
};
