import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { redisImage } from "../../lab/images/catalog.ts";
import { chosenServer, isOlderThan } from "../../lab/images/servers.ts";
import { askRedis, askSentinel, type RedisLab, redisInfo } from "../../lab/redis/ask.ts";
import { masterName, redisPods, redisStatefulCluster, redisWorkloads } from "../../lab/redis/manifests.ts";
import { untilWhole } from "../../lab/redis/whole.ts";
import { openSandbox, type Sandbox, sandboxForTest } from "../harness/sandbox.ts";
import { risksOf } from "../risks.ts";

// No Reknit runs here. Each test shows that what a risk predicts does happen to real servers.

const all = ["cache-redis-0", "cache-redis-1", "cache-redis-2"] as const;
const [first, second] = all;
const password = "hunter2";
const pods = { matchLabels: { app: "cache", component: "redis" } };

/** As a chart does, this starts pod 0 as the master. Sentinel is too slow to notice a restart. */
async function install(
  lab: RedisLab,
  redisLines: string[],
  sentinelLines: string[] = [],
  credentials?: object,
) {
  const master = `${first}.cache-redis.${lab.namespace}.svc.cluster.local`;
  const redisConfig = [
    `$([ $HOSTNAME = ${first} ] || echo replicaof ${master} 6379)`,
    "replica-announce-ip $HOSTNAME.cache-redis." + `${lab.namespace}.svc.cluster.local`,
    "repl-diskless-sync-delay 0",
    ...redisLines,
  ];
  const sentinelConfig = [
    "sentinel resolve-hostnames yes",
    `sentinel monitor ${masterName} ${master} 6379 2`,
    `sentinel down-after-milliseconds ${masterName} 900000`,
    ...sentinelLines,
  ];
  const group = { selector: pods, credentials };
  await lab.apply([
    { apiVersion: "v1", kind: "Secret", metadata: { name: "login" }, stringData: { password } },
    ...redisWorkloads(await lab.image(redisImage), { redisConfig, sentinelConfig, sidecar: true }),
    redisStatefulCluster({}, { redis: group, sentinel: group }),
  ]);
  await untilWhole(lab, { sentinelSelector: redisPods });
}

