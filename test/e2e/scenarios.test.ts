import { onTestFinished, test } from "vitest";
import { messageOf } from "../../shared/base/errors.ts";
import { dialSql } from "../../shared/engine-kit/sql/dial.ts";
import { sessionsOver } from "../../shared/engines/mysql-group-replication/session.ts";
import { mysqlSpecSchema } from "../../shared/engines/mysql-group-replication/spec.ts";
import { openAccess } from "../../shared/reconcile/context.ts";
import { redisImage } from "../lab/images/catalog.ts";
import { ask } from "../lab/mysql/ask.ts";
import { memberImage } from "../lab/mysql/image.ts";
import { governingService, mysqlWorkloads, passwords } from "../lab/mysql/manifests.ts";
import { askRedis, askSentinel } from "../lab/redis/ask.ts";
import { redisWorkloads } from "../lab/redis/manifests.ts";
import { playMysql } from "../simulation/scenarios/mysql.ts";
import { playRedis } from "../simulation/scenarios/redis.ts";
import { type Sandbox, sandboxForTest } from "./harness/sandbox.ts";

const eventuallyIn = (lab: Sandbox) => (expectation: () => Promise<void>) =>
  lab.until("the servers do as the model does", () => expectation().then(() => true));

function resized(manifests: object[], kind: string, replicas: number) {
  return manifests.map((each) =>
    each["kind"] === kind ? { ...each, spec: { ...each["spec"], replicas } } : each,
  );
}

test("real Redis servers play the scenario that the model does", async () => {
  const lab = await sandboxForTest("redis-scenario");
  await lab.apply(resized(redisWorkloads(await lab.image(redisImage)), "Deployment", 1));
  const pods = await lab.untilValue(
    "four pods are ready",
    () => lab.pods(),
    (found) => found.filter(({ ready }) => ready).length === 4,
  );
  const sentinel = pods.find(({ name }) => name.includes("sentinel"))!.name;

  await playRedis({
    send: (to, words) =>
      (to === "sentinel"
        ? askSentinel(lab, sentinel, ...words)
        : askRedis(lab, `cache-redis-${to}`, ...words)
      ).then(
        (value) => ({ value }),
        (error: unknown) => ({ error: messageOf(error) }),
      ),
    write: (to, key) => askRedis(lab, `cache-redis-${to}`, "SET", key, "kept"),
    ipOf: (server) => pods.find(({ name }) => name === `cache-redis-${server}`)!.ip!,
    eventually: eventuallyIn(lab),
  });
});

test("real MySQL servers play the scenario that the model does", async () => {
  const lab = await sandboxForTest("mysql-scenario");
  const workloads = mysqlWorkloads(await lab.image(memberImage), "single-primary");
  await lab.apply([governingService, ...resized(workloads, "StatefulSet", 2)]);
  const access = openAccess(lab.kubernetes, { namespace: lab.namespace, name: "db", uid: "" });
  onTestFinished(() => access.close());
  const spec = mysqlSpecSchema.parse({ members: { selector: { matchLabels: { app: "db" } } } });
  let databases = 0;

  await playMysql(
    {
      session: (pod) => sessionsOver(dialSql)({ ...access, spec, memory: {} }, pod),
      write: (pod) => ask(lab, pod, `CREATE DATABASE shop${++databases}`),
      eventually: eventuallyIn(lab),
    },
    { username: "recovery", password: passwords.recovery },
  );
});
