import { elapsed, seconds } from "../../../base/duration.ts";
import { merge, type PlanPart } from "../../../engine-kit/plan-parts.ts";
import { hasLasted } from "../../../engine-kit/timers.ts";
import type { Finding, Repair } from "../../../model/plan.ts";
import { breaker } from "../../../model/policy.ts";
import { finding } from "../catalogue.ts";
import type { Command } from "../commands.ts";
import { isSubset, parseGtids } from "../gtid-set.ts";
import { hasTablesWithoutGtids, isInGroup, isJoining } from "../server.ts";
import type { Memory } from "../snapshot.ts";
import { addressesOf, attempt, command, pastAttempts, simpleRepair } from "./attempts.ts";
import { keepOutIfDiverged, offerClone } from "./diverged.ts";
import { about, busy, namesOf, quoteLog, reportAndWait, soon } from "./explain.ts";
import { isInnodbCluster, type LiveGroup, onlineIn, stillLists } from "./groups.ts";
import { heldBy, type Member, outsiders, type Situation } from "./members.ts";
import { hasLeftovers } from "./safeguards.ts";

/** A member that has been catching up for longer, with no error, is past whatever failed before. */
const recoveryFailsWithinMs = seconds(30);

/** A member's own findings, and whether it is fit to join now. */
type Review = PlanPart & { joinable?: Member };

/** The group has its majority: bring in whoever is outside, one at a time. */
export function rejoinMembers(group: LiveGroup, situation: Situation): PlanPart {
  const { members } = situation;
  const reviews = members.map((member) => review(member, group, situation));
  const failures = members.map((member) => reportFailedJoins(member, situation));
  const joinable = members.some(isJoining) ? [] : reviews.flatMap((each) => each.joinable ?? []);
  return merge(...reviews, ...failures, nextJoin(joinable, group, situation));
}

function review(member: Member, group: LiveGroup, situation: Situation): Review {
  const diverged = keepOutIfDiverged(member, situation, group);
  if (diverged) return diverged;
  if (group.members.includes(member))
    return member.state === "ONLINE" ? endOfflineMode(member) : recovering(member);
  if (member.activity) return busy(member);
  if (!member.settings) return {};
  if (isInGroup(member)) {
    const message = `Pod ${member.pod} is cut off from the majority (${namesOf(group.members)}), which carries on. Reknit rejoins it once it has left its old view. If this lasts, check the network, or run STOP GROUP_REPLICATION on it.`;
    return reportAndWait(finding("MemberCutOff", message, about(member)));
  }
  if (member.applierError) {
    const message = `Pod ${member.pod} left the group because it could not apply a transaction (${member.applierError}). Another START would fail the same way. Mend the row and start it yourself, or replace its data with a clone.`;
    const findings = [finding("ApplierFailed", message, about(member))];
    return merge({ findings }, offerClone(member, group, situation));
  }
  return reviewOutsider(member, group, situation);
}

function reviewOutsider(member: Member, group: LiveGroup, situation: Situation): Review {
  const online = onlineIn(group);
  const donors = online.filter(({ purged }) => isSubset(parseGtids(purged), member.holds));
  const needsClone = online.length > 0 && donors.length === 0;
  if (isInnodbCluster(situation) && (needsClone || !member.hasRecoveryUser)) {
    const message = `Pod ${member.pod} needs a full copy of the data or a recovery account, and the group is an InnoDB Cluster, whose metadata only MySQL Shell may change. Let the operator add it, or use removeInstance and addInstance.`;
    return { findings: [finding("LeftToMysqlShell", message, about(member))] };
  }
  // The clone of a group that has no GTIDs has none either.
  const isItsClone = member.clonedAt !== undefined && online.every(({ holds }) => holds.size === 0);
  if (hasTablesWithoutGtids(member) && !isItsClone) {
    const message = `Pod ${member.pod} has tables but no GTIDs, so they did not come from the group, and joining would erase them or mix them with the group's. Save what you need from it, then replace its data with a clone or an empty volume.`;
    const findings = [finding("MemberNotBlank", message, about(member))];
    return merge({ findings }, offerClone(member, group, situation));
  }
  const found = outside(member, needsClone);
  const delay = reasonToWait(member, group);
  if (!delay) return { findings: [found], joinable: member };
  return reportAndWait({ ...found, message: `${found.message} It can join once ${delay}.` });
}

function reasonToWait(member: Member, group: LiveGroup): string | undefined {
  if (onlineIn(group).length === 0) return "some member is online";
  // A START would hang until then, and for a minute if the majority turns out to be gone.
  if (stillLists(group, member)) return "the group has expelled its earlier process";
  if (!isSubset(member.holds, heldBy(group.members))) return "the group has caught up with its transactions";
  return hasLeftovers(member) ? "its leftover settings are cleared" : undefined;
}

function outside(member: Member, needsClone: boolean): Finding {
  const { pod, state, loggedErrors } = member;
  if (loggedErrors.some((line) => /invalid hostname|no local IP address|resolve|valid peer/i.test(line))) {
    const message = `Pod ${pod} is outside the group because a member's name did not resolve.${quoteLog(member)} Reknit keeps trying. If this lasts, check that the governing Service exists and has publishNotReadyAddresses.`;
    return finding("NameNotResolving", message, about(member));
  }
  const clone = needsClone
    ? " The group has purged transactions that it lacks, so joining will clone it and restart it."
    : "";
  const message = `Pod ${pod} is ${state}, outside the group.${quoteLog(member)}${clone}`;
  return finding("MemberOutsideGroup", message, about(member));
}

