import { ConnectionRefused } from "../../../shared/base/errors.ts";
import type { DialCql } from "../../../shared/engines/cassandra/client.ts";
import { cassandraEngine } from "../../../shared/engines/cassandra/engine.ts";
import { claims, pods, services } from "../../../shared/kubernetes/resources.ts";
import type { NodeRecord } from "../../lab/cassandra/stand-in/tables.ts";
import { cassandraSite } from "../../models/cassandra.ts";
import type { Stage, World } from "../stage.ts";
import { lineOf } from "../wire.ts";

const names = ["a-0", "a-1", "b-0"];
const wantedServices = ["a", "b", "cache-nodes", "cache-seeds"];

const rowOf = ({ address, hostId, dataCenter, rack, release, schemaVersion, tokens }: NodeRecord) => ({
  peer: address,
  broadcast_address: address,
  host_id: hostId,
  data_center: dataCenter,
  rack,
  release_version: release,
  schema_version: schemaVersion,
  tokens,
  cluster_name: "shop",
  partitioner: "Murmur3Partitioner",
  bootstrapped: "COMPLETED",
});

export function cassandraWorld(stage: Stage): World {
  const { dice } = stage;
  const site = cassandraSite();
  const { kubernetes, cql } = site;
  // A ring takes longer than this to form, so its pods are at least this old.
  site.advance(-30_000);
  site.pool("a", 2);
  site.pool("b", 1);
  site.advance(30_000);
  site.ring(...names);
  const tables = new Map(cql);
  const holdsData = new Set(names);
  const starting = new Set<string>();
  const hidden = new Set<string>();

  const dial: DialCql = async (context, { pod }) => ({
    close() {},
    query: (query) =>
      lineOf(context).read(`${pod} SELECT`, async () => {
        const state = cql.get(pod);
        if (hidden.has(pod)) return new Promise<never>(() => {});
        if (!state) throw new ConnectionRefused("port 9042 refuses connections");
        if (query.includes("gossip_info")) return [state.self, ...state.peers];
        return (query.includes("system.local") ? [state.self] : state.peers).map(rowOf);
      }),
  });

  const present = () => names.filter((name) => cql.has(name) || starting.has(name));
  const on = (fault: (name: string) => unknown) => () => {
    const name = stage.victim(present());
    return name && fault(name) !== false && name;
  };

  function recreate(name: string) {
    cql.delete(name);
    starting.delete(name);
    kubernetes.remove(pods, name);
    const start = () => {
      site.pod(name, { state: "unready" });
      starting.add(name);
    };
    if (dice.chance(0.6)) start();
    else stage.later(20_000, `${name} starts`, start);
  }

  return {
    site,
    engines: { cassandra: cassandraEngine(dial) },
    startsWhole: true,
    faults: {
      "Cassandra pod evicted": on(recreate),
      "every Cassandra pod evicted": on(() => present().forEach(recreate)),
      "Cassandra pod lost with its volume": on((name) => {
        holdsData.delete(name);
        kubernetes.remove(claims, `data-${name}`);
        return recreate(name);
      }),
      "Cassandra cut off from Reknit": on((name) => {
        hidden.add(name);
        stage.later(40_000, `${name} answers Reknit again`, () => hidden.delete(name));
      }),
      "rival removes a seed label": on((name) =>
        kubernetes.put(pods, { metadata: { name, labels: { "reknit.dev/seed": null as never } } }),
      ),
      "rival deletes a Service"() {
        const name = dice.pick(wantedServices);
        kubernetes.remove(services, name);
        return name;
      },
    },
    /** A node starts only if it finds a seed. An empty one streams its data from a seed that serves. */
    tick() {
      if (starting.size === 0 || !site.serviceNames().includes("cache-seeds")) return;
      const seeds = site.seeds();
      for (const name of starting) {
        const joins = seeds.includes(name) || seeds.some((seed) => cql.has(seed));
        if (!joins || !dice.chance(0.3)) continue;
        stage.note("world", `${name} joins the ring`);
        starting.delete(name);
        if (seeds.some((seed) => cql.has(seed) && holdsData.has(seed))) holdsData.add(name);
        cql.set(name, tables.get(name)!);
        kubernetes.put(pods, {
          metadata: { name },
          status: { conditions: [{ type: "Ready", status: "True" }] },
        });
      }
    },
    harmOf({ verb, kind, name = "" }) {
      if (verb === "delete") return "nothing of Cassandra's is Reknit's to delete";
      return (
        kind === "Pod" && !holdsData.has(name) && "an empty node is made a seed, and will stream no data"
      );
    },
    /** One write stands for all, since every node has a copy of each. */
    writes: {
      surviving: () => (holdsData.size > 0 ? ["the first"] : []),
      served: () => (names.every((name) => holdsData.has(name)) ? ["the first"] : []),
    },
    /** At QUORUM, with a copy on every node. */
    takesWrites: () => cql.size * 2 > names.length,
    isWhole: () =>
      cql.size === names.length &&
      ["a-0", "b-0"].every((name) => site.seeds().includes(name)) &&
      wantedServices.every((name) => site.serviceNames().includes(name)),
  };
}
