import type { Engine } from "../engine-kit/engine.ts";
import { cassandra } from "./cassandra/engine.ts";
import { emqx } from "./emqx/engine.ts";
import { mysqlGroupReplication } from "./mysql-group-replication/engine.ts";
import { oceanbase } from "./oceanbase/engine.ts";
import { redisSentinel } from "./redis-sentinel/engine.ts";

/** Each key is the engine's field in a StatefulCluster's spec. */
export const engines = {
  redisSentinel,
  mysqlGroupReplication,
  oceanbase,
  cassandra,
  emqx,
} satisfies Record<string, Engine>;

/** The roles that any engine gives to such members. A role's word has the same meaning in every engine. */
export function rolesOf(kind: "leaders" | "monitors"): string[] {
  return Object.values(engines).flatMap(({ roles }) => roles?.[kind] ?? []);
}
