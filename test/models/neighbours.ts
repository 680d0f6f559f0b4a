import { disruptionBudgets } from "../../shared/engine-kit/audit/budgets.ts";
import { claims, deployments, pods, services, statefulSets } from "../../shared/kubernetes/resources.ts";
import type { KubernetesModel } from "./kubernetes.ts";

/** Fills the namespace with objects of every kind that belong to no cluster. Gives the kinds of those that are then read. */
export function addNeighbours(kubernetes: KubernetesModel, count = 60) {
  for (let index = 0; index < count; index += 1) {
    const name = `neighbour${index}`;
    const metadata = { name, labels: { neighbour: name } };
    for (const workloads of [statefulSets, deployments])
      kubernetes.put(workloads, { metadata, spec: { template: { metadata } } });
    kubernetes.put(services, { metadata, spec: { selector: metadata.labels } });
    kubernetes.put(disruptionBudgets, { metadata, spec: { selector: { matchLabels: metadata.labels } } });
    for (const kind of [pods, claims]) kubernetes.put(kind, { metadata });
  }
  const kindsRead = new Set<string>();
  const list = kubernetes.list.bind(kubernetes);
  kubernetes.list = async (resource, query) => {
    const items = await list(resource, query);
    if (JSON.stringify(items).includes("neighbour")) kindsRead.add(resource.kind);
    return items;
  };
  return kindsRead;
}

export function removeNeighbours(kubernetes: KubernetesModel, count = 60) {
  for (const kind of [statefulSets, deployments, services, disruptionBudgets, pods, claims])
    for (let index = 0; index < count; index += 1) kubernetes.remove(kind, `neighbour${index}`);
}
