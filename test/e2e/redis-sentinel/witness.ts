import { expect } from "vitest";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { chosenServer, isOlderThan } from "../../lab/images/servers.ts";
import { askRedis, type RedisLab, redisInfo } from "../../lab/redis/ask.ts";
import { type Expected, untilWhole, type WholeCluster } from "../../lab/redis/whole.ts";
import { outcomesIn } from "../../outcomes.ts";
import type { Reknit } from "../harness/reknit.ts";
import type { Sandbox } from "../harness/sandbox.ts";

/** The commands that Reknit has carried out, as "verb pod". */
export async function commandsDone(reknit: Reknit) {
  const outcomes = outcomesIn(await reknit.journal());
  return outcomes
    .filter(({ result, target }) => result === "done" && target.kind === "Pod")
    .map(({ verb, target }) => `${verb} ${target.name}`);
}

export async function verbsDone(reknit: Reknit) {
  return (await commandsDone(reknit)).map((command) => command.split(" ")[0]);
}

/** Writes a key, and waits until every replica has it. */
export async function writeEverywhere(lab: RedisLab, { master, replicas }: WholeCluster, key: string) {
  await askRedis(lab, master.name, "SET", key, "kept");
  for (const { name } of replicas) {
    await lab.until(`${name} has ${key}`, () => askRedis(lab, name, "GET", key));
  }
}

export async function expectEverywhere(lab: RedisLab, { master, replicas }: WholeCluster, key: string) {
  for (const { name } of [master, ...replicas]) expect(await askRedis(lab, name, "GET", key)).toBe("kept");
}

/** Deletes a pod, and waits until the cluster is whole without it. */
export async function replacePod(lab: RedisLab, pod: WholeCluster["master"], expected?: Expected) {
  await lab.deletePod(pod.name);
  await untilGone(lab, pod);
  return untilWhole(lab, expected);
}

/** Approves the plan that waits, if there is one and it names this risk. Says whether it did. */
export async function approve(lab: Sandbox, risk = "") {
  const ref = { namespace: lab.namespace, name: "cache" };
  const plan = (await lab.kubernetes.get(statefulClusters, ref))!.status.concerns?.[0]?.pendingPlan;
  if (!plan?.risks.join().includes(risk)) return false;
  await lab.kubernetes.patch(statefulClusters, ref, { spec: { approvedPlan: plan.id } });
  return true;
}

/** Before Redis 7, a master takes no history from its snapshot. So Reknit keeps that copy apart, and asks. */
export async function giveUpSnapshotOnRedis6(lab: Sandbox, pod: string) {
  if (!isOlderThan(chosenServer("redis"), "7")) return;
  await lab.until(`the copy on ${pod} is given up`, () =>
    approve(lab, `The data on ${pod} will be replaced`),
  );
}

export function untilGone(lab: RedisLab, { name, uid }: WholeCluster["master"]) {
  return lab.until(`${name} is gone`, async () => (await lab.pods()).every((pod) => pod.uid !== uid));
}

export async function runIdOf(lab: RedisLab, pod: string) {
  return (await redisInfo(lab, pod))["run_id"];
}
