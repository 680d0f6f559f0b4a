import { expect, test } from "vitest";
import type { Engine } from "../../../../shared/engine-kit/engine.ts";
import type { SqlClient } from "../../../../shared/engine-kit/sql/client.ts";
import { dialCql } from "../../../../shared/engines/cassandra/dial.ts";
import { cassandraEngine } from "../../../../shared/engines/cassandra/engine.ts";
import { emqxEngine } from "../../../../shared/engines/emqx/engine.ts";
import { mysqlEngine } from "../../../../shared/engines/mysql-group-replication/engine.ts";
import { sessionsOver } from "../../../../shared/engines/mysql-group-replication/session.ts";
import { oceanbaseEngine } from "../../../../shared/engines/oceanbase/engine.ts";
import { redisSentinelEngine } from "../../../../shared/engines/redis-sentinel/engine.ts";
import { engines } from "../../../../shared/engines/registry.ts";
import { captureCluster } from "../../../../shared/inspect/recording/capture.ts";
import { healthyRing } from "../../../models/cassandra.ts";
import { emqxSite } from "../../../models/emqx.ts";
import { oceanbaseModel } from "../../../models/oceanbase.ts";
import { redisSite } from "../../../models/redis-site.ts";
import type { siteModel } from "../../../models/site.ts";
import { blankSite, password } from "../../engines/mysql-group-replication/site.ts";

const planted = "hunter2-reply";

/** Every object, list of Redis pairs and INFO text in a reply gains a field that Reknit did not ask for. */
function talkative<Reply>(reply: Reply): Reply;
function talkative(reply: unknown): unknown {
  if (typeof reply === "string" && reply.includes("run_id:")) return `${reply}\r\nmasterauth:${planted}\r\n`;
  if (Array.isArray(reply))
    return reply.includes("flags") ? [...reply, "auth-pass", planted] : reply.map(talkative);
  if (typeof reply !== "object" || reply === null) return reply;
  const fields = Object.entries(reply).map(([key, value]) => [key, talkative(value)]);
  return { ...Object.fromEntries(fields), password: planted };
}

interface Staged {
  site: Pick<ReturnType<typeof siteModel>, "key" | "kubernetes" | "now">;
  engine: Engine;
  /** Text that only a successful reply can have put in the snapshot. */
  heard: string;
}

const stages: Record<string, (say: typeof talkative) => Promise<Staged>> = {
  async redisSentinel(say) {
    const site = redisSite();
    await site.pass();
    site.settle();
    const engine = redisSentinelEngine(async (context, target) => {
      const client = await site.dial(context, target);
      return { send: async (commands) => say(await client.send(commands)) };
    });
    return { site, engine, heard: site.redis("redis-0").runId };
  },

  // This server also logs Reknit's own password.
  async mysqlGroupReplication(say) {
    const site = blankSite();
    site.edit({ mysqlGroupReplication: { members: { credentials: { secret: "db" } } } });
    const text = `login with ${password} failed`;
    const own = { uuid: "u", endpoint: "db-0:3306", started: 1, recoveryUser: null, received: null };
    const flags = { certifying: 0, superReadOnly: 1, offlineMode: 0, metadata: 0, lastAgreed: null };
    const more = { commitsWait: 0, readOnly: 0, replicates: 0, clusterSetChannel: 0, skipsReplicaStart: 0 };
    const state = [
      { ...own, ...flags, ...more, utc: "2026-01-01 00:00:00", applierError: text, recoveryError: text },
    ];
    const rows = (sql: string) => {
      if (sql.includes("clone_status")) return [{ state: "Failed", ended: null, error: text }];
      if (sql.includes("error_log")) return [[{ code: "MY-1", text }], [{ pluginWentOffline: 0 }]];
      if (sql.includes("hasTables")) return [{ hasTables: 1 }];
      return [[], [], [{ name: "other", value: planted }], state, [{ executed: "", purged: "" }]];
    };
    const client = { query: async (sql: string) => say(rows(sql)) } as SqlClient;
    return { site, engine: mysqlEngine(sessionsOver(async () => client)), heard: "login with [secret]" };
  },

  async oceanbase(say) {
    const site = oceanbaseModel();
    for (const name of ["ob-1", "ob-2", "ob-3"]) site.runPod(name);
    await site.tend(600, 30);
    site.wire.rows = (_sql, rows) => say(rows);
    return { site, engine: oceanbaseEngine(site.reach), heard: '"serving"' };
  },

  async cassandra(say) {
    const engine = cassandraEngine(async (context, target) => {
      const client = await dialCql(context, target);
      return { close: () => client.close(), query: async (cql) => say(await client.query(cql)) };
    });
    return { site: await healthyRing(), engine, heard: "rack1" };
  },

  async emqx(say) {
    const site = emqxSite();
    site.start("v1");
    const engine = emqxEngine(async (...call) => {
      const reply = await site.send(...call);
      return { ...reply, body: JSON.stringify(say(JSON.parse(reply.body))) };
    });
    return { site, engine, heard: '"node_status":"running"' };
  },
};

test.each(Object.keys(engines))("no password in a successful reply of %s is stored", async (name) => {
  const said: unknown[] = [];
  const { site, engine, heard } = await stages[name]!((reply) => {
    said.push(talkative(reply));
    return talkative(reply);
  });

  const { entries, failures } = await captureCluster(site.key, [], { ...site, engines: { [name]: engine } });

  expect(failures).toEqual([]);
  expect(JSON.stringify(said)).toContain(planted);
  expect(JSON.stringify(entries)).toContain(heard);
  expect(JSON.stringify(entries)).not.toContain("hunter2");
});