/**
 * The one join that is due, or else what each waits for. So that no member can starve another, the
 * one that has failed least goes first, and one that the breaker may be holding goes last.
 */
function nextJoin(joinable: Member[], group: LiveGroup, situation: Situation): PlanPart {
  const tries = (member: Member): number => pastAttempts(situation, idOf(member), member).count;
  const mayBeHeld = ({ process }: Member): number =>
    Number(recentRejoins(situation).filter((past) => past.process === process).length >= breaker.repairs);
  const joins = joinable
    .toSorted((a, b) => mayBeHeld(a) - mayBeHeld(b) || tries(a) - tries(b))
    .map((member) => rejoin(member, group, situation));
  return joins.find(({ repairs }) => repairs) ?? merge(...joins);
}

function rejoin(member: Member, group: LiveGroup, situation: Situation): PlanPart {
  const id = idOf(member);
  const peers = onlineIn(group);
  const commands = stepsToJoin(member, peers, `It is outside the group. Online now: ${namesOf(peers)}.`);
  const isFirst = pastAttempts(situation, id, member).count === 0;
  const begun = isFirst ? [{ process: member.process, at: situation.now }] : [];
  const records = { rejoins: [...recentRejoins(situation), ...begun] };
  return attempt(situation, { id, member, commands, records, mends: member.process });
}

function stepsToJoin(member: Member, peers: Member[], reason: string): Command[] {
  const join: Command = {
    ...command("join", { ...member, state: "OFFLINE" }, reason),
    seeds: addressesOf(peers),
  };
  const stop = command("stop", member, "A member in ERROR must stop before it can join.");
  // Both steps are in the plan, so that whoever approves it has read both.
  return member.state === "ERROR" ? [stop, join] : [join];
}

/**
 * The joins that follow a bootstrap or another join, so that one approval brings the whole group back.
 * A member that has diverged, or that joining would clone, is left to a plan of its own.
 */
export function upcomingJoins(
  repairs: Repair[],
  situation: Situation,
  group?: LiveGroup,
): Repair[] | undefined {
  const first = repairs
    .flatMap(({ actions }) => actions)
    .find(({ verb }) => verb === "bootstrap" || verb === "join");
  if (!first) return undefined;
  const peers = group ? onlineIn(group) : situation.members.filter(({ pod }) => pod === first.target.name);
  const canCatchUp = ({ holds }: Member): boolean =>
    peers.some((peer) => isSubset(parseGtids(peer.purged), holds) && isSubset(holds, peer.holds));
  return outsiders(situation)
    .filter((member) => member.pod !== first.target.name && member.settings && !member.applierError)
    .filter((member) => canCatchUp(member) && !hasTablesWithoutGtids(member))
    .map((member) => ({
      id: idOf(member),
      process: member.process,
      actions: stepsToJoin(member, peers, "It is outside the group, and members join one at a time."),
    }));
}

function idOf({ pod }: Member): string {
  return `rejoin/${pod}`;
}

function recentRejoins({ memory: { rejoins = [] }, now }: Situation): NonNullable<Memory["rejoins"]> {
  return rejoins.filter(({ at }) => !hasLasted(at, breaker.windowMs, now));
}

/** A START can fail long after it was sent, so the pass that sent it saw no failure. */
function reportFailedJoins(member: Member, situation: Situation): PlanPart {
  const { count, at } = pastAttempts(situation, idOf(member), member);
  if (count < 2 || at === undefined) return {};
  const isCopying = member.activity === "clone" || (member.state === "RECOVERING" && !member.recoveryError);
  if (isCopying && elapsed(at, situation.now) > recoveryFailsWithinMs) return {};
  const message = `Pod ${member.pod} is not online after more than one attempt to join. Reknit keeps trying. If this lasts, read its error log.`;
  return { findings: [finding("JoinFailing", message, about(member))] };
}

function recovering({ pod, target, recoveryError }: Member): PlanPart {
  if (!recoveryError)
    return reportAndWait(
      finding("MemberRecovering", `Pod ${pod} has joined, and is catching up.`, { target }),
    );
  const message = `Pod ${pod} cannot fetch what it missed (${recoveryError}). Check the account of its group_replication_recovery channel, which Reknit never changes.`;
  return reportAndWait(finding("RecoveryFailing", message, { target }));
}

/** The plugin switches offline_mode on when a member fails, and does not switch it off again. */
function endOfflineMode(member: Member): PlanPart {
  if (member.activity) return { lookAgainMs: soon };
  if (member.offlineMode !== "set-by-plugin") return {};
  const message = `Pod ${member.pod} is back in the group, and still turns clients away: Group Replication set offline_mode when it left.`;
  return {
    findings: [finding("OfflineModeOn", message, about(member))],
    repairs: [simpleRepair("end-offline-mode", member, "It is back in the group.")],
  };
}
