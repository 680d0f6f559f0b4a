import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { actionsOf } from "../../../shared/model/plan.ts";
import { redisImage } from "../../lab/images/catalog.ts";
import { overfill, untilEvicted } from "../../lab/incidents/sentinel-evicted.ts";
import { askRedis, askSentinel, redisInfo, sentinelInfo } from "../../lab/redis/ask.ts";
import { incidentManifests, redisPods, sentinelPods } from "../../lab/redis/manifests.ts";
import { runningPods, untilWhole, type WholeCluster } from "../../lab/redis/whole.ts";
import { outcomesIn } from "../../outcomes.ts";
import { startReknit } from "../harness/reknit.ts";
import { openSandbox, type Sandbox } from "../harness/sandbox.ts";

/** No resync comes to the rescue: each fault must be healed by its own event. */
const resyncMs = 3_600_000;

// The tests of one backend are the chapters of one story, on one cluster.
describe.each(["embedded", "aws"] as const)("sentinel-evicted, through the %s backend", (backend) => {
  let lab: Sandbox;
  let formed: WholeCluster;

  const reknit = () => startReknit(lab, { backend, resyncMs });
  const sentinels = () => runningPods(lab, sentinelPods);
  const monitored = async () =>
    Promise.all((await sentinels()).map(async ({ name }) => (await sentinelInfo(lab, name))["ip"]));
  const status = async () =>
    (await lab.kubernetes.get(statefulClusters, { namespace: lab.namespace, name: "cache" }))!.status;
  const condition = async (type: string) => (await status()).conditions?.find((found) => found.type === type);
  const patch = (object: string, change: object) =>
    lab.kubectl("patch", object, "--type=merge", `--patch=${JSON.stringify(change)}`);

  /** The container starts again with the configuration that it was born with. */
  async function restartBlank(pods: { name: string; restarts: number }[]) {
    await Promise.allSettled(pods.map(({ name }) => askSentinel(lab, name, "SHUTDOWN")));
    await lab.untilValue("the sentinels have restarted", sentinels, (now) =>
      pods.every((old) => now.some((pod) => pod.name === old.name && pod.restarts > old.restarts)),
    );
  }

  /** Changes where new pods may run, and rolls nothing out. */
  async function scheduleNewPods(where: "nowhere" | "anywhere") {
    const template = { spec: { nodeSelector: where === "nowhere" ? { pool: "none" } : null } };
    await patch("deployment/cache-sentinel", { spec: { paused: true } });
    await patch(await lab.kubectl("get", "replicaset", "--output=name"), { spec: { template } });
    const updateStrategy = { type: "OnDelete", rollingUpdate: null };
    await patch("statefulset/cache-redis", { spec: { template, updateStrategy } });
  }

  const untilPending = (selector: string, count: number) =>
    lab.untilValue(
      `${count} pods of ${selector} are pending, and none is terminating`,
      () => lab.pods(selector),
      (pods) =>
        pods.filter(({ phase }) => phase === "Pending").length === count && !pods.some((pod) => pod.deleting),
    );

  beforeAll(async () => {
    lab = await openSandbox("evicted");
    await lab.apply(incidentManifests(await lab.image(redisImage)));
    const forming = await reknit();
    formed = await untilWhole(lab);
    await askRedis(lab, formed.master.name, "SET", "order", "42");
    await untilPresentOnReplicas();
    await forming.stop();
  });
  afterAll(() => lab.remove());

  function untilPresentOnReplicas() {
    return lab.untilValue(
      "the key has replicated",
      () => Promise.all(formed.replicas.map(({ name }) => askRedis(lab, name, "GET", "order"))),
      (values) => values.every((value) => value === "42"),
    );
  }

  test("with Reknit off, the evicted pod lingers and no sentinel knows the master", async () => {
    const [evicted, ...others] = formed.sentinels;
    await overfill(lab, evicted!);
    await untilEvicted(lab, evicted!);
    await restartBlank(others);
    await lab.readyPods(sentinelPods, 3);

    expect(await lab.pods(sentinelPods)).toHaveLength(4);
    expect(await lab.until("the sentinels answer", monitored)).toEqual(Array(3).fill("127.0.0.1"));
  });

  test("Reknit points every sentinel at the existing master, and removes the finished pod", async () => {
    await reknit();

    const healed = await untilWhole(lab);
    await lab.untilValue(
      "three sentinel pods are left",
      () => lab.pods(sentinelPods),
      (pods) => pods.length === 3,
    );
    await lab.until("the cluster is Ready", async () => (await condition("Ready"))?.status === "True");
    expect(healed.master.uid).toBe(formed.master.uid);
    expect(await askRedis(lab, healed.master.name, "GET", "order")).toBe("42");
  });

  test("a finished sentinel pod is deleted after its eviction reason is in the journal", async () => {
    const running = await reknit();
    const evicted = (await sentinels())[0]!;

    await overfill(lab, evicted);
    await untilEvicted(lab, evicted);

    const deletes = ({ verb, target }: { verb: string; target: { uid?: string } }) =>
      verb === "delete" && target.uid === evicted.uid;
    const deleted = await lab.until("the delete is journalled", async () =>
      (await running.journal())
        .flatMap((entry) =>
          entry.kind === "outcome" ? entry.outcomes.map((done) => ({ ...entry, done })) : [],
        )
        .find(({ done }) => deletes(done) && done.result === "done"),
    );
    const plans = async () => (await running.journal()).filter((entry) => entry.kind === "plan");
    const intent = (await plans()).find(({ pass }) => pass === deleted.pass)!;
    expect(actionsOf(intent.plan).find(deletes)?.reason).toMatch(/EmptyDir volume "sentinel" exceeds/);
    expect(intent.time <= deleted.done.time).toBe(true);
    // A pass that was already under way may have deleted the pod. The event then goes to the next.
    await lab.untilValue(
      "the eviction has caused a pass",
      async () => (await plans()).flatMap(({ triggers }) => triggers.map(({ type }) => type)),
      (types) => types.includes("dev.reknit.sentinel.evicted"),
    );
    await untilWhole(lab);
    expect((await lab.pods()).map(({ uid }) => uid)).not.toContain(evicted.uid);
  });

  test("a pod that is stuck terminating is no member, and blocks no work", async () => {
    await reknit();
    const stuck = (await sentinels())[0]!;
    await patch(`pod/${stuck.name}`, { metadata: { finalizers: ["example.com/stuck"] } });

    await lab.deletePod(stuck.name);

    const healed = await untilWhole(lab);
    const members = await lab.untilValue(
      "the status lists the live sentinels, and only them",
      async () => (await status()).concerns?.[0]?.members?.filter(({ role }) => role === "sentinel") ?? [],
      (listed) => healed.sentinels.every((pod) => listed.some(({ name }) => name === pod.name)),
    );
    await lab.until("the cluster is Ready", async () => (await condition("Ready"))?.status === "True");
    expect(members).toHaveLength(3);
    expect(await lab.pods(sentinelPods)).toContainEqual(
      expect.objectContaining({ uid: stuck.uid, deleting: true }),
    );
    await patch(`pod/${stuck.name}`, { metadata: { finalizers: null } });
  });

  test("running sentinels are configured while a replica and a sentinel are unschedulable", async () => {
    await reknit();
    const [lost, ...kept] = await sentinels();
    await scheduleNewPods("nowhere");
    await Promise.all([lab.deletePod(formed.replicas[0]!.name), lab.deletePod(lost!.name)]);
    await Promise.all([untilPending(redisPods, 1), untilPending(sentinelPods, 1)]);

    await restartBlank(kept);

    const healed = await untilWhole(lab, { redis: 2, sentinels: 2 });
    expect(healed.master.uid).toBe(formed.master.uid);
  });

  test("with the master and most sentinels gone, Reknit changes nothing, says why, and resumes by itself", async () => {
    const running = await reknit();
    const [lost, last] = await sentinels();
    const replica = formed.replicas[1]!;
    await lab.deletePod(lost!.name);
    await untilPending(sentinelPods, 2);
    const quietFrom = new Date().toISOString();

    await lab.deletePod(formed.master.name);
    await untilPending(redisPods, 2);

    const status = await lab.untilValue(
      "Reknit says why",
      () => lab.kubectl("get", "statefulcluster/cache", "-o=jsonpath={.status.findings}"),
      (findings) => findings.includes("QuorumLost"),
    );
    expect(status).toMatch(/1 of 3 sentinels/);
    const commands = outcomesIn(await running.journal()).filter(
      ({ time, verb }) => time > quietFrom && verb !== "delete",
    );
    expect(commands).toEqual([]);
    expect(await redisInfo(lab, replica.name)).toMatchObject({
      role: "slave",
      master_host: formed.master.ip,
    });
    expect(await sentinelInfo(lab, last!.name)).toMatchObject({ ip: formed.master.ip });

    await scheduleNewPods("anywhere");
    const pending = (await lab.pods()).filter(({ phase }) => phase === "Pending");
    await Promise.all(pending.map(({ name }) => lab.deletePod(name)));

    const healed = await untilWhole(lab);
    expect(healed.master.uid).toBe(replica.uid);
    expect(await askRedis(lab, replica.name, "GET", "order")).toBe("42");
    await lab.until("the cluster is Ready", async () => (await condition("Ready"))?.status === "True");
  });
});
