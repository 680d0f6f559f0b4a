import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { readyCondition } from "../../../shared/reconcile/status.ts";
import { startLabReknit } from "../aws/reknit.ts";
import { clusterNamed, installCrd, isLab, kubectlFor } from "../cluster.ts";
import { redisImage } from "../images/catalog.ts";
import { overfill, untilEvicted } from "../incidents/sentinel-evicted.ts";
import { isLabUp, labDown, labUp } from "../lab.ts";
import { askRedis } from "../redis/ask.ts";
import { incidentManifests } from "../redis/manifests.ts";
import { untilWhole, type WholeCluster } from "../redis/whole.ts";
import { createSandbox, type Sandbox } from "../sandbox/sandbox.ts";
import { chapter, say, tell } from "./print.ts";
import type { CleanUp, Ending } from "./run.ts";
import { timeline } from "./timeline.ts";

export interface DemoFlags {
  context?: string;
  keep: boolean;
}

/** The demo on a real Kubernetes. */
export async function tellLiveStory({ context, keep }: DemoFlags, cleanUps: CleanUp[]): Promise<Ending> {
  const cluster = clusterNamed(context);
  chapter(isLab(cluster) ? "1. Start a real Kubernetes" : `1. Use the context ${cluster.context}`);
  if (!isLab(cluster)) await installCrd(cluster);
  else {
    const started = !isLabUp();
    const starting = labUp((step) => tell("lab", step));
    cleanUps.push(async () => (await starting.catch(() => ({ started }))).started && labDown());
    await starting;
  }
  const lab = await createSandbox(cluster, "reknit-demo");
  cleanUps.push(lab.remove);

  chapter("2. Start Reknit, on local SQS and DynamoDB endpoints, and let it form a Redis cluster");
  let narrating = false;
  const onStep = timeline(({ actor, text, seconds }) => narrating && tell(actor, text, seconds));
  const tokenFile = join(dirname(lab.kubeconfig), "token");
  const reknit = await startLabReknit(lab, {
    backend: "aws",
    onStep,
    dashboard: keep ? { tokenFile } : undefined,
  });
  cleanUps.push(() => reknit.stop());
  const formed = await form(lab);

  chapter("3. Fill a sentinel's disk, so that the kubelet evicts it");
  narrating = true;
  await evict(lab, formed);
  narrating = false;

  chapter("4. Ask Redis and the sentinels themselves");
  await verify(lab);
  if (reknit.dashboardUrl === undefined) return "clean up";

  chapter("5. Open the dashboard");
  const kubectl = await kubectlFor(cluster);
  say(`Address:  ${reknit.dashboardUrl}`);
  say(`Sign in with the token:  ${(await readFile(tokenFile, "utf8")).trim()}`);
  say("\nTo watch another heal, in another terminal:");
  say(`  ${kubectl} --kubeconfig ${lab.kubeconfig} delete pod ${formed.master.name}`);
  say("\nCtrl-C stops the demo and cleans up.\n");
  narrating = true;
  return "stay up";
}

async function form(lab: Sandbox): Promise<WholeCluster> {
  tell("lab", "Fetching Redis, unless it is cached");
  await lab.apply(incidentManifests(await lab.image(redisImage)));
  tell("lab", `Starting three blank Redis pods and three blank sentinels in ${lab.namespace}`);
  const formed = await untilWhole(lab);
  await untilReady(lab);
  await askRedis(lab, formed.master.name, "SET", "order:42", "paid");
  tell("redis", `${formed.master.name} is the master. SET order:42 paid`);
  return formed;
}

async function evict(lab: Sandbox, { sentinels: [sentinel] }: WholeCluster): Promise<void> {
  if (!sentinel) throw new Error("There is no sentinel to evict.");
  await overfill(lab, sentinel);
  tell("kubelet", `will find 2 MB in the 1 MiB volume of ${sentinel.name} when it next measures`);
  await untilEvicted(lab, sentinel);
  await untilWhole(lab);
  await untilReady(lab);
}

async function verify(lab: Sandbox): Promise<void> {
  const { master, replicas, sentinels } = await untilWhole(lab);
  const value = String(await askRedis(lab, master.name, "GET", "order:42"));
  tell(
    "redis",
    `${master.name} is the master, with ${replicas.length} replicas. GET order:42 gives ${value}`,
  );
  tell("redis", `${sentinels.length} sentinels name it, and know each other`);
  say(`\n${await lab.kubectl("get", "statefulclusters")}\n\n${await lab.kubectl("get", "pods")}`);
}

async function untilReady(lab: Sandbox): Promise<void> {
  await lab.until("Reknit reports the cluster Ready", async () => {
    const cluster = await lab.kubernetes.get(statefulClusters, { namespace: lab.namespace, name: "cache" });
    return cluster && readyCondition(cluster.status)?.status === "True";
  });
}
