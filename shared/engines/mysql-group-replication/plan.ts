import type { Unreachable } from "../../engine-kit/answer.ts";
import type { Finding, Member as Row, Plan } from "../../model/plan.ts";
import { limitToClusterSet } from "./plan/cluster-set.ts";
import { tendDiverged } from "./plan/diverged.ts";
import { isFirstInstall } from "./plan/first-install.ts";
import { type LiveGroup, liveGroups, onlineIn } from "./plan/groups.ts";
import { hasHung, stallRecord, stopHung, stuckMembers } from "./plan/hung.ts";
import { trackCommits } from "./plan/losses.ts";
import { startGroup } from "./plan/outage.ts";
import { restoreQuorum } from "./plan/quorum.ts";
import { updateRecords } from "./plan/records.ts";
import { tendGroup } from "./plan/rejoin.ts";
import { type Member, namesOf, rosterOf } from "./plan/roster.ts";
import { hasLeftovers, safeguards, wasFormed } from "./plan/safeguards.ts";
import { explainSilence, recentStop } from "./plan/silence.ts";
import {
  criticalIfItLasts,
  forkOf,
  merge,
  type Situation,
  soon,
  type Step,
  warning,
} from "./plan/situation.ts";
import { tendSplit } from "./plan/split.ts";
import { awaitExpulsion, awaitSettling } from "./plan/waits.ts";
import { explainWrites, isWritable } from "./plan/writable.ts";
import { claimsMajority, isInGroup } from "./server.ts";
import type { Memory, MysqlSnapshot } from "./snapshot.ts";

type State =
  | { kind: "split"; split: NonNullable<Memory["split"]> }
  | { kind: "hung"; stuck: [Member, ...Member[]]; group?: LiveGroup }
  | { kind: "has-majority"; group: LiveGroup }
  | { kind: "nobody-answers" }
  | { kind: "settling" }
  | { kind: "quorum-lost"; survivors: [Member, ...Member[]] }
  | { kind: "no-group" };

type Verdict = Step & Pick<Plan, "state" | "summary">;

export function plan(snapshot: MysqlSnapshot): Plan<Memory> {
  const roster = rosterOf(snapshot.seen);
  const names = new Set(roster.members.flatMap(({ settings }) => settings?.groupName.toLowerCase() ?? []));
  if (names.size > 1) return severalGroups(roster.members);

  const { memory: records, group } = updateRecords(snapshot.memory, roster);
  const { committed, losses } = trackCommits({ ...snapshot, ...roster, memory: records }, group);
  const known = { ...snapshot, ...roster, memory: { ...records, committed, givenUp: undefined } };
  const stuck = stuckMembers(known, group);
  const memory = {
    ...known.memory,
    firstInstall: isFirstInstall(known) || undefined,
    stall: stallRecord(stuck, known),
    stopping: recentStop(known),
  };
  const situation = { ...known, memory };
  const found = classify(situation, stuck, group);
  const { state, summary, ...step } = decide(found, situation);
  const steps = merge(safeguards(situation), step, group ? explainWrites(group) : {}, absences(situation));
  const whole = limitToClusterSet(steps, found.kind === "has-majority", situation);
  const fromFiles = roster.absent.some(({ cause }) => cause === "unknown");
  const writable = state !== "Hung" && isWritable(liveGroups(roster.members, roster.members));
  const ready = state === "Healthy" && writable && whole.findings.length === 0;
  return {
    ...whole,
    findings: [...whole.findings, ...reviewChoice(situation, ready)],
    state: state === "Healthy" && !ready ? "Degraded" : state,
    summary,
    ready,
    writable: fromFiles || state === "ScaledToZero" ? undefined : writable,
    members: rows(situation, group),
    ...(roster.members.length > 0 && { memory, losses }),
  };
}

function classify(situation: Situation, stuck: Member[], group?: LiveGroup): State {
  const { members, absent, memory } = situation;
  if (memory.split) return { kind: "split", split: memory.split };
  if (isSome(stuck) && hasHung(stuck, situation)) return { kind: "hung", stuck, group };
  if (group) return { kind: "has-majority", group };
  if (members.length === 0) return { kind: "nobody-answers" };
  if (absent.some((pod) => explainSilence(pod, situation))) return { kind: "settling" };
  const inGroup = members.filter(isInGroup);
  const unsettled = inGroup.some((member) => claimsMajority(member) || forkOf(situation, member));
  if (unsettled || members.some((member) => member.activity || hasLeftovers(member)))
    return { kind: "settling" };
  return isSome(inGroup) ? { kind: "quorum-lost", survivors: inGroup } : { kind: "no-group" };
}

function isSome(members: Member[]): members is [Member, ...Member[]] {
  return members.length > 0;
}

