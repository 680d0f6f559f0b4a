import { groupBy } from "../../../base/group-by.ts";
import { type Answer, unreachableFinding } from "../../../engine-kit/answer.ts";
import { expectedPodNames } from "../../../engine-kit/group.ts";
import type { Pod } from "../../../kubernetes/objects.ts";
import { describePod } from "../../../kubernetes/pod-state.ts";
import type { Finding, Member } from "../../../model/plan.ts";
import type { Seen, View } from "../snapshot.ts";
import { hasJoined, type Node, ownersIn } from "./ring.ts";

export interface Attendance {
  member: Member;
  /** Left out if the node answered from within a ring. */
  finding?: Finding;
}

export function rollCall({ group, answers }: Seen, seedLabel: string): Attendance[] {
  const pods = new Map(group.pods.map((pod) => [pod.metadata.name, pod]));
  return expectedPodNames(group).map((name) => {
    const pod = pods.get(name);
    const role = pod?.metadata.labels[seedLabel] === "true" ? "seed" : "node";
    const { finding, ...state } = attend(name, pod, answers[name]);
    return { member: { name, role, ...state }, finding };
  });
}

function attend(
  name: string,
  pod?: Pod,
  answer?: Answer<View>,
): Pick<Member, "health" | "note"> & Pick<Attendance, "finding"> {
  const warn = (code: string, message: string): Finding => ({
    code,
    severity: "warning",
    message,
    target: { kind: "Pod", name },
  });
  if (!answer) {
    const note = pod ? describePod(pod) : "missing";
    const message = `Cassandra is not running in pod ${name}, which is ${note}. If this lasts, check its events and its StatefulSet's.`;
    return { health: "down", note, finding: warn("MemberNotRunning", message) };
  }
  if (answer.kind === "unreachable")
    return { health: "unknown", note: answer.detail, finding: unreachableFinding(name, answer) };

  const { dataCenter, rack, release, bootstrapped } = answer.value;
  const note = `${dataCenter}/${rack}, ${release}`;
  if (hasJoined(answer.value)) return { health: "ok", note };
  const message = `Pod ${name} answers, but is not in the ring: its bootstrap state is ${bootstrapped}. Check nodetool netstats. A decommissioned node can be scaled away.`;
  return { health: "degraded", note, finding: warn("NodeNotInRing", message) };
}

/** Counted from the ring's own list and not from the pods, since a node that has yet to join owns no data. */
export function mostNodesDown(nodes: Node[]): Finding[] {
  return [...groupBy(nodes, ({ dataCenter }) => dataCenter)].flatMap(([dataCenter, up]): Finding[] => {
    if (up.length * 2 >= ownersIn(dataCenter, nodes)) return [];
    const message = `Most nodes of data center ${dataCenter} do not answer, so writes that need a quorum are likely to fail. Bring them back with their volumes.`;
    return [{ code: "MostNodesDown", severity: "warning", message }];
  });
}