describe("a cluster with a chart's defaults", () => {
  let lab: RedisLab;
  const onAll = (...command: string[]) => Promise.all(all.map((pod) => askRedis(lab, pod, ...command)));

  beforeAll(async () => {
    lab = { ...(await openSandbox("redis-risks")), login: { password } };
    await install(
      lab,
      [
        "save 900 1",
        `requirepass ${password}`,
        `$([ $HOSTNAME = ${first} ] || echo masterauth ${password})`,
        "$(cat /data/more.conf 2>/dev/null)",
      ],
      [`requirepass ${password}`, `sentinel auth-pass ${masterName} ${password}`],
      { secret: "login" },
    );
  });
  afterAll(() => lab?.remove());

  const untilFollows = (replica: string, master: string) =>
    lab.until(`${replica} is in sync with ${master}`, async () => {
      const [own, theirs] = await Promise.all([redisInfo(lab, replica), redisInfo(lab, master)]);
      return own["master_link_status"] === "up" && own["master_replid"] === theirs["master_replid"];
    });

  async function write(key: string) {
    await askRedis(lab, first, "SET", key, "1");
    await lab.until("every copy has the key", async () => (await onAll("EXISTS", key)).every(Boolean));
  }

  /** Whether each server still has a write that all of them had when the master crashed. */
  async function survivesCrash(key: string) {
    await write(key);
    const before = (await redisInfo(lab, first))["run_id"];
    await expect(askRedis(lab, first, "SHUTDOWN", "NOSAVE")).rejects.toThrow(/closed/);
    await lab.until("the master is back", async () => (await redisInfo(lab, first))["run_id"] !== before);
    for (const replica of all.slice(1)) await untilFollows(replica, first);
    return onAll("EXISTS", key);
  }

  test("a master with only snapshots makes every copy lose a write, and one with an append-only file does not", async () => {
    expect(Object.keys(await risksOf(lab, "MasterRestartsStale", "NoDisruptionBudget"))).toEqual([
      "MasterRestartsStale",
      "NoDisruptionBudget",
      "NoVolume",
      "OneNode",
      "ReplicasCannotAuthenticate",
    ]);
    await askRedis(lab, first, "SAVE");
    expect(await survivesCrash("lost")).toEqual([0, 0, 0]);

    await onAll("CONFIG", "SET", "appendonly", "yes");
    await lab.exec(first, "echo appendonly yes >/data/more.conf", "redis");
    await lab.until("the file is written", async () => {
      const info = await redisInfo(lab, first);
      return info["aof_rewrite_in_progress"] === "0" && info["aof_rewrite_scheduled"] === "0";
    });
    expect(await risksOf(lab, "MasterRestartsStale")).not.toHaveProperty("MasterRestartsStale");
    expect(await survivesCrash("kept")).toEqual([1, 1, 1]);
  });

  test("a former master with no masterauth cannot follow its successor", async () => {
    const code = "ReplicasCannotAuthenticate";
    expect((await risksOf(lab, code))[code]).toContain(`masterauth of ${first} is`);
    await askSentinel(lab, first, "SENTINEL", "FAILOVER", masterName);
    const successor = await lab.until("a replica is the master", async () => {
      for (const pod of all.slice(1)) if ((await redisInfo(lab, pod))["role"] === "master") return pod;
      return undefined;
    });
    await askRedis(
      lab,
      first,
      "REPLICAOF",
      `${successor}.cache-redis.${lab.namespace}.svc.cluster.local`,
      "6379",
    );

    await lab.until("it is refused", async () =>
      /NOAUTH/.test(await lab.kubectl("logs", first, "--container=redis")),
    );
    expect((await redisInfo(lab, first))["master_link_status"]).toBe("down");

    await askRedis(lab, first, "CONFIG", "SET", "masterauth", password);
    await untilFollows(first, successor);
    expect(await risksOf(lab, code)).not.toHaveProperty(code);
  });

  test("a budget of none refuses every eviction, and with no budget drains take every copy", async () => {
    const setBudget = async (maxUnavailable: number) => {
      const spec = { selector: pods, maxUnavailable };
      await lab.apply({
        apiVersion: "policy/v1",
        kind: "PodDisruptionBudget",
        metadata: { name: "cache" },
        spec,
      });
      await lab.until("the budget is in force", async () => {
        const { status } = JSON.parse(await lab.kubectl("get", "pdb", "cache", "--output=json"));
        return status.currentHealthy === 3 && status.disruptionsAllowed === maxUnavailable;
      });
      return Object.keys(await risksOf(lab, "BudgetBlocksDrains")).filter((code) => code.includes("Budget"));
    };
    expect(await setBudget(0)).toEqual(["BudgetBlocksDrains"]);
    await expect(evict(lab, second, "All")).rejects.toThrow(/disruption budget/);
    expect(await setBudget(1)).toEqual([]);
    await evict(lab, second, "All");

    await lab.kubectl("delete", "pdb", "cache");
    expect(await risksOf(lab, "NoDisruptionBudget")).toHaveProperty("NoDisruptionBudget");
    // So that no new pod copies from one that is still ending.
    await lab.kubectl(
      "patch",
      "statefulset",
      "cache-redis",
      '--patch={"spec":{"template":{"spec":{"schedulerName":"none"}},"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}',
    );
    await Promise.all(all.map((pod) => evict(lab, pod)));
    await lab.until("no copy is left", async () =>
      (await lab.pods(redisPods)).every(({ phase }) => phase === "Pending"),
    );
  });
});

function evict({ core, namespace }: Sandbox, name: string, dryRun?: string) {
  return core.createNamespacedPodEviction({ namespace, name, dryRun, body: { metadata: { name } } });
}

test("with CONFIG disabled, Sentinel's promotion is aborted", async () => {
  const lab = await sandboxForTest("redis-no-config");
  await install(lab, ["appendonly yes", 'rename-command CONFIG ""']);
  expect((await risksOf(lab, "CommandDisabled"))["CommandDisabled"]).toContain("CONFIG renamed or disabled");

  await lab.until("Sentinel begins a failover", () =>
    askSentinel(lab, first, "SENTINEL", "FAILOVER", masterName),
  );

  const replicas = () => Promise.all(all.slice(1).map((pod) => redisInfo(lab, pod)));
  await lab.until("a replica has had Sentinel's transaction", async () =>
    (await Promise.all(all.slice(1).map((pod) => askRedis(lab, pod, "INFO", "commandstats")))).some((stats) =>
      String(stats).includes("cmdstat_exec:"),
    ),
  );
  // Only Redis 7 and later are known to count the refusal.
  if (!isOlderThan(chosenServer("redis"), "7"))
    expect((await replicas()).some((info) => info["errorstat_EXECABORT"])).toBe(true);
  expect((await replicas()).map((info) => info["role"])).toEqual(["slave", "slave"]);
});
