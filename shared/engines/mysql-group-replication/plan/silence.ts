import { elapsed, seconds } from "../../../base/duration.ts";
import type { Finding } from "../../../model/plan.ts";
import { isInGroup } from "../server.ts";
import type { Memory } from "../snapshot.ts";
import type { Absentee, Member } from "./roster.ts";
import type { Situation } from "./situation.ts";

// A server does not answer Reknit's reads while it forces a membership, or leaves a group that cannot agree.

/** Forcing can take 70 seconds, and stopping 80. */
const longestSilenceMs = { forcing: seconds(90), stopping: seconds(110) };

/** For the attempt that stops these members, which then records it. */
export function aboutToStop(members: Member[], situation: Situation): Situation {
  const stopping = { pods: members.map(({ pod }) => pod), at: situation.now };
  return { ...situation, memory: { ...situation.memory, stopping } };
}

/** A member that is seen to have stopped has no excuse for a later silence. */
export function recentStop({ memory: { stopping }, members, now }: Situation): Memory["stopping"] {
  if (!stopping || elapsed(stopping.at, now) > longestSilenceMs.stopping) return undefined;
  const stopped = members.filter((member) => !isInGroup(member) && !member.activity).map(({ pod }) => pod);
  const pods = stopping.pods.filter((pod) => !stopped.includes(pod));
  return pods.length > 0 ? { ...stopping, pods } : undefined;
}

/** Given if one of Reknit's own commands is why this server does not answer. */
export function explainSilence({ pod, cause }: Absentee, situation: Situation): Finding | undefined {
  const command = cause === "timeout" && commandOn(pod, situation);
  if (!command) return undefined;
  const message = `Pod ${pod} was told to ${command}, and does not answer until that ends, which can take over a minute.`;
  return { code: "MemberBusy", severity: "warning", message, target: { kind: "Pod", name: pod } };
}

function commandOn(pod: string, situation: Situation): string | undefined {
  const { intent } = situation.memory;
  const forcing = intent?.command === "force-quorum" && intent.pod === pod;
  if (forcing && elapsed(intent.at, situation.now) <= longestSilenceMs.forcing)
    return "force a new membership";
  return recentStop(situation)?.pods.includes(pod) ? "stop Group Replication" : undefined;
}
