import { expect, test } from "vitest";
import { groupName, mysqlModel } from "../../models/mysql.ts";
import { redisSite } from "../../models/redis-site.ts";
import { redisReply, sentinelReply } from "../../models/redis.ts";
import { playMysql } from "./mysql.ts";
import { playRedis } from "./redis.ts";

test("the Redis model plays the scenario that real servers do", async () => {
  const site = redisSite();
  await playRedis({
    send: async (to, words) =>
      to === "sentinel"
        ? sentinelReply(site.sentinel("sentinel-a"), words, site.network)
        : redisReply(site.redis(`redis-${to}`), words, site.network),
    write: async (to, key) => site.write(`redis-${to}`, key),
    ipOf: (server) => site.hosts.get(`redis-${server}`)!.ip,
    eventually(expectation) {
      site.settle();
      return expectation();
    },
  });
});

test("the MySQL model plays the scenario that real servers do", async () => {
  let [time, commits] = [0, 0];
  const db = mysqlModel(["db-0", "db-1"], () => time);
  await playMysql(
    {
      session: (pod) => db.open(undefined as never, pod),
      write: async (pod) =>
        db.commit(`${groupName}:${++commits}`, ...db.groups().find((group) => group.includes(pod))!),
      eventually(expectation) {
        time += 10_000;
        db.groups();
        return expectation();
      },
    },
    { username: "recovery", password: "secret" },
  );
});

test.each(["START", "STOP"])("the MySQL model refuses %s during a START, as MySQL does", async (verb) => {
  const session = await mysqlModel(["db-0"], () => 0).open(undefined as never, "db-0");
  await session.start("START GROUP_REPLICATION", [], 0);

  await expect(session.query(`${verb} GROUP_REPLICATION`)).rejects.toMatchObject({ errno: 3663 });
});
