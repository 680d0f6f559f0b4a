import { patchObject } from "../../../engine-kit/actions.ts";
import type { Pod } from "../../../kubernetes/objects.ts";
import { isFinished } from "../../../kubernetes/pod-state.ts";
import type { Action, Repair } from "../../../model/plan.ts";
import { riskOfEmptyMaster } from "./copies.ts";
import type { Redis, View } from "./view.ts";

/** The old master loses the label before the new one gets it, so that a Service never leads to two. */
export function relabel(view: View, master: Redis): Repair[] {
  const { roleLabel } = view.spec;
  if (!roleLabel) return [];
  const valueOn = (pod: Pod): string | undefined => pod.metadata.labels[roleLabel.key];
  const label = (pod: Pod, value: string): Action =>
    patchObject(
      "Pod",
      pod,
      { labels: { [roleLabel.key]: value } },
      `The master is ${master.name}, so ${roleLabel.key} must be ${value}.`,
    );
  // A later failover starts a new history, so labelling the same pod again then is no fight.
  const repair = (id: string, pod: Pod, actions: Action[]): Repair[] =>
    actions.length > 0 ? [{ id, process: `${pod.metadata.uid} ${master.replid}`, actions }] : [];

  const deposed = view.seen.redis.pods.filter(
    (pod) => pod.metadata.name !== master.name && !isFinished(pod) && valueOn(pod) === roleLabel.master,
  );
  const unlabelled = view.replicas.filter(
    ({ pod }) => valueOn(pod) !== roleLabel.replica && valueOn(pod) !== roleLabel.master,
  );
  return [
    ...repair("label-master", master.pod, [
      ...deposed.map((pod) => label(pod, roleLabel.replica)),
      ...(valueOn(master.pod) === roleLabel.master ? [] : [label(master.pod, roleLabel.master)]),
    ]).map((moving) => ({ ...moving, risk: riskOfEmptyMaster(view, master) })),
    ...unlabelled.flatMap(({ name, pod }) => repair(`label/${name}`, pod, [label(pod, roleLabel.replica)])),
  ];
}
