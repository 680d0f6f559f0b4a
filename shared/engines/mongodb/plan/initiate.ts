import { listNames } from "../../../base/list-names.ts";
import { remember, targetOf } from "../../../engine-kit/actions.ts";
import type { PlanPart } from "../../../engine-kit/plan-parts.ts";
import { claimsMountedBy } from "../../../kubernetes/declared.ts";
import type { Plan, Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Command } from "../commands.ts";
import { isBitnami, isMeantAsArbiter, isMeantAsPassive } from "../makers.ts";
import { hostOf } from "./hosts.ts";
import {
  isConfigured,
  isStaying,
  mayHoldData,
  type Member,
  namesOf,
  type Situation,
  witness,
} from "./members.ts";

export type Initiation = PlanPart & Pick<Plan, "upcoming">;

const notYet = (why: string): PlanPart => ({
  findings: [finding("NotInitiated", `The set has not been initiated. ${why}`)],
});

/**
 * A member that has lost its volume looks just like a new one, so every pod must answer that it is blank. The command
 * always goes to the same pod and lists all of them, so a second one is refused, however late the first arrives.
 */
export function initiate(situation: Situation): Initiation {
  const { members, absent, spec, cluster, memory } = situation;
  const unproven = [
    ...absent,
    ...members.filter((each) => each.state !== "BLANK" || !isStaying(each, situation)),
  ];
  if (unproven.length > 0) {
    const message = `No member that answers has a configuration. Reknit initiates nothing while ${namesOf(unproven)} may belong to a set.`;
    return { findings: [finding("InitiationBlocked", message)] };
  }
  if (members.some(({ pod }) => isBitnami(pod.metadata.labels)))
    return notYet("The chart's start script does that on pod 0, so read that pod's log.");
  const [setName, otherName] = new Set(
    [spec.setName, ...members.map((each) => each.setName)].filter(Boolean),
  );
  if (!setName)
    return notYet(
      "The servers do not tell their set's name without a login. Put it in spec.mongodb.setName.",
    );
  if (otherName)
    return notYet(
      `It is named both ${setName} and ${otherName}. Check spec.mongodb, and each server's --replSet.`,
    );
  const seats = members.flatMap(({ name, pod }) => {
    const host = hostOf(name, situation);
    return host ? { host, arbiterOnly: isMeantAsArbiter(pod.metadata) } : [];
  });
  // The server that is initiated keeps its data, and the others copy it.
  const first =
    members.find(({ hasData }) => hasData) ?? members.find(({ pod }) => !isMeantAsArbiter(pod.metadata));
  if (seats.length < members.length)
    return notYet("A pod has no stable name. Give its StatefulSet a serviceName.");
  if (!first) return notYet("Every pod is an arbiter. Check the selector.");
  if (members.some(({ pod }) => isMeantAsPassive(pod.metadata)))
    return notYet("A pod is meant to be hidden or to have no vote, so run rs.initiate yourself.");
  if (members.length > mostVoters)
    return notYet(`Only ${mostVoters} members can vote. Start with that many, and scale up afterwards.`);

  const others = members.filter((member) => member !== first);
  const command: Command = {
    verb: "initiate",
    target: targetOf("Pod", first.pod),
    reason: "Every member is blank.",
    on: witness(first),
    witnesses: others.map(witness),
    setName,
    members: seats,
  };
  const intent = remember(cluster, { ...memory, initiated: true }, "Record that Reknit initiates the set.");
  const risk = riskOfInitiating(others, situation);
  return {
    ...notYet("Every member is blank."),
    repairs: [{ id: "initiate", process: first.process, risk, actions: [intent, command] }],
    upcoming: spec.members.credentials && [firstUserOn(first)],
  };
}

export const mostVoters = 7;

/** The claims that no pod mounts, as after a scale-down. Undefined if claims could not be read. */
export function idleClaims({ seen }: Situation): string[] | undefined {
  const mounted = seen.group.pods.flatMap(claimsMountedBy);
  return seen.claims?.map(({ name }) => name).filter((name) => !mounted.includes(name));
}

function riskOfInitiating(others: Member[], situation: Situation): string | undefined {
  const idle = idleClaims(situation);
  if (!idle) return "The claims could not be read, and one of them may hold an earlier set's data.";
  if (idle.length > 0)
    return `The new set starts without whatever is on ${listNames(idle)}, which no pod mounts. To keep that, scale the StatefulSet back up.`;
  if (situation.memory.setId !== undefined)
    return "These pods were a set before. The new one starts empty, so restore a backup first if you have one.";
  const holders = others.filter((member) => mayHoldData(member, situation));
  return holders.length > 0
    ? `Joining the set deletes any collections that are on ${namesOf(holders)}.`
    : undefined;
}

/** With a key file, a new set lets nobody in until its first user is made from the primary's loopback. */
export function createFirstUser(primary: Member, { members, memory, spec }: Situation): PlanPart {
  const message = `${primary.name} does not show its configuration, so the set has no users yet, or Reknit's user lacks the role clusterAdmin.`;
  const findings = [finding("NoUsers", message)];
  if (!memory.initiated || !spec.members.credentials || members.some(isConfigured)) return { findings };
  return { findings, repairs: [firstUserOn(primary)] };
}

function firstUserOn(primary: Member): Repair {
  const reason = "Reknit has initiated the set, and nobody can log in to it.";
  const command: Command = {
    verb: "create-user",
    target: targetOf("Pod", primary.pod),
    reason,
    on: witness(primary),
  };
  return { id: "create-user", process: primary.process, actions: [command] };
}
