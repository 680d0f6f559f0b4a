import { valueOf } from "../../engine-kit/answer.ts";
import type { Context } from "../../engine-kit/concern.ts";
import { probe } from "../../engine-kit/probe.ts";
import { readGroup } from "../../engine-kit/read-group.ts";
import { isRunning, wantedPodNames } from "../../kubernetes/pod-state.ts";
import { pods, statefulSets } from "../../kubernetes/resources.ts";
import { brokerApi, type Send } from "./api.ts";
import { isReplicantPod, placeOf } from "./plan/names.ts";
import type { Seen } from "./snapshot.ts";
import type { EmqxSpec } from "./spec.ts";

export async function observe(send: Send, context: Context<EmqxSpec>): Promise<Seen> {
  const group = await readGroup(context, context.spec.nodes.selector);
  // Ready or not: the operator marks old pods NotReady while they still hold clients.
  const cores = group.pods.filter((pod) => isRunning(pod) && !isReplicantPod(pod));
  const views = await Promise.all(
    cores.map(async (pod) => ({
      pod: pod.metadata.name,
      answer: await probe(context, () => brokerApi(send, context, pod).nodes()),
    })),
  );
  const via = cores.find((_, index) => views[index]?.answer.kind === "answered");
  const replicaNodes = via && (await probe(context, () => brokerApi(send, context, via).replicaNodes()));
  const stopped = views
    .flatMap(({ answer }) => valueOf(answer) ?? [])
    .filter(({ node_status }) => node_status === "stopped")
    .flatMap(({ node }) => placeOf(node)?.pod ?? []);
  return { group, views, replicaNodes, ...(await readClaimants(context, new Set(stopped))) };
}

/** Looks beyond the selector, and after the brokers have answered, so that a rollback is not missed. */
async function readClaimants(
  { kubernetes, cluster: { namespace } }: Context,
  names: Set<string>,
): Promise<Pick<Seen, "existingPods" | "wantedPods">> {
  if (names.size === 0) return { existingPods: [], wantedPods: [] };
  const allPods = await kubernetes.list(pods, { namespace });
  const allSets = await kubernetes.list(statefulSets, { namespace });
  return {
    existingPods: allPods.map(({ metadata }) => metadata.name).filter((name) => names.has(name)),
    wantedPods: allSets.flatMap(wantedPodNames).filter((name) => names.has(name)),
  };
}
