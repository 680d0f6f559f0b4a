import type { Finding } from "../../../model/plan.ts";
import type { Command } from "../commands.ts";
import { hasSource, isSubset, subtract } from "../gtid-set.ts";
import { isInGroup } from "../server.ts";
import { attempt } from "./attempts.ts";
import { type Member, namesOf } from "./roster.ts";
import { aboutToStop } from "./silence.ts";
import {
  addressesOf,
  critical,
  criticalIfItLasts,
  forkOf,
  merge,
  on,
  type Situation,
  soon,
  type Step,
  stop,
  warning,
  witness,
} from "./situation.ts";
import { describeUnseen, leftBehindBy, shellRisk, supersets, type Unseen, unseenAmong } from "./unseen.ts";

interface Remnant {
  lead: Member;
  survivors: Member[];
  /** Outside the group, and not known to have diverged. */
  outsiders: Member[];
  ahead: Member[];
  unseen: Unseen[];
}

/** Some members are still in a group that has lost its majority. Nobody can join it, and its writes hang. */
export function restoreQuorum(survivors: [Member, ...Member[]], situation: Situation): Step {
  const online = survivors.filter(({ state }) => state === "ONLINE");
  const lead = supersets(online)[0] ?? online[0] ?? survivors[0];
  const reachable = ({ uuid }: Member): boolean =>
    lead.view.some((peer) => peer.uuid === uuid && isInGroup(peer));
  if (!survivors.every(reachable)) {
    const message = `${namesOf(survivors)} all run and cannot reach each other, so no side has a majority. Reknit forces none: mend the network between them.`;
    return { findings: [criticalIfItLasts("Partitioned", message)], lookAgainMs: soon };
  }

  const outsiders = situation.members.filter((member) => !isInGroup(member) && !forkOf(situation, member));
  const ahead = outsiders.filter(({ holds }) => !isSubset(holds, lead.holds));
  const remnant = { lead, survivors, outsiders, ahead, unseen: unseenAmong(lead.view, situation) };
  if (ahead.length > 0 && lead.certifying) return { findings: [lost(remnant)], lookAgainMs: soon };
  if (remnant.unseen.length === 0 && (online.length === 0 || isOvertaken(remnant)))
    return dissolve(remnant, situation);
  return merge(
    { findings: [lost(remnant)], lookAgainMs: soon },
    online.length > 0 ? force(remnant, situation) : {},
  );
}

function lost({ lead, survivors, ahead, unseen }: Remnant): Finding {
  const start = `The group has lost its majority, and writes hang: only ${namesOf(survivors)} remained.`;
  if (unseen.length > 0) {
    const message = `${start} Not forcing a quorum, because Reknit cannot see ${describeUnseen(unseen)}, which may be carrying on as the majority. Healing resumes when every member answers. Approve only if you know that those servers are stopped.`;
    return criticalIfItLasts("QuorumBlocked", message);
  }
  if (ahead.length === 0)
    return warning(
      "QuorumLost",
      `${start} Every other member answers from outside the group, and holds nothing more.`,
    );
  // What it is still certifying may be those very transactions.
  return (lead.certifying ? criticalIfItLasts : critical)(
    "QuorumBlocked",
    `${start} Not forcing a quorum, because transactions that it lacks are on ${namesOf(ahead)}.`,
  );
}

/** A member that left holds all that the survivors do, and commits of the group that never reached them. */
function isOvertaken({ lead, survivors, outsiders, ahead }: Remnant): boolean {
  const onlyCommits = ({ holds }: Member): boolean => {
    const extra = subtract(holds, lead.holds);
    return [...extra].every((entry) => hasSource(new Map([entry]), lead.settings?.groupName ?? ""));
  };
  return ahead.length > 0 && ahead.every(onlyCommits) && supersets([...survivors, ...outsiders]).length > 0;
}

/** Forcing would lose commits. Once the survivors stop, the group is started again from whoever holds them all. */
function dissolve({ lead, survivors }: Remnant, situation: Situation): Step {
  const reason =
    "It has no majority and lacks some of the group's commits, so the group must start again from another member.";
  const message = `The group has lost its majority, and what remained (${namesOf(survivors)}) lacks some of its commits. It must stop, so that the group can start again from the member that has them all.`;
  return merge(
    { findings: [warning("QuorumLost", message)] },
    attempt(aboutToStop(survivors, situation), {
      id: `dissolve/${lead.pod}`,
      member: lead,
      commands: survivors.map((member) => stop(member, reason)),
      risk: shellRisk(situation, "forceQuorumUsingPartitionOf"),
    }),
  );
}

function force({ lead, survivors, outsiders, ahead, unseen }: Remnant, situation: Situation): Step {
  const others = situation.members.filter((member) => member !== lead);
  const command: Command = {
    verb: "force-quorum",
    ...on(lead, `The group goes on with ${namesOf(survivors)} alone, so that the others can join.`),
    survivors: addressesOf(survivors),
    witnesses: others.map((member) => witness(member, outsiders.includes(member) && !ahead.includes(member))),
  };
  const risks = [
    unseen.length > 0 &&
      `If any of ${namesOf(unseen)} still runs, there will be two groups that both take writes.`,
    ahead.length > 0 && `The transactions that are only on ${namesOf(ahead)} are left out of the group.`,
    shellRisk(situation, "forceQuorumUsingPartitionOf"),
  ];
  return attempt(situation, {
    id: `force-quorum/${lead.pod}`,
    member: lead,
    commands: [command],
    risk: risks.filter(Boolean).join(" ") || undefined,
    leftBehind: leftBehindBy(lead, outsiders, situation),
  });
}
