import { remember } from "../../../engine-kit/actions.ts";
import { merge, type PlanPart } from "../../../engine-kit/plan-parts.ts";
import type { Finding } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Command } from "../commands.ts";
import { formatGtids, subtract, union } from "../gtid-set.ts";
import { isInGroup } from "../server.ts";
import type { Fork, Memory, Split } from "../snapshot.ts";
import { command, simpleRepair, witness } from "./attempts.ts";
import { about, abridge, busy, namesOf, onlyIfItLasts, reportAndWait } from "./explain.ts";
import { isInnodbCluster, type LiveGroup, onlineIn } from "./groups.ts";
import {
  copyOf,
  forkOf,
  groupCommitsOn,
  heldBy,
  isChangingSides,
  lackedBy,
  type Member,
  podsOf,
  type Situation,
} from "./members.ts";

// Copies of the data differ. A person chooses which to keep, the others leave the group, and a clone replaces each.

const field = "spec.mysqlGroupReplication.keepDataOf";

/** Both sides number their writes under the same UUID, so no comparison of GTIDs can merge them. */
export function resolveSplit({ sides, confirmed }: Split, situation: Situation): PlanPart {
  const named = sides.map((side) => `[${side.join(", ")}]`).join(" and ");
  if (!confirmed) {
    const message = `${named} each seem to be a group of their own. Reknit is looking again to be sure.`;
    return reportAndWait(finding("SplitSuspected", message));
  }
  const message = `The group has split: ${named} could each take writes, so their rows may differ even where their GTIDs agree. Reknit joins nobody. Set ${field} to a pod of the side to keep, and approve the plan that follows.`;
  const chosen = sides.flat().find((pod) => pod === situation.spec.keepDataOf);
  return merge({ findings: [finding("SplitBrain", message)] }, chosen ? offerToKeep(chosen, situation) : {});
}

/** Declares one side's data right, and every other copy wrong. Each clone that follows has its own approval. */
function offerToKeep(chosen: string, situation: Situation): PlanPart {
  const { cluster, memory, members, absent } = situation;
  const kept = memory.split?.sides.find((side) => side.includes(chosen)) ?? [chosen];
  const copies = memory.split?.copies ?? [...members, ...absent].map(copyOf);
  const forks = copies
    .filter(({ pod }) => !kept.includes(pod))
    .map((copy): Fork => ({ ...copy, cause: "split", agreed: "" }));
  const winners = members.filter(({ pod }) => kept.includes(pod));
  if (winners.length === 0) return {};

  const committed = union(lackedBy(winners, situation), ...members.map(groupCommitsOn));
  const next: Memory = {
    formed: { members: winners.map(({ uuid, endpoint }) => ({ uuid, endpoint })), written: true },
    givenUp: formatGtids(subtract(committed, heldBy(winners))) || undefined,
    forks,
  };
  const reason = `The data of ${kept.join(", ")} is kept.`;
  const losers = members.filter((member) => !kept.includes(member.pod) && isInGroup(member));
  const actions = [
    { ...remember(cluster, next, reason), summary: `keep the data of ${kept.join(", ")}` },
    ...losers.map((loser) => command("stop", loser, reason)),
  ];
  const risk = `Only the data of ${kept.join(", ")} is kept. Writes that only ${namesOf(forks)} took will be lost, and each of those is stopped whenever it is found in a group.`;
  return { repairs: [{ id: `keep-data-of/${chosen}`, actions, risk }] };
}

export function checkKeepDataOf(
  { spec: { keepDataOf }, members, absent }: Situation,
  ready: boolean,
): Finding[] {
  if (keepDataOf === undefined) return [];
  if (ready) {
    const message = `The group is whole. Remove ${field}, so that it cannot shape a later plan.`;
    return [finding("KeepDataOfSet", message)];
  }
  const pods = podsOf([...members, ...absent]);
  if (pods.length === 0 || pods.includes(keepDataOf)) return [];
  const message = `${field} names ${keepDataOf}, which is no member, so no plan follows from it. Name one of ${pods.join(", ")}.`;
  return [finding("KeepDataOfUnknown", message)];
}

