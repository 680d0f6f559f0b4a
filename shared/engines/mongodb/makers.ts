import type { Group } from "../../engine-kit/group.ts";
import type { Labels } from "../../model/selector.ts";

// What the pods and workloads show of the operator or chart that made them.

const component = "app.kubernetes.io/component";

export function isPercona(labels: Labels): boolean {
  return labels["app.kubernetes.io/name"] === "percona-server-mongodb";
}

/** Its start script initiates the set on pod 0. */
export function isBitnami(labels: Labels): boolean {
  return /^mongodb-\d/.test(labels["helm.sh/chart"] ?? "") && component in labels;
}

/** An operator would undo a change to the configuration. */
export function hasOperator({ pods, statefulSets }: Group): boolean {
  return (
    statefulSets.some(({ metadata }) => metadata.ownerReferences.some(({ kind }) => /mongo/i.test(kind))) ||
    pods.some(
      ({ metadata, spec }) =>
        isPercona(metadata.labels) || spec.containers.some(({ name }) => name === "mongodb-agent"),
    )
  );
}

/** A blank server does not know that it is meant to be one. */
export function isMeantAsArbiter({ name, labels }: { name: string; labels: Labels }): boolean {
  return labels[component] === "arbiter" || /-arb(iter)?-\d+$/.test(name);
}

/** Bitnami's chart and Percona's operator keep such members in StatefulSets of their own. */
export function isMeantAsPassive({ labels }: { labels: Labels }): boolean {
  return ["hidden", "nonVoting"].includes(labels[component] ?? "");
}
