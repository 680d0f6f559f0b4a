import { afterAll, beforeAll, expect, test } from "vitest";
import { coreEvents, pods, statefulClusters } from "../../shared/kubernetes/resources.ts";
import type { FinishedPass } from "../../shared/reconcile/pass.ts";
import { readyCondition } from "../../shared/reconcile/status.ts";
import { redisImage } from "../lab/images/catalog.ts";
import { incidentManifests, redisStatefulCluster } from "../lab/redis/manifests.ts";
import { untilWhole } from "../lab/redis/whole.ts";
import { startReknit } from "./harness/reknit.ts";
import { openSandbox, type Sandbox } from "./harness/sandbox.ts";

let lab: Sandbox;
beforeAll(async () => {
  lab = await openSandbox("spec");
});
afterAll(() => lab.remove());

const selector = { matchLabels: { app: "cache" } };
const named = (name: string, cluster: object) => ({ ...cluster, metadata: { name } });
const untilReason = (name: string, reason: string) =>
  lab.untilValue(
    `${name} is ${reason}`,
    async () =>
      readyCondition(
        (await lab.kubernetes.get(statefulClusters, { namespace: lab.namespace, name }))!.status,
      ),
    (ready) => ready?.reason === reason,
  );

test.each([
  ["an unknown mode", { mode: "fix" }, {}, /spec\.mode.*Unsupported value/],
  ["a duration with no unit", { actAfter: "30" }, {}, /spec\.actAfter/],
  ["an empty selector", {}, { redis: { selector: {} } }, /spec\.redisSentinel\.redis\.selector.*empty/],
  ["a port out of range", {}, { redis: { selector, port: 70_000 } }, /spec\.redisSentinel\.redis\.port/],
  ["two engines", { cassandra: { nodes: { selector } } }, {}, /at most one engine/],
])("the API server refuses %s", async (_name, policy, engine, message) => {
  await expect(lab.apply(named("refused", redisStatefulCluster(policy, engine)))).rejects.toThrow(message);
});

test("a bad spec that the API server lets in is reported with its field, and stops no other cluster", async () => {
  const noValues = { selector: { matchExpressions: [{ key: "app", operator: "In" }] } };
  await lab.apply([
    named("bad", redisStatefulCluster({ mode: "heal" }, { redis: noValues })),
    ...incidentManifests(await lab.image(redisImage)),
  ]);

  await startReknit(lab, { backend: "embedded" });

  expect((await untilReason("bad", "InvalidSpec"))?.message).toContain(
    "spec.redisSentinel.redis.selector.matchExpressions[0].values",
  );
  await untilWhole(lab);
  await untilReason("cache", "Healthy");
});

test.each(["embedded", "aws"] as const)("a resync in the %s backend writes nothing", async (backend) => {
  const { namespace } = lab;
  const versions = async () => {
    const fields = { "involvedObject.kind": "StatefulCluster" };
    const lists = await Promise.all([
      lab.kubernetes.list(statefulClusters, { namespace }),
      lab.kubernetes.list(pods, { namespace }),
      lab.kubernetes.list(coreEvents, { namespace, fields }),
    ]);
    return lists.flat().map(({ metadata }) => `${metadata.name} ${metadata.resourceVersion}`);
  };
  await lab.readyPods("app=cache", 6);
  /** For each pass, who answered it. */
  const answers: string[] = [];
  function afterPass({ key, result }: FinishedPass) {
    if (key.name !== "cache") return;
    const { concerns, audit } = result?.cluster?.status ?? {};
    const healths = concerns?.map(({ state, members }) => [state, members?.map(({ health }) => health)]);
    answers.push(JSON.stringify([healths, audit?.unchecked]));
  }
  const reknit = await startReknit(lab, { backend, resyncMs: 1000, afterPass });
  const written = async () => ({ versions: await versions(), journal: await reknit.journal() });
  const untilPasses = (count: number) => lab.until(`${count} passes are over`, () => answers.length >= count);
  await untilPasses(1);
  await untilReason("cache", "Healthy");

  // A probe that times out is news, and so is the next answer. Only that excuses another look.
  const [before, after] = await lab.until("three resyncs have had the same answers", async () => {
    const last = answers.length - 1;
    const first = await written();
    await untilPasses(answers.length + 3);
    const second = await written();
    // The pass that is under way may have written already.
    await untilPasses(answers.length + 1);
    return new Set(answers.slice(last)).size === 1 && [first, second];
  });

  expect(after).toEqual(before);
});
