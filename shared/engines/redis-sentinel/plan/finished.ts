import { deleteObject, targetOf } from "../../../engine-kit/actions.ts";
import type { Pod } from "../../../kubernetes/objects.ts";
import { isFinished, isTerminating } from "../../../kubernetes/pod-state.ts";
import type { Plan } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Seen } from "../snapshot.ts";

/** Kubernetes' evidence is enough for this, so it is planned in every state, and from files too. */
export function clearFinishedSentinels({ sentinel, evictions }: Seen): Pick<Plan, "findings" | "repairs"> {
  const finished = sentinel.pods
    .filter((pod) => isFinished(pod) && !isTerminating(pod))
    .map((pod) => ({ pod, name: pod.metadata.name, end: describeEnd(pod, evictions[pod.metadata.name]) }));
  return {
    findings: finished.map(({ pod, name, end }) =>
      finding(
        "SentinelPodFinished",
        `Sentinel pod ${name} ${end}. It is no member, but an operator that counts pods will wait on it until it is deleted.`,
        { target: targetOf("Pod", pod) },
      ),
    ),
    repairs: finished.map(({ pod, name, end }) => ({
      id: `delete/${name}`,
      actions: [deleteObject("Pod", pod, `The sentinel pod ${end}.`)],
    })),
  };
}

function describeEnd({ status }: Pod, event: string | undefined): string {
  const disruption = status.conditions.find(
    ({ type, status: held }) => type === "DisruptionTarget" && held === "True",
  );
  const causes = [
    [status.reason, status.message],
    [event && "Evicted", event],
    [disruption?.reason, disruption?.message],
  ].map((parts) => parts.filter(Boolean).join(": ").trim().replace(/\.$/, ""));
  const cause = causes.find((text) => text.includes(": ")) ?? causes.find(Boolean);
  return `has finished as ${status.phase} (${cause ?? "no reason is on record"})`;
}
