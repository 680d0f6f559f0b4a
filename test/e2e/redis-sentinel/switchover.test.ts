import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import type { DialRedis } from "../../../shared/engine-kit/redis/client.ts";
import { dialRedis } from "../../../shared/engine-kit/redis/dial.ts";
import { redisSentinelEngine } from "../../../shared/engines/redis-sentinel/engine.ts";
import type { Kubernetes } from "../../../shared/kubernetes/api.ts";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { switchoverAnnotation } from "../../../shared/model/switchover.ts";
import { runPass } from "../../../shared/reconcile/pass.ts";
import { blankLayout, defaultTimings } from "../../chaos/redis/layouts.ts";
import { redisImage } from "../../lab/images/catalog.ts";
import { askRedis, redisInfo } from "../../lab/redis/ask.ts";
import { redisStatefulCluster } from "../../lab/redis/manifests.ts";
import { untilWhole } from "../../lab/redis/whole.ts";
import { openSandbox, type Sandbox } from "../harness/sandbox.ts";
import { startWriter } from "./writer.ts";

// Only the passes that a test starts run here, so whatever follows one is the servers' own work.

const pods = ["cache-redis-0", "cache-redis-1", "cache-redis-2"];
let lab: Sandbox;
let writer: ReturnType<typeof startWriter>;

beforeAll(async () => {
  lab = await openSandbox("redis-switch");
  // With Sentinel's default timers, it would take a minute to notice a swap that it was not told of.
  const layout = blankLayout(defaultTimings, ["replicaof 127.0.0.1 6379", "repl-diskless-sync-delay 0"]);
  await lab.apply([...layout.workloads(await lab.image(redisImage)), redisStatefulCluster()]);
  await untilReady();
  writer = startWriter(lab, { hasty: true });
});

afterAll(async () => {
  await writer?.stop();
  await lab?.remove();
});

const ref = () => ({ namespace: lab.namespace, name: "cache" });
const status = async () => (await lab.kubernetes.get(statefulClusters, ref()))!.status;

/** A pass that dies once it has sent a message that `isLast` picks, before the reply comes. Gives whether it died. */
async function pass(isLast: (message: string) => boolean = () => false) {
  let dead = false;
  const alive = () => {
    if (dead) throw new Error("killed");
  };
  const dial: DialRedis = async (context, target) => {
    const client = await dialRedis(context, target);
    return {
      async send(commands) {
        alive();
        dead = isLast(commands.flat().join(" "));
        return client.send(commands).finally(alive);
      },
    };
  };
  const kubernetes: Kubernetes = {
    ...lab.kubernetes,
    replaceStatus: async (...call) => (alive(), lab.kubernetes.replaceStatus(...call)),
  };
  await runPass(
    {
      id: randomUUID(),
      key: { site: "lab", ...ref() },
      concerns: ["membership"],
      triggers: [],
      deadline: Date.now() + 60_000,
    },
    {
      kubernetes,
      journal: { append: async () => undefined },
      log: console,
      now: Date.now,
      engines: { redisSentinel: redisSentinelEngine(dial) },
    },
  ).catch((error) => {
    if (!dead) throw error;
  });
  return dead;
}

async function untilReady() {
  await lab.until("Reknit finds it whole", async () => {
    await pass();
    return (await status()).concerns?.[0]?.ready;
  });
  return untilWhole(lab);
}

async function ask(to: string) {
  const request = JSON.stringify({ id: randomUUID(), to, at: new Date().toISOString() });
  await lab.kubernetes.patch(statefulClusters, ref(), {
    metadata: { annotations: { [switchoverAnnotation]: request } },
  });
}

async function expectOneMasterWithEveryWrite(name: string) {
  const before = writer.acknowledged.length;
  await lab.until("the client writes", () => writer.acknowledged.length > before + 20, 30_000);
  const roles = await Promise.all(pods.map(async (pod) => (await redisInfo(lab, pod))["role"]));
  expect(pods.filter((_pod, at) => roles[at] === "master")).toEqual([name]);
  const keys = [...writer.acknowledged];
  expect(await askRedis(lab, name, "EXISTS", ...keys)).toBe(keys.length);
}

test.for([
  ["before it holds writes", "FAILOVER TIMEOUT 0", false],
  ["while it holds writes", "CLIENT PAUSE", false],
  ["as it swaps the roles", "FAILOVER TO", true],
  ["as it moves the other replica", "REPLICAOF", true],
] as const)("killed %s, it leaves one master that takes writes and has them all", async ([, last, moves]) => {
  const { master, replicas } = await untilReady();
  const target = replicas[0]!.name;

  // On a busy machine a probe can time out, and the request is then rightly refused.
  await lab.until("a switchover has got that far", async () => {
    await ask(target);
    return pass((message) => message.includes(last));
  });

  await expectOneMasterWithEveryWrite(moves ? target : master.name);
});

test("a later pass finishes the work, and reports no loss", async () => {
  await untilReady();

  expect(await status()).toMatchObject({ switchover: { state: "Done" } });
  expect((await status()).losses).toBeUndefined();
});

test("a target that lags is not promoted, and the writes go on", async () => {
  const { master, replicas } = await untilReady();
  const target = replicas[0]!.name;
  await askRedis(lab, target, "CLIENT", "PAUSE", "60000", "WRITE");
  onTestFinished(async () => {
    await askRedis(lab, target, "CLIENT", "UNPAUSE");
  });

  await ask(target);
  await lab.until("it is answered", async () => {
    await pass();
    const state = (await status()).switchover?.state;
    // A probe has timed out, and a refused request is spent.
    if (state === "Refused") await ask(target);
    return state === "Failed";
  });

  expect((await status()).switchover?.message).toContain(`${target} lags too far behind`);
  await expectOneMasterWithEveryWrite(master.name);
});
