import { merge, type PlanPart } from "../../../engine-kit/plan-parts.ts";
import type { Plan } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import { isInGroup } from "../server.ts";
import { simpleRepair } from "./attempts.ts";
import { about } from "./explain.ts";
import { wasFormed } from "./groups.ts";
import type { Member, Situation } from "./members.ts";

/** What is right in every state: no dangerous setting stays on, and nobody outside the group takes writes. */
export function safeguards(situation: Situation): PlanPart {
  const idle = situation.members.filter(({ activity }) => !activity);
  return merge(
    ...idle.map((member) => clearLeftovers(member, situation)),
    ...(wasFormed(situation) ? idle.map(fence) : []),
    ...situation.members.map(reportUnconfigured),
  );
}

/** Whether a bootstrap or a forced quorum has left its setting on. */
export function hasLeftovers({ bootstrapMode, forcedMembers }: Member): boolean {
  return bootstrapMode || forcedMembers !== "";
}

function clearLeftovers(member: Member, { memory }: Situation): PlanPart {
  const { pod } = member;
  const { findings, repairs } = merge();
  if (member.bootstrapMode) {
    const message = `group_replication_bootstrap_group is ON on ${pod}, so its next START would make a second group. Set it to OFF, in its configuration too.`;
    findings.push(finding("BootstrapModeOn", message, about(member)));
    repairs.push(simpleRepair("end-bootstrap-mode", member, "Its next START would make a second group."));
  }
  if (member.forcedMembers) {
    const message = `group_replication_force_members is still set on ${pod}, so its next START would fail. Set it to ''.`;
    findings.push(finding("ForcedMembersSet", message, about(member)));
    repairs.push(simpleRepair("clear-forced-members", member, "Its next START would fail."));
  }
  if (memory.intent?.process !== member.process) return { findings, repairs };
  // What Reknit switched on itself waits for no delay, approval or breaker.
  return {
    findings,
    repairs: repairs.map(({ id, actions }) => ({ id, actions, resumes: true, protects: true })),
  };
}

function fence(member: Member): PlanPart {
  if (!member.settings || member.superReadOnly || isInGroup(member)) return {};
  const message = `Pod ${member.pod} is outside the group and accepts writes, and a single one would lock it out. Put super_read_only=ON in its configuration.`;
  return {
    findings: [finding("MemberWritable", message, about(member))],
    repairs: [simpleRepair("make-read-only", member, "A member outside the group must take no writes.")],
  };
}

function reportUnconfigured(member: Member): PlanPart {
  if (member.settings) return {};
  const message =
    `Pod ${member.pod} is not set up for Group Replication: it needs the plugin, group_replication_group_name and group_replication_local_address. ` +
    "Reknit leaves it alone, and does not support asynchronous or semi-synchronous replication, such as MOCO's.";
  return { findings: [finding("MemberNotConfigured", message, about(member))] };
}

type Merged = Pick<Plan, keyof PlanPart>;

/**
 * Only a ClusterSet's other clusters know whether this one has been replaced as their primary. Starting it again
 * could give the set two primaries, so Reknit does no more than rejoin members to a group that has its majority.
 */
export function limitToClusterSet(
  wanted: Merged,
  hasMajority: boolean,
  { members, memory }: Situation,
): Merged {
  if (!memory.formed?.inClusterSet && !members.some(({ inClusterSet }) => inClusterSet)) return wanted;
  const repairs = hasMajority ? wanted.repairs.filter(({ risk }) => risk === undefined) : [];
  if (hasMajority && repairs.length === wanted.repairs.length) return wanted;
  const message =
    "This group is part of an InnoDB ClusterSet, whose other clusters Reknit cannot see, so it offers no plan. Use MySQL Shell: check the ClusterSet's status(), then run forceQuorumUsingPartitionOf or rebootClusterFromCompleteOutage, and rejoinCluster.";
  return { ...wanted, repairs, findings: [finding("InClusterSet", message), ...wanted.findings] };
}
