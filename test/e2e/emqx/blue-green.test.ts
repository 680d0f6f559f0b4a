import { expect, onTestFinished, test } from "vitest";
import { claims, statefulClusters, statefulSets } from "../../../shared/kubernetes/resources.ts";
import {
  apiKey,
  brokerBase,
  brokerLabels,
  coreRevision,
  dataFolder,
  emqxImage,
} from "../../lab/emqx/manifests.ts";
import { startReknit } from "../harness/reknit.ts";
import { type Sandbox, sandboxForTest } from "../harness/sandbox.ts";
import { onLab } from "../harness/target.ts";

const GiB = 1024 ** 3;
const podsOf = (hash: string) => [0, 1].map((ordinal) => `broker-core-${hash}-${ordinal}`);
const whole = (...hashes: string[]) => ({
  sets: hashes.map((hash) => `broker-core-${hash}`),
  claims: hashes.flatMap(podsOf).map((pod) => `broker-core-data-${pod}`),
});

/** Plays the operator: a new revision joins the old one, which is then scaled to zero and left behind. */
async function operator(lab: Sandbox) {
  const { namespace } = lab;
  const layout = { namespace, image: await lab.image(emqxImage), standIn: onLab };
  await lab.apply(await brokerBase(layout));
  let current: string | undefined;

  async function members(hash: string, status: "running" | "stopped") {
    const port = await lab.forward(podsOf(hash)[0]!, 18_083);
    const reply = await fetch(`http://127.0.0.1:${port}/api/v5/nodes`, {
      headers: { authorization: `Basic ${btoa(apiKey)}` },
      signal: AbortSignal.timeout(10_000),
    });
    const nodes = (await reply.json()) as { node: string; node_status: string }[];
    return nodes
      .filter(({ node_status }) => node_status === status)
      .map(({ node }) => node.split(/[@.]/)[1]!)
      .toSorted();
  }

  async function rollOut(hash: string) {
    const cores = [...podsOf(hash), ...(current ? podsOf(current) : [])];
    await lab.apply(coreRevision(layout, hash, 2));
    await lab.readyPods(`apps.emqx.io/pod-template-hash=${hash}`, 2);
    await lab.untilValue(
      `${hash} has joined`,
      () => members(hash, "running"),
      (running) => cores.every((pod) => running.includes(pod)),
    );
    if (current)
      await lab.kubernetes.patch(
        statefulSets,
        { namespace, name: `broker-core-${current}` },
        { spec: { replicas: 0 } },
      );
    current = hash;
  }

  return { rollOut, members };
}

test("blue-green rollouts leak claims and members until Reknit keeps the limit's worth, whole", async () => {
  const lab = await sandboxForTest("emqx");
  const { namespace } = lab;
  const { rollOut, members } = await operator(lab);
  const names = async (resource: typeof claims | typeof statefulSets) =>
    (await lab.kubernetes.list<{ metadata: { name: string } }>(resource, { namespace })).map(
      ({ metadata }) => metadata.name,
    );
  const stock = async () => ({ sets: await names(statefulSets), claims: await names(claims) });
  const status = async () =>
    (await lab.kubernetes.get(statefulClusters, { namespace, name: "broker" }))!.status;
  const figures = async () => (await status()).concerns?.find(({ name }) => name === "retention")?.figures;
  const becomes = (what: string, read: () => Promise<unknown>, expected: unknown) =>
    lab.untilValue(what, read, (value) => JSON.stringify(value) === JSON.stringify(expected));

  for (const hash of ["r0", "r1", "r2", "r3", "r4"]) await rollOut(hash);
  await lab.exec("broker-core-r4-1", `echo written by r4 >${dataFolder}/marker`);
  await rollOut("r5");
  await becomes("only r5 has pods", async () => (await lab.pods()).map(({ name }) => name), podsOf("r5"));
  await becomes(
    "every replaced node is stopped",
    () => members("r5", "stopped"),
    ["r0", "r1", "r2", "r3", "r4"].flatMap(podsOf),
  );
  expect(await stock()).toEqual(whole("r0", "r1", "r2", "r3", "r4", "r5"));

  const reknit = await startReknit(lab, { backend: "embedded" });
  onTestFinished(() => reknit.stop());
  const selector = { matchLabels: brokerLabels };
  await lab.apply({
    apiVersion: "reknit.dev/v1alpha1",
    kind: "StatefulCluster",
    metadata: { name: "broker" },
    spec: {
      mode: "heal",
      emqx: { nodes: { selector } },
      retention: { selector, revisionHistoryLimit: 2, deleteVolumes: true, gracePeriod: "0s" },
    },
  });
  await becomes("two retired revisions remain", stock, whole("r3", "r4", "r5"));
  await becomes("no stopped node is a member", () => members("r5", "stopped"), []);
  await lab.untilValue("the storage is counted", figures, (counted) => counted?.reclaimedBytes === 6 * GiB);
  expect(await figures()).toMatchObject({ keptRevisions: 2, keptBytes: 4 * GiB, leakedBytes: 0 });

  await rollOut("r4");
  expect(await lab.exec("broker-core-r4-1", `cat ${dataFolder}/marker`)).toContain("written by r4");

  // The rollback retired r5, and this retires r4 again: they are now the newest two.
  await rollOut("r6");
  await becomes("r3 has made room", stock, whole("r4", "r5", "r6"));
  await becomes("only r6 runs", () => members("r6", "running"), podsOf("r6"));
  await becomes("no stopped node is a member", () => members("r6", "stopped"), []);
  await lab.untilValue(
    "the cluster is Ready",
    status,
    ({ conditions, findings }) => conditions?.[0]?.status === "True" && findings?.length === 0,
  );

  const journal = await reknit.journal();
  const wokenBy = journal.flatMap((entry) =>
    entry.kind === "plan" && entry.concern === "retention" && entry.plan.repairs.length > 0
      ? entry.triggers.map(({ type }) => type)
      : [],
  );
  expect(wokenBy).toContain("dev.reknit.statefulset.replaced");
  expect(JSON.stringify([journal, await status()])).not.toContain(apiKey.split(":")[1]);
});
