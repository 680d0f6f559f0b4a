import { Redis } from "ioredis";
import { expect, test } from "vitest";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { redisImage } from "../../lab/images/catalog.ts";
import { askRedis, type RedisLab } from "../../lab/redis/ask.ts";
import { masterName, redisPods, redisStatefulCluster, redisWorkloads } from "../../lab/redis/manifests.ts";
import { untilWhole } from "../../lab/redis/whole.ts";
import { startReknit } from "../harness/reknit.ts";
import { sandboxForTest } from "../harness/sandbox.ts";
import { approve, expectEverywhere, replacePod, writeEverywhere } from "./witness.ts";

const sidecars = { sentinelSelector: redisPods };
const group = {
  selector: { matchLabels: { app: "cache", component: "redis" } },
  credentials: { secret: "auth" },
};

// As in the charts, a pod reads the password once, when it starts.
const password = "$(cat /secret/password)";
const layout = {
  sidecar: true,
  secret: "auth",
  redisConfig: [
    "replicaof 127.0.0.1 6379",
    "repl-diskless-sync-delay 0",
    `requirepass ${password}`,
    `masterauth ${password}`,
  ],
  sentinelConfig: [
    `requirepass ${password}`,
    `sentinel monitor ${masterName} 0.0.0.0 1 2`,
    `sentinel down-after-milliseconds ${masterName} 120000`,
  ],
};

function secret(value: string) {
  return { apiVersion: "v1", kind: "Secret", metadata: { name: "auth" }, stringData: { password: value } };
}

test("names each way in which a real master refuses writes, and then follows a change of password", async () => {
  const sandbox = await sandboxForTest("redis-refusals");
  const lab: RedisLab = { ...sandbox, login: { password: "old-s3cret" } };
  await lab.apply([
    secret("old-s3cret"),
    ...redisWorkloads(await lab.image(redisImage), layout),
    redisStatefulCluster(undefined, { redis: group, sentinel: group }),
  ]);
  const reknit = await startReknit(lab, { backend: "embedded", resyncMs: 1000 });
  const formed = await untilWhole(lab, sidecars);
  await writeEverywhere(lab, formed, "order");
  const { master, replicas } = formed;
  const onMaster = (...words: string[]) => askRedis(lab, master.name, ...words);
  const status = async () =>
    (await lab.kubernetes.get(statefulClusters, { namespace: lab.namespace, name: "cache" }))!.status;
  const untilOutage = (code: string, cause: RegExp) =>
    lab.untilValue(
      `${code} says ${cause}`,
      status,
      ({ findings = [], concerns }) =>
        Boolean(concerns?.[0]?.unwritableSince) &&
        findings.some((each) => each.code === code && cause.test(each.message)),
    );
  const untilHealthy = () =>
    lab.until("it is healthy", async () => (await status()).concerns?.[0]?.state === "Healthy");

  await onMaster("CONFIG", "SET", "maxmemory-policy", "volatile-lru");
  await onMaster("CONFIG", "SET", "maxmemory", "262144");
  await expect(onMaster("SET", "a", "b")).rejects.toThrow("OOM");
  await untilOutage("WritesRefused", /maxmemory is 0.25 MiB.*no key has an expiry/);
  await onMaster("CONFIG", "SET", "maxmemory", "0");

  await onMaster("CONFIG", "SET", "save", "3600 1000");
  await lab.kubectl(
    "exec",
    master.name,
    "-c",
    "redis",
    "--",
    "sh",
    "-c",
    "rm -f /data/dump.rdb; mkdir /data/dump.rdb",
  );
  await onMaster("BGSAVE");
  await untilOutage("ActionFailed", /save a snapshot.*the save failed again/);
  await lab.kubectl("exec", master.name, "-c", "redis", "--", "rm", "-r", "/data/dump.rdb");
  await untilHealthy();

  await onMaster("CLIENT", "PAUSE", "100000", "WRITE");
  await untilOutage("WritesRefused", /CLIENT PAUSE/);
  expect(await approve(lab)).toBe(true);
  await untilHealthy();

  const port = await lab.forward(master.name, 6379);
  const holder = new Redis({ host: "127.0.0.1", port, protocol: 2, retryStrategy: null, ...lab.login });
  await holder.config("SET", "maxclients", "1");
  await untilOutage("TooManyConnections", /max number of clients/);
  await holder.config("SET", "maxclients", "100").finally(() => holder.disconnect());
  await untilHealthy();

  await lab.apply(secret("new-s3cret"));
  const rotated: RedisLab = { ...sandbox, login: { password: "new-s3cret" } };
  await untilWhole(rotated, sidecars);
  await replacePod(rotated, replicas[0]!, sidecars);
  // A client that still has the old password goes on writing, and the restarted replica gets that write.
  await onMaster("SET", "later", "kept");
  await lab.until("it has the write", () => askRedis(rotated, replicas[0]!.name, "GET", "later"));
  await expectEverywhere(rotated, await replacePod(rotated, master, sidecars), "later");

  const journal = await reknit.journal();
  const findings = journal.flatMap((entry) => (entry.kind === "plan" ? entry.plan.findings : []));
  expect(findings.map(({ code }) => code)).toContain("PasswordRotating");
  expect(findings.filter(({ code, severity }) => code === "AccessDenied" || severity === "critical")).toEqual(
    [],
  );
  expect(JSON.stringify([journal, await status()])).not.toContain("s3cret");
});

test("a master in protected mode answers Reknit, and is not called healthy once it turns a client away", async () => {
  const lab = await sandboxForTest("redis-protected");
  await lab.apply([...redisWorkloads(await lab.image(redisImage)), redisStatefulCluster()]);
  await startReknit(lab, { backend: "embedded", resyncMs: 1000 });
  const { master, replicas } = await untilWhole(lab);
  const status = async () =>
    (await lab.kubernetes.get(statefulClusters, { namespace: lab.namespace, name: "cache" }))!.status;

  await askRedis(lab, master.name, "CONFIG", "SET", "protected-mode", "yes");
  expect(await lab.exec(replicas[0]!.name, `redis-cli -h ${master.ip} SET a b 2>&1 || true`)).not.toBe("OK");

  await lab.untilValue("the cause is named", status, ({ findings = [] }) =>
    findings.some(({ code, message }) => code === "WritesRefused" && message.includes("protected mode")),
  );
  await askRedis(lab, master.name, "CONFIG", "SET", "protected-mode", "no");
  await lab.until("it is healthy", async () => (await status()).concerns?.[0]?.state === "Healthy");
});