function decide(state: State, situation: Situation): Verdict {
  const { members, absent } = situation;
  switch (state.kind) {
    case "split":
      return { state: "Split", summary: "There are two groups.", ...tendSplit(state.split, situation) };
    case "hung":
      return {
        state: "Hung",
        summary: "The group stands still.",
        ...merge(
          stopHung(state.stuck, situation),
          // These keep their age, so that a page stays open while the hang comes and goes.
          state.group ? awaitExpulsion(state.group) : awaitSettling(members),
          diverged(situation),
        ),
      };
    case "has-majority": {
      const [online, wanted] = [onlineIn(state.group).length, members.length + absent.length];
      const summary = `${online} of ${wanted} members are online in one group.`;
      return {
        state: online === wanted ? "Healthy" : "Degraded",
        summary,
        ...merge(tendGroup(state.group, situation), awaitExpulsion(state.group)),
      };
    }
    case "nobody-answers":
      return nobodyAnswers(situation);
    case "settling":
      // A command is under way, or a view is out of date. Either could still end in a group.
      return {
        state: "Settling",
        summary: "No group is known to have a majority, and the members' states are still changing.",
        ...merge(awaitSettling(members), diverged(situation), { lookAgainMs: soon }),
      };
    case "quorum-lost":
      return {
        state: "QuorumLost",
        summary: "The group has lost its majority.",
        ...merge(restoreQuorum(state.survivors, situation), diverged(situation)),
      };
    case "no-group":
      return {
        state: wasFormed(situation) ? "Outage" : "NotFormed",
        summary: "No member that answers is in a group.",
        ...merge(startGroup(situation), diverged(situation)),
      };
  }
}

function nobodyAnswers({ absent, seen }: Situation): Verdict {
  if (absent.some(({ cause }) => cause === "unknown"))
    return { state: "Unknown", summary: "Files cannot show the group." };
  if (absent.length > 0) return { state: "Unknown", summary: "No server answers." };
  if (seen.statefulSetsUnknown) return { state: "Unknown", summary: "No pod was found." };
  return seen.group.statefulSets.length > 0 ? scaledToZero : noPods;
}

function reviewChoice({ spec: { keepDataOf }, members, absent }: Situation, ready: boolean): Finding[] {
  if (keepDataOf === undefined) return [];
  const field = "spec.mysqlGroupReplication.keepDataOf";
  if (ready) {
    const message = `The group is whole. Remove ${field}, so that it cannot shape a later plan.`;
    return [{ code: "KeepDataOfSet", severity: "info", message }];
  }
  const pods = [...members, ...absent];
  if (pods.length === 0 || pods.some(({ pod }) => pod === keepDataOf)) return [];
  const message = `${field} names ${keepDataOf}, which is no member, so no plan follows from it. Name one of ${namesOf(pods)}.`;
  return [warning("KeepDataOfUnknown", message)];
}

const scaledToZero: Verdict = { state: "ScaledToZero", summary: "The StatefulSet is scaled to zero." };

const noPods: Verdict = {
  state: "NoPods",
  summary: "The selector matches no pod.",
  findings: [
    warning(
      "NoPods",
      "spec.mysqlGroupReplication.members.selector matches no pod. Check it against the pods' labels.",
    ),
  ],
};

function diverged(situation: Situation): Step {
  const steps = situation.members.map((member) => {
    const fork = forkOf(situation, member);
    return fork ? tendDiverged(member, fork, situation) : {};
  });
  return merge(...steps);
}

/** A server that refuses is most likely starting, and rechecks slow down by themselves if it is not. */
const askAgainMs: Partial<Record<Unreachable["cause"], number>> = {
  refused: 200,
  timeout: soon,
  error: soon,
};

/** Kubernetes sends no event when a server starts to answer. It does when a pod starts. */
function absences(situation: Situation): Step {
  const steps = situation.absent.map((pod) => ({
    findings: [explainSilence(pod, situation) ?? pod.finding],
    lookAgainMs: pod.cause && askAgainMs[pod.cause],
  }));
  const message =
    "Reknit could not list the StatefulSets, so a member may be missing with its pod. It goes on healing the members that it knows.";
  const mayMissSome = situation.seen.statefulSetsUnknown && situation.members.length > 0;
  return merge(...steps, mayMissSome ? { findings: [warning("StatefulSetsUnknown", message)] } : {});
}

function severalGroups(members: Member[]): Plan<Memory> {
  const named = members.map(({ pod, settings }) => `${pod}: ${settings?.groupName ?? "none"}`).join(", ");
  const message = `The pods have different group names (${named}), so Reknit changes nothing. Narrow the selector to one group, or correct group_replication_group_name.`;
  const findings = [criticalIfItLasts("SeveralGroupNames", message)];
  return {
    state: "SeveralGroupNames",
    summary: "The pods belong to different groups.",
    ready: false,
    writable: isWritable(liveGroups(members, members)),
    findings,
    repairs: [],
  };
}

function rows({ members, absent }: Situation, group?: LiveGroup): Row[] {
  const primaries = group?.members.filter(({ primary }) => primary) ?? [];
  const seen = members.map((member): Row => {
    const { pod: name, state, primary } = member;
    if (!isInGroup(member)) return { name, role: "standalone", health: "down", note: state };
    const online = state === "ONLINE" && group?.members.includes(member);
    const follows = !primary && primaries.length === 1 ? primaries[0]?.pod : undefined;
    return {
      name,
      role: primary ? "primary" : "secondary",
      health: online ? "ok" : "degraded",
      follows,
      note: state,
    };
  });
  const unseen = absent.map(({ pod, why }): Row => ({
    name: pod,
    role: "member",
    health: "unknown",
    note: why,
  }));
  return [...seen, ...unseen].toSorted((a, b) => (a.name < b.name ? -1 : 1));
}
