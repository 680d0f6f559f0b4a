import type { Finding } from "../../../model/plan.ts";
import type { Command } from "../commands.ts";
import { hasSource } from "../gtid-set.ts";
import { isInGroup } from "../server.ts";
import type { Member } from "./roster.ts";
import { criticalIfItLasts, merge, on, type Situation, type Step, warning } from "./situation.ts";

export function hasLeftovers({ bootstrapMode, forcedMembers }: Member): boolean {
  return bootstrapMode || forcedMembers !== "";
}

/** Whether these servers have ever been a group, with Reknit watching or before. */
export function wasFormed({ memory, members }: Situation): boolean {
  const hasGroupWrites = ({ holds, settings }: Member): boolean =>
    !!settings && hasSource(holds, settings.groupName);
  return memory.formed !== undefined || members.some((member) => isInGroup(member) || hasGroupWrites(member));
}

/** What is right in every state: no dangerous setting stays on, and nobody outside the group takes writes. */
export function safeguards(situation: Situation): Step {
  const idle = situation.members.filter(({ activity }) => !activity);
  const formed = wasFormed(situation);
  return merge(
    ...idle.map((member) => clearLeftovers(member, situation)),
    ...(formed ? idle.map(fence) : []),
    ...situation.members.map(reportUnconfigured),
  );
}

function clearLeftovers(member: Member, { memory }: Situation): Step {
  const { pod, process } = member;
  const clear = (
    verb: "end-bootstrap-mode" | "clear-forced-members",
    finding: Finding,
    reason: string,
  ): Step => {
    const command: Command = { verb, ...on(member, reason) };
    // What Reknit switched on itself waits for no delay, approval or breaker.
    const standing = memory.intent?.process === process ? { resumes: true, protects: true } : { process };
    return { findings: [finding], repairs: [{ id: `${verb}/${pod}`, actions: [command], ...standing }] };
  };
  const bootstrapMode = `group_replication_bootstrap_group is ON on ${pod}, so its next START would make a second group. Set it to OFF, in its configuration too.`;
  const forced = `group_replication_force_members is still set on ${pod}, so its next START would fail. Set it to ''.`;
  return merge(
    member.bootstrapMode
      ? clear(
          "end-bootstrap-mode",
          criticalIfItLasts("BootstrapModeOn", bootstrapMode, member),
          "Its next START would make a second group.",
        )
      : {},
    member.forcedMembers
      ? clear(
          "clear-forced-members",
          warning("ForcedMembersSet", forced, member),
          "Its next START would fail.",
        )
      : {},
  );
}

function fence(member: Member): Step {
  const { pod, process, settings, superReadOnly } = member;
  if (!settings || superReadOnly || isInGroup(member)) return {};
  const message = `Pod ${pod} is outside the group and accepts writes, and a single one would lock it out. Put super_read_only=ON in its configuration.`;
  const command: Command = {
    verb: "make-read-only",
    ...on(member, "A member outside the group must take no writes."),
  };
  return {
    findings: [warning("MemberWritable", message, member)],
    repairs: [{ id: `make-read-only/${pod}`, actions: [command], process }],
  };
}

function reportUnconfigured(member: Member): Step {
  if (member.settings) return {};
  const message =
    `Pod ${member.pod} is not set up for Group Replication: it needs the plugin, group_replication_group_name and group_replication_local_address. ` +
    "Reknit leaves it alone, and does not support asynchronous or semi-synchronous replication, such as MOCO's.";
  return { findings: [criticalIfItLasts("MemberNotConfigured", message, member)] };
}
