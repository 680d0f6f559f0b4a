import { type Unreachable, unreachableFinding } from "../../../engine-kit/answer.ts";
import type { Pod } from "../../../kubernetes/objects.ts";
import { describePod, isFinished, wantedPodNames } from "../../../kubernetes/pod-state.ts";
import type { Finding, Target } from "../../../model/plan.ts";
import type { GtidSet } from "../gtid-set.ts";
import { holdings } from "../server.ts";
import type { Peer, Seen, Server } from "../snapshot.ts";

/** A pod whose server answered. */
export interface Member extends Server {
  pod: string;
  target: Target;
  holds: GtidSet;
}

/** A pod that should be a member and did not answer. Its server may be running all the same. */
export interface Absentee {
  pod: string;
  why: string;
  cause?: Unreachable["cause"];
  finding: Finding;
}

export interface Roster {
  members: Member[];
  absent: Absentee[];
}

export function rosterOf({ group, servers }: Seen): Roster {
  const pods = new Map(group.pods.map((pod) => [pod.metadata.name, pod]));
  const unfinished = group.pods.filter((pod) => !isFinished(pod)).map(({ metadata }) => metadata.name);
  const names = new Set([...group.statefulSets.flatMap(wantedPodNames), ...unfinished]);
  const roster: Roster = { members: [], absent: [] };
  for (const pod of [...names].toSorted()) {
    const answer = Object.hasOwn(servers, pod) ? servers[pod] : undefined;
    if (answer?.kind === "answered") {
      const target = { kind: "Pod", name: pod, uid: pods.get(pod)?.metadata.uid };
      roster.members.push({ ...answer.value, pod, target, holds: holdings(answer.value) });
    } else if (answer) {
      const finding = unreachableFinding(pod, answer);
      roster.absent.push({ pod, why: answer.detail, cause: answer.cause, finding });
    } else roster.absent.push(notRunning(pod, pods.get(pod)));
  }
  return roster;
}

function notRunning(pod: string, found?: Pod): Absentee {
  const why = found ? `is ${describePod(found).replace(/^Running/, "restarting")}` : "does not exist";
  const message = `Pod ${pod} ${why}. Reknit looks at its server once it runs.`;
  const finding: Finding = {
    code: "MemberNotRunning",
    severity: "warning",
    message,
    target: { kind: "Pod", name: pod },
  };
  return { pod, why: `the pod ${why}`, finding };
}

/** The member that is this peer, or that has taken its place after a wipe. */
export function memberAt(peer: Peer, members: Member[]): Member | undefined {
  return (
    members.find(({ uuid }) => uuid === peer.uuid) ??
    members.find(({ endpoint }) => endpoint === peer.endpoint)
  );
}

export function namesOf(pods: { pod: string }[]): string {
  return pods.map(({ pod }) => pod).join(", ");
}
