import type { Finding } from "../../../model/plan.ts";
import type { Command } from "../commands.ts";
import { isSubset, parseGtids } from "../gtid-set.ts";
import { hasTablesWithoutGtids, isInGroup } from "../server.ts";
import { busy } from "./busy.ts";
import { offerClone, tendDiverged } from "./diverged.ts";
import { beyond } from "./forks.ts";
import { type LiveGroup, onlineIn, stillLists } from "./groups.ts";
import { nextJoin, reportFailedJoins } from "./join.ts";
import { type Member, namesOf } from "./roster.ts";
import { hasLeftovers } from "./safeguards.ts";
import {
  critical,
  criticalIfItLasts,
  forkOf,
  merge,
  on,
  quoteLog,
  type Situation,
  soon,
  type Step,
  warning,
} from "./situation.ts";

/** A member's own findings, and whether it is fit to join now. */
type Review = Step & { joinable?: Member };

/** The group has its majority: bring in whoever is outside, one at a time. */
export function tendGroup(group: LiveGroup, situation: Situation): Step {
  const reviews = situation.members.map((member) => review(member, group, situation));
  const starting = situation.members.some((member) => member.activity === "start" && !isInGroup(member));
  const failures = situation.members.map((member) => reportFailedJoins(member, situation));
  if (starting) return merge(...reviews, ...failures);

  const joinable = reviews.flatMap((step) => step.joinable ?? []);
  return merge(...reviews, ...failures, ...nextJoin(joinable, group, situation));
}

function review(member: Member, group: LiveGroup, situation: Situation): Review {
  const fork = forkOf(situation, member);
  if (fork) return tendDiverged(member, fork, situation, group);
  if (group.members.includes(member)) return member.state === "ONLINE" ? reopen(member) : recovering(member);
  if (member.activity) return busy(member);
  if (!member.settings) return {};
  if (isInGroup(member)) {
    const message = `Pod ${member.pod} is cut off from the majority (${namesOf(group.members)}), which carries on. Reknit rejoins it once it has left its old view. If this lasts, check the network, or run STOP GROUP_REPLICATION on it.`;
    return { findings: [warning("MemberCutOff", message, member)], lookAgainMs: soon };
  }
  if (member.applierError) {
    const message = `Pod ${member.pod} left the group because it could not apply a transaction (${member.applierError}). Another START would fail the same way. Mend the row and start it yourself, or replace its data with a clone.`;
    return merge(
      { findings: [critical("ApplierFailed", message, member)] },
      offerClone(member, group, situation),
    );
  }
  return reviewOutsider(member, group, situation);
}

function reviewOutsider(member: Member, group: LiveGroup, situation: Situation): Review {
  const { members } = situation;
  const online = onlineIn(group);
  const donors = online.filter(({ purged }) => isSubset(parseGtids(purged), member.holds));
  const needsClone = online.length > 0 && donors.length === 0;
  if (members.some(({ shellManaged }) => shellManaged) && (needsClone || !member.hasRecoveryUser)) {
    const message = `Pod ${member.pod} needs a full copy of the data or a recovery account, and the group is an InnoDB Cluster, whose metadata only MySQL Shell may change. Let the operator add it, or use removeInstance and addInstance.`;
    return { findings: [warning("LeftToMysqlShell", message, member)] };
  }
  // The clone of a group that has no GTIDs has none either.
  const isItsClone = member.clonedAt !== undefined && online.every(({ holds }) => holds.size === 0);
  if (hasTablesWithoutGtids(member) && !isItsClone) {
    const message = `Pod ${member.pod} has tables but no GTIDs, so they did not come from the group, and joining would erase them or mix them with the group's. Save what you need from it, then replace its data with a clone or an empty volume.`;
    return merge(
      { findings: [critical("MemberNotBlank", message, member)] },
      offerClone(member, group, situation),
    );
  }
  const finding = outside(member, needsClone);
  const delay = reasonToWait(member, group);
  if (!delay) return { findings: [finding], joinable: member };
  return {
    findings: [{ ...finding, message: `${finding.message} It can join once ${delay}.` }],
    lookAgainMs: soon,
  };
}

function reasonToWait(member: Member, group: LiveGroup): string | undefined {
  if (onlineIn(group).length === 0) return "some member is online";
  // A START would hang until then, and for a minute if the majority turns out to be gone.
  if (stillLists(group, member)) return "the group has expelled its earlier process";
  if (beyond(group, member).size > 0) return "the group has caught up with its transactions";
  return hasLeftovers(member) ? "its leftover settings are cleared" : undefined;
}

function outside(member: Member, needsClone: boolean): Finding {
  const { pod, state } = member;
  if (nameIsUnresolved(member)) {
    const message = `Pod ${pod} is outside the group because a member's name did not resolve.${quoteLog(member)} Reknit keeps trying. If this lasts, check that the governing Service exists and has publishNotReadyAddresses.`;
    return warning("NameNotResolving", message, member);
  }
  const clone = needsClone
    ? " The group has purged transactions that it lacks, so joining will clone it and restart it."
    : "";
  return warning(
    "MemberOutsideGroup",
    `Pod ${pod} is ${state}, outside the group.${quoteLog(member)}${clone}`,
    member,
  );
}

function nameIsUnresolved({ loggedErrors }: Member): boolean {
  return loggedErrors.some((line) => /invalid hostname|no local IP address|resolve|valid peer/i.test(line));
}

function recovering(member: Member): Step {
  const { pod, recoveryError } = member;
  const finding = recoveryError
    ? criticalIfItLasts(
        "RecoveryFailing",
        `Pod ${pod} cannot fetch what it missed (${recoveryError}). Check the account of its group_replication_recovery channel, which Reknit never changes.`,
        member,
      )
    : warning("MemberRecovering", `Pod ${pod} has joined, and is catching up.`, member);
  return { findings: [finding], lookAgainMs: soon };
}

/** The plugin switches offline_mode on when a member fails, and does not switch it off again. */
function reopen(member: Member): Step {
  const { pod, process, offlineMode, activity } = member;
  if (activity) return { lookAgainMs: soon };
  if (offlineMode !== "set-by-plugin") return {};
  const message = `Pod ${pod} is back in the group, and still turns clients away: Group Replication set offline_mode when it left.`;
  const command: Command = { verb: "end-offline-mode", ...on(member, "It is back in the group.") };
  return {
    findings: [warning("OfflineModeOn", message, member)],
    repairs: [{ id: `end-offline-mode/${pod}`, actions: [command], process }],
  };
}
