import { readdirSync, readFileSync } from "node:fs";
import { loadAll } from "js-yaml";
import { expect, test } from "vitest";
import { specSchema } from "../../../../shared/engines/all.ts";
import { parseServer } from "../../../../shared/engines/redis-cluster/replies.ts";
import { diagnoseSite } from "../../../../shared/inspect/diagnose/diagnose-site.ts";
import {
  discoverIn,
  dumpOf,
  fromSecret,
  recommended,
  secret,
  selecting,
  set,
  theOne,
} from "../../inspect/discover/builders.ts";
import { audited } from "../risks.ts";
import { formed } from "./cluster.ts";

const ports = [{ containerPort: 6379 }, { containerPort: 16_379 }];

test.each(["redis", "valkey"])("discovers Bitnami's %s-cluster chart", async (brand) => {
  const labels = recommended({ name: `${brand}-cluster`, instance: "cache" });
  const name = `cache-${brand}-cluster`;

  const found = await theOne(set(name, labels, [{ name, ports }]), secret(name, `${brand}-password`));

  expect(found["redisCluster"]).toEqual({
    nodes: { ...selecting(labels), credentials: { secret: name, passwordKey: `${brand}-password` } },
  });
});

test("discovers the leaders and followers of OT-CONTAINER-KIT's operator as one cluster", async () => {
  const sets = ["cache-leader", "cache-follower"].map((app) =>
    set(app, { app, redis_setup_type: "cluster" }, [
      { name: app, env: [fromSecret("REDIS_PASSWORD", "auth", "key")] },
    ]),
  );

  expect((await theOne(...sets, secret("auth", "key")))["redisCluster"]).toMatchObject({
    nodes: {
      selector: { matchExpressions: [{ values: ["cache-leader", "cache-follower"] }] },
      credentials: { secret: "auth" },
    },
  });
});

test("discovers a plain StatefulSet by its bus port, and takes no lone Redis for a cluster", async () => {
  expect(await theOne(set("cache", { app: "cache" }, [{ name: "redis", ports }]))).toHaveProperty(
    "redisCluster",
  );
  expect(
    JSON.stringify(
      await discoverIn(set("cache", { app: "cache" }, [{ name: "redis", ports: ports.slice(0, 1) }])),
    ),
  ).not.toContain("redisCluster");
});

test("a dump shows a pod that does not start", async () => {
  const labels = recommended({ name: "redis-cluster", instance: "cache" });

  const metadata = { name: "cache-redis-cluster-0", namespace: "shop", labels };
  const pod = { apiVersion: "v1", kind: "Pod", metadata, status: { phase: "Pending" } };
  const dump = await dumpOf([set("cache-redis-cluster", labels, [{ name: "redis", ports }]), pod]);

  const clusters = await diagnoseSite({ ...dump, now: () => 0, warn: () => undefined });

  expect(JSON.stringify(clusters)).toMatch(/redisCluster.*MemberNotRunning/);
});

test.each([
  ...readdirSync("infra/examples/redis-cluster").map((file) => `infra/examples/redis-cluster/${file}`),
  "docs/engines/redis-cluster.md",
])("%s has one valid spec", (file) => {
  const text = readFileSync(file, "utf8");
  const objects = loadAll(/```yaml\n(.*?)```/s.exec(text)?.[1] ?? text).filter(
    ({ kind }) => kind === "StatefulCluster",
  );

  expect(objects.map(({ spec }) => specSchema.parse(spec))).toMatchObject([{ redisCluster: {} }]);
});

test.each([
  ["ShardWithoutReplica", { count: 3 }],
  ["NoAppendOnlyFile", { appendOnly: false }],
  ["MastersOnOneNode", { nodeOf: (pod: string) => `node-${Number(pod.at(-1)) % 2}` }],
  ["OneNode", { nodeOf: (pod: string) => (pod === "cache-5" ? "other" : "node") }],
  ["IdNotKept", { labels: { redis_setup_type: "cluster" } }],
])("raises the risk %s only where it holds", async (code, options) => {
  const site = await formed(options, (blank) => blank.advance(60_000));

  expect(await audited(site)).toHaveProperty(code);
  expect(await audited(await formed())).not.toHaveProperty(code);
});

const info =
  "run_id:a\r\nuptime_in_seconds:1\r\nloading:0\r\naof_enabled:1\r\nrdb_changes_since_last_save:0\r\nsync_partial_err:0\r\nmaster_replid:b\r\nmaster_replid2:0\r\nmaster_repl_offset:0\r\nsecond_repl_offset:-1\r\ncluster_enabled:1\r\n";

test("reads host names, IPv6 addresses, single slots, open slots and handshakes", () => {
  const nodes = [
    "aa fd00::1:6379@16379,cache-0.cache,shard-id=x myself,master,nofailover - 0 0 7 connected 0-9 11 [9->-bb]",
    "bb :0@0 master,noaddr - 5 5 2 disconnected 10",
    "cc 10.0.0.3:6379@16379, slave,nofailover aa 0 0 7 connected",
    "dd 10.0.0.4:6379@16379 handshake - 0 0 0 disconnected",
  ].join("\n");

  const state = parseServer(
    [info, "cluster_state:ok\r\ncluster_stats_messages_received:3", nodes].map((value) => ({ value })),
  );

  expect(state).toMatchObject({
    self: {
      ip: "fd00::1",
      port: 6379,
      epoch: 7,
      failing: undefined,
      slots: [
        [0, 9],
        [11, 11],
      ],
    },
    peers: [
      { id: "bb", ip: "", failing: true },
      { id: "cc", follows: "aa", failing: undefined },
    ],
    meeting: ["10.0.0.4"],
    openSlots: [{ slot: 9, direction: "migrating", peer: "bb" }],
  });
});

test("a server that is not in cluster mode is named, and nothing is changed", async () => {
  const site = await formed();
  site.start("cache-3");
  site.hooks.reply = (pod) => (pod === "cache-3" ? { value: "cluster_enabled:0" } : undefined);

  await site.pass();

  expect([site.commands, site.findingCodes()]).toEqual([[], ["NotInClusterMode"]]);
});
