import { type LiveGroup, onlineIn } from "./groups.ts";
import { type Member, namesOf } from "./roster.ts";
import { criticalIfItLasts, soon, type Step } from "./situation.ts";

/** Whether a member of a group that has its majority lets an ordinary client write. */
export function isWritable(groups: LiveGroup[]): boolean {
  return groups.flatMap(primariesOf).some((member) => !refusal(member) && !isStalled(member));
}

/** Why writes fail in a group that has its majority. Reknit lifts no fence that a person may have put up. */
export function explainWrites(group: LiveGroup): Step {
  // The wait for an expulsion has a finding of its own.
  if (group.view.some(({ state }) => state === "UNREACHABLE")) return {};
  const primaries = primariesOf(group);
  const stalled = primaries.filter(isStalled);
  if (stalled.length > 0) {
    const cause = stalled.some(({ heartbeatStopped }) => heartbeatStopped)
      ? "the group's heartbeat has stopped. Check the network between the members"
      : "commits are waiting. Look on every member for a full disk, a global read lock or a blocked applier";
    const message = `Writes hang on ${namesOf(stalled)}, though no member is missing from the group: ${cause}.`;
    return { findings: [criticalIfItLasts("WritesHang", message)], lookAgainMs: soon };
  }
  if (isWritable([group])) return {};
  const causes = primaries.map((member) => `primary ${member.pod} has ${refusal(member)}=ON`).join(", ");
  const message = causes
    ? `No member takes writes: ${causes}. A new primary is read-only until it has applied its backlog. Otherwise, find out who set it, and set it to OFF.`
    : "No member is known to take writes, because none that answers is an online primary.";
  return { findings: [criticalIfItLasts("NoWritableMember", message)], lookAgainMs: soon };
}

function primariesOf(group: LiveGroup): Member[] {
  return onlineIn(group).filter(({ primary }) => primary);
}

function isStalled({ heartbeatStopped, commitsWait }: Member): boolean {
  return Boolean(heartbeatStopped || commitsWait);
}

/** The setting that turns this primary's clients away. */
function refusal({ offlineMode, superReadOnly, readOnly, replicates }: Member): string | undefined {
  if (offlineMode !== "off") return "offline_mode";
  // A standby cluster is read-only by design, and gets its writes from its source.
  if (replicates) return undefined;
  if (superReadOnly) return "super_read_only";
  return readOnly ? "read_only" : undefined;
}
