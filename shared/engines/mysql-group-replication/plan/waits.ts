import { pageAfterMs } from "../../../model/plan.ts";
import { claimsMajority, isInGroup } from "../server.ts";
import { busy } from "./busy.ts";
import type { LiveGroup } from "./groups.ts";
import { type Member, namesOf } from "./roster.ts";
import { criticalIfItLasts, merge, soon, type Step } from "./situation.ts";

// Waits that usually end in seconds, and during which the group may take no writes.

export function awaitExpulsion({ view }: LiveGroup): Step {
  const lost = view.filter(({ state }) => state === "UNREACHABLE").map(({ endpoint }) => endpoint);
  if (lost.length === 0) return {};
  const message = `The group has yet to expel ${lost.toSorted().join(", ")}, which it cannot reach. If this outlasts group_replication_member_expel_timeout, try a write. If that hangs, restart every member, and Reknit starts the group again.`;
  return {
    findings: [criticalIfItLasts("ExpulsionPending", message)],
    lookAgainMs: soon,
  };
}

/** No group has a majority, and Reknit starts none while a member is busy or believes that it has one. */
export function awaitSettling(members: Member[]): Step {
  const commands = merge(...members.map(busy)).findings;
  if (commands.length > 0)
    return { findings: commands.map((finding) => ({ ...finding, criticalAfterMs: pageAfterMs })) };
  // A member that leaves while another crashes can stay ONLINE in the survivor's view for good.
  const misled = members.filter((member) => isInGroup(member) && claimsMajority(member));
  if (misled.length === 0) return {};
  const message = `Writes hang: the view of ${namesOf(misled)} shows a majority, with members that say they have left. If this lasts, restart ${namesOf(misled)}, and Reknit starts the group again.`;
  return { findings: [criticalIfItLasts("ViewStale", message)] };
}
