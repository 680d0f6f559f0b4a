import { afterAll, beforeAll, expect, test } from "vitest";
import { services, statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { loadBalancedCql, openRing, type Ring, ringLabels } from "../../lab/cassandra/ring.ts";
import { type Reknit, startReknit } from "../harness/reknit.ts";
import { openSandbox, type Sandbox } from "../harness/sandbox.ts";
import { onLab } from "../harness/target.ts";

// One ring lives through these tests, in order. No resync comes, so every repair follows an event.

const names = ["ring-a-0", "ring-a-1", "ring-b-0"];
const startMs = 540_000;
let lab: Sandbox;
let ring: Ring;
let reknit: Reknit | undefined;

const ref = (name: string) => ({ namespace: lab.namespace, name });
const service = (name: string) => lab.kubernetes.get(services, ref(name));
const status = async () => (await lab.kubernetes.get(statefulClusters, ref("ring")))!.status;
const seeds = () => lab.pods("reknit.dev/seed=true");

function configure(mode: string, more: object = {}) {
  const cassandra = { nodes: { selector: { matchLabels: ringLabels } }, confirmAfter: "1s", ...more };
  return lab.apply({
    apiVersion: "reknit.dev/v1alpha1",
    kind: "StatefulCluster",
    metadata: { name: "ring" },
    spec: { mode, cassandra },
  });
}

const untilMembership = (state: string) =>
  lab.untilValue(`the ring is ${state}`, status, (now) => now.concerns?.[0]?.state === state, startMs);

async function untilResolves(name: string, pods: string[]) {
  const ips = (await lab.pods()).filter((pod) => pods.includes(pod.name)).map(({ ip }) => ip!);
  expect(ips).toHaveLength(pods.length);
  await lab.untilValue(
    `${name} gives ${ips.join()}`,
    () => ring.resolve("ring-a-0", name),
    (found) => found.join() === ips.toSorted().join(),
  );
}

/** A recheck that is already due can get there first and prove nothing, so then it is deleted once more. */
function deleteUntilItsEventRestoresIt(name: string) {
  return lab.until(`the deletion of ${name} wakes the pass that creates it`, async () => {
    const { uid } = (await service(name))!.metadata;
    await lab.core.deleteNamespacedService(ref(name));
    await lab.until(`${name} is back`, async () => ((await service(name))?.metadata.uid ?? uid) !== uid);
    return (await reknit!.journal()).some(
      (entry) =>
        entry.kind === "plan" &&
        entry.plan.repairs.some(({ id }) => id === `create-service/${name}`) &&
        entry.triggers.some(({ reason, object }) => reason === "Deleted" && object?.uid === uid),
    );
  });
}

beforeAll(async () => {
  lab = await openSandbox("cassandra");
  ring = await openRing(lab, onLab);
  await Promise.all([
    ring.applyPools({ name: "a", replicas: 2 }, { name: "b", replicas: 1 }),
    lab.apply(loadBalancedCql),
    configure("observe"),
  ]);
  reknit = await startReknit(lab, { backend: "embedded", resyncMs: 3_600_000 });
});

afterAll(async () => {
  await reknit?.stop();
  await lab.remove();
});

test("observed: clients get one address that is no node's, and pods have no names and no seeds", async () => {
  const codes = async () => (await status()).findings?.map(({ code }) => code) ?? [];
  const found = await lab.untilValue(
    "every pod runs",
    codes,
    (now) => now.filter((code) => code === "MemberUnreachable").length === names.length,
    startMs,
  );
  expect(found).toEqual(expect.arrayContaining(["LoadBalancedCql", "ServiceMissing", "NoSeed"]));

  const [balanced, own] = await Promise.all(
    ["ring-cql", "ring-b-0.ring-b"].map((name) => ring.resolve("ring-a-0", name)),
  );
  expect(balanced).toEqual([(await service("ring-cql"))!.spec.clusterIP]);
  expect(own).toEqual([]);
  expect([await service("ring-nodes"), await seeds()]).toEqual([undefined, []]);
});

test("healed: each pod resolves by its own name, seeds span the pools, and the ring agrees", async () => {
  await configure("heal");
  await untilMembership("Healthy");

  await Promise.all([
    ...names.map((name) => untilResolves(`${name}.${name.slice(0, -2)}`, [name])),
    untilResolves("ring-seeds", ["ring-a-0", "ring-b-0"]),
    untilResolves("ring-nodes", names),
  ]);
});

test("the load-balanced Service goes only on opt-in", async () => {
  expect(await service("ring-cql")).toBeDefined();

  await configure("heal", { loadBalancedServices: { remove: ["ring-cql"] } });
  await lab.untilValue("the cluster is Ready", status, (now) => now.conditions?.[0]?.status === "True");
  expect(await service("ring-cql")).toBeUndefined();
});

test("a deleted Service comes back on its event", async () => {
  await deleteUntilItsEventRestoresIt("ring-b");

  await untilResolves("ring-b-0.ring-b", ["ring-b-0"]);
});

test("a recreated seed pod gets its label back, and the ring learns its new address", async () => {
  const before = (await seeds()).map(({ uid }) => uid);
  await lab.deletePod("ring-b-0");

  await lab.untilValue(
    "the new pod is a seed",
    seeds,
    (now) => now.some(({ name, uid }) => name === "ring-b-0" && !before.includes(uid)),
    startMs,
  );
  await untilResolves("ring-seeds", ["ring-a-0", "ring-b-0"]);
  await untilMembership("Healthy");
  await lab.readyPods("app=cassandra", names.length);
});

test("while CQL is down, a deleted Service and a lost seed label come back too", async () => {
  await Promise.all(names.map((name) => ring.nodetool(name, "disablebinary")));
  await untilMembership("Unreachable");

  await lab.kubectl("label", "pod", "ring-b-0", "reknit.dev/seed-");
  await deleteUntilItsEventRestoresIt("ring-seeds");
  await untilResolves("ring-seeds", ["ring-a-0", "ring-b-0"]);

  await Promise.all(names.map((name) => ring.nodetool(name, "enablebinary")));
  await untilMembership("Healthy");
});

test("a node that is scaled away without a decommission is reported as a ghost", async () => {
  await ring.applyPools({ name: "a", replicas: 1 });

  const { findings } = await untilMembership("GhostPeer");
  expect(findings?.find(({ code }) => code === "GhostPeer")?.message).toMatch(
    /by ring-a-0, ring-b-0\..*nodetool removenode [-0-9a-f]{36}$/,
  );
});
