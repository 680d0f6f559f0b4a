import { describe, expect, test } from "vitest";
import { engines, rolesOf } from "../../shared/engines/all.ts";
import { cassandra } from "./engines/cassandra.ts";
import { emqx } from "./engines/emqx.ts";
import { mongodb } from "./engines/mongodb.ts";
import { mysqlGroupReplication } from "./engines/mysql-group-replication.ts";
import { oceanbase } from "./engines/oceanbase.ts";
import { redisCluster } from "./engines/redis-cluster.ts";
import { redisSentinel } from "./engines/redis-sentinel.ts";
import { conformance } from "./suite.ts";

const fixtures = { redisSentinel, redisCluster, mysqlGroupReplication, oceanbase, cassandra, emqx, mongodb };

test("every engine in the registry has a fixture", () => {
  expect(new Set(Object.keys(fixtures))).toEqual(new Set(Object.keys(engines)));
});

test("no role leads in one engine and monitors in another", () => {
  expect(rolesOf("leaders").filter((role) => rolesOf("monitors").includes(role))).toEqual([]);
});

describe.each(Object.entries(fixtures))("%s", (name, fixture) => conformance(name, fixture));