/** For the states in which there is no working group to clone from. */
export function keepDivergedOut(situation: Situation): PlanPart {
  return merge(...situation.members.map((member) => keepOutIfDiverged(member, situation) ?? {}));
}

/** A member whose data differs from the group's stays out until that data is replaced, or is chosen. */
export function keepOutIfDiverged(
  member: Member,
  situation: Situation,
  group?: LiveGroup,
): PlanPart | undefined {
  const fork = forkOf(situation, member);
  if (!fork) return undefined;
  const found = { findings: [divergedFinding(member, fork)] };
  if (member.activity) return merge(found, busy(member));
  if (situation.spec.keepDataOf === member.pod) return merge(found, offerToKeep(member.pod, situation));
  if (isInGroup(member)) return merge(found, takeOut(member, fork));
  return merge(found, group ? offerClone(member, group, situation) : {});
}

function divergedFinding({ pod, target, cloneError }: Member, fork: Fork): Finding {
  const { cause, extra, unproven } = fork;
  if (fork.mayHaveJoined) {
    const message = `Pod ${pod} holds commits that Reknit did not see it take. They are an older group's, or it joined this one unseen and they are the last writes. Keep its data until you know which.`;
    return finding("MemberDiverged", message, { target, ...(unproven && onlyIfItLasts) });
  }
  if (unproven && extra) {
    const message = `The group was started again without pod ${pod}, and Reknit did not see from which data. So it cannot tell whether the group has all of that pod's transactions. If you know that it was started from the most complete member, run START GROUP_REPLICATION on ${pod}. If not, save what you need from it, then replace its data with a clone or an empty volume.`;
    return finding("MemberDiverged", message, { target, ...onlyIfItLasts });
  }
  const evidence =
    cause === "split" || !extra
      ? "was not on the side that was kept, so its rows may differ whatever its GTIDs say"
      : `holds transactions that the group never committed (${abridge(extra)})`;
  const failed = cloneError ? ` Its last clone failed: ${cloneError}.` : "";
  const message = `Pod ${pod} ${evidence}. It must stay out of the group. Save what you need from it, then replace its data with a clone or an empty volume.${failed}`;
  // One that was unseen when the group went on without it may yet turn out to hold nothing more.
  return finding("MemberDiverged", message, {
    target,
    ...(cause === "left-behind" && !extra && onlyIfItLasts),
  });
}

function takeOut(member: Member, { cause }: Fork): PlanPart {
  const id = `take-out/${member.pod}`;
  const actions = [command("stop", member, "Its data differs from the group's.")];
  // The choice of a side has been approved already.
  if (cause === "split") return { repairs: [{ id, actions, resumes: true }] };
  return { repairs: [{ id, actions, risk: `${member.pod} stops serving its clients.` }] };
}

export function offerClone(member: Member, group: LiveGroup, situation: Situation): PlanPart {
  const { pod, state, holds } = member;
  if (isChangingSides(situation)) return {};
  if (isInnodbCluster(situation)) {
    const message = `Reknit does not clone ${pod}, because the group is an InnoDB Cluster. Use MySQL Shell: removeInstance, then addInstance with recoveryMethod "clone".`;
    return { findings: [finding("LeftToMysqlShell", message, { ...about(member), severity: "critical" })] };
  }
  // The STOP needs no approval: the applier's error is the evidence, and it outlasts a STOP.
  if (state === "ERROR")
    return { repairs: [simpleRepair("stop", member, "It cannot be mended while in ERROR.")] };

  const online = onlineIn(group);
  const donor = online.find(({ primary }) => !primary) ?? online[0];
  if (!donor) return {};
  const clone: Command = {
    ...command("clone", member, `Replace its data with a copy of ${donor.pod}'s.`),
    donor: { ...witness(donor, false), endpoint: donor.endpoint },
    replaces: formatGtids(holds),
  };
  const risk = `All data on ${pod} is erased, and whatever only it holds is lost.`;
  return { repairs: [{ id: `clone/${pod}`, actions: [clone], risk }] };
}
