import type { Engine } from "../engine-kit/engine.ts";

/**
 * Each key is the engine's field in a StatefulCluster's spec. Never import an engine in another way: a function loads
 * one only when it meets a cluster of that engine.
 */
export const registry = {
  redisSentinel: async () => (await import("./redis-sentinel/engine.ts")).redisSentinel,
  redisCluster: async () => (await import("./redis-cluster/engine.ts")).redisCluster,
  mysqlGroupReplication: async () =>
    (await import("./mysql-group-replication/engine.ts")).mysqlGroupReplication,
  oceanbase: async () => (await import("./oceanbase/engine.ts")).oceanbase,
  cassandra: async () => (await import("./cassandra/engine.ts")).cassandra,
  emqx: async () => (await import("./emqx/engine.ts")).emqx,
  mongodb: async () => (await import("./mongodb/engine.ts")).mongodb,
} satisfies Record<string, () => Promise<Engine>>;

export type Engines = { [Name in keyof typeof registry]: Awaited<ReturnType<(typeof registry)[Name]>> };

/** An `import()` asks the module loader each time, and every pass comes here. */
const loaded = new Map<string, Engine>();

/** Undefined for a name that this release does not know, as in a row that a later one wrote. */
export async function loadEngine(name: string | undefined): Promise<Engine | undefined> {
  if (name === undefined || !Object.hasOwn(registry, name)) return undefined;
  const engine = loaded.get(name) ?? (await registry[name as keyof Engines]());
  loaded.set(name, engine);
  return engine;
}
