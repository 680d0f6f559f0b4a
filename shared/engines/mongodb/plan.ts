import { digest } from "../../base/digest.ts";
import { seconds } from "../../base/duration.ts";
import { groupBy } from "../../base/group-by.ts";
import { listNames } from "../../base/list-names.ts";
import { isFromFiles } from "../../engine-kit/answer.ts";
import { failPodsOfDeadNodes, nodeFindings, showsLife } from "../../engine-kit/dead-nodes.ts";
import { commonFinding } from "../../engine-kit/findings.ts";
import { brokenBy, merge, notReady, type PlanPart } from "../../engine-kit/plan-parts.ts";
import { aboutPod, absenceFinding, absentMember } from "../../engine-kit/roster.ts";
import type { Loss, Plan, Member as Row } from "../../model/plan.ts";
import { finding } from "./catalogue.ts";
import { hasOperator, isMeantAsArbiter } from "./makers.ts";
import { commitToRemember, lostCommit } from "./plan/commits.ts";
import { areRemoved, forceNames, forceQuorum, goneSeats } from "./plan/force.ts";
import { checkHealth, stalledForMs, takesWrites } from "./plan/health.ts";
import { createFirstUser, idleClaims, initiate, type Initiation } from "./plan/initiate.ts";
import {
  compareConfigs,
  type Configured,
  isConfigured,
  isScaledAway,
  majorityOf,
  type Member,
  namesOf,
  peerOf,
  type Seat,
  seatsOf,
  seesWriteMajority,
  type Situation,
  situationOf,
  titleOf,
  votersIn,
} from "./plan/members.ts";
import { changesOf, type Led } from "./plan/reconfigure.ts";
import { withSwitchover } from "./plan/switchover.ts";
import type { Memory, MongodbSnapshot } from "./snapshot.ts";

type State =
  | { kind: "scaled-to-zero" }
  | { kind: "nobody-answers" }
  | { kind: "sharded"; parts: Member[] }
  | { kind: "two-sets"; sides: Member[][] }
  | { kind: "two-primaries"; primaries: Member[] }
  | { kind: "no-users"; primary: Member }
  | { kind: "has-primary"; led: Led }
  | { kind: "no-configuration" }
  | { kind: "primary-unseen"; witness: Configured; primary: Seat }
  | { kind: "quorum-lost"; seats: Seat[]; gone: Seat[] }
  | { kind: "removed"; seats: Seat[] }
  | { kind: "no-primary" };

/** Kubernetes sends no event for an election or the end of a sync. */
const lookAgainMs = { writesDown: seconds(2), otherwise: seconds(5) };

/** The first state that fits wins. docs/engines/mongodb.md lists them in the same order. */
function classify(situation: Situation): State {
  const { members, memory } = situation;
  if (isScaledToZero(situation)) return { kind: "scaled-to-zero" };
  // An arbiter answers without a login, and shows neither the configuration nor any data.
  if (members.every(({ state, config }) => state === "ARBITER" && !config)) return { kind: "nobody-answers" };
  const parts = members.filter(({ state }) => state === "SHARDED");
  if (parts.length > 0) return { kind: "sharded", parts };

  const configured = members.filter(isConfigured);
  const sets = groupBy(configured, ({ config }) => config.setId);
  const isStranger =
    memory.setId !== undefined && sets.size === 1 && !sets.has(memory.setId) && !memory.initiated;
  if (sets.size > 1 || (isStranger && unseenCopies(situation).length > 0))
    return { kind: "two-sets", sides: [...sets.values()] };

  const primaries = members.filter(({ state }) => state === "PRIMARY");
  const [primary, another] = primaries;
  if (another) return { kind: "two-primaries", primaries };
  if (!primary) return classifyLeaderless(configured, situation);
  if (!isConfigured(primary)) return { kind: "no-users", primary };
  return { kind: "has-primary", led: { primary, seats: seatsOf(primary.config, situation), situation } };
}

function classifyLeaderless(configured: Configured[], situation: Situation): State {
  const [newest] = configured.toSorted((a, b) => compareConfigs(b.config, a.config));
  if (!newest) return { kind: "no-configuration" };
  const seats = seatsOf(newest.config, situation);
  for (const witness of configured) {
    const primary = seats.find((seat) => !seat.member && peerOf(witness, seat).state === "PRIMARY");
    if (primary) return { kind: "primary-unseen", witness, primary };
  }
  const gone = goneSeats(seats, situation);
  const votesLeft = votersIn(seats).length - votersIn(gone).length;
  if (votesLeft < majorityOf(seats)) return { kind: "quorum-lost", seats, gone };
  return areRemoved(seats) ? { kind: "removed", seats } : { kind: "no-primary" };
}

/** The runbook. MongoDB elects its own primaries and brings listed members up to date, so Reknit's work is the configuration. */
function decide(state: State, situation: Situation): Plan<never> {
  const { members, absent } = situation;
  const unlessOperator = (part: PlanPart): PlanPart => leaveToOperator(part, situation);
  switch (state.kind) {
    case "scaled-to-zero":
      return notReady("ScaledToZero", "The StatefulSet is scaled to zero.");
    case "nobody-answers":
      return nobodyAnswers(situation);
    case "sharded": {
      const message = `A sharded cluster runs in ${namesOf(state.parts)}. Reknit looks after replica sets only, and changes nothing here.`;
      return brokenBy(finding("ShardedCluster", message), "The pods are part of a sharded cluster.");
    }
    case "two-sets":
      return twoSets(state.sides, situation);
    case "two-primaries": {
      const message = `${namesOf(state.primaries)} each say that they are the primary. Reknit changes nothing while they do.`;
      return brokenBy(finding("TwoPrimaries", message), "There are two primaries.");
    }
    case "no-users":
      return notReady(
        "NoUsers",
        "Nobody can log in to the set.",
        unlessOperator(createFirstUser(state.primary, situation)),
      );
    case "has-primary": {
      // `plan` makes this Healthy if no check finds anything.
      const working = members.filter(({ state: own }) => ["PRIMARY", "SECONDARY", "ARBITER"].includes(own));
      const summary = `${state.led.primary.name} is the primary, and ${working.length} of ${members.length + absent.length} members are at work.`;
      const { repairs = [], ...changes } = unlessOperator(changesOf(state.led));
      // One change at a time. One that waits for a person holds up no other.
      const next = repairs.find(({ risk }) => risk === undefined) ?? repairs[0];
      const decided = notReady(
        "Degraded",
        summary,
        { ...changes, repairs: next && [next] },
        checkHealth(state.led),
      );
      const upcoming = repairs.filter((repair) => repair !== next && repair.risk === undefined);
      return {
        ...decided,
        unwritableForMs: stalledForMs(state.led.primary),
        ...(upcoming.length > 0 && { upcoming }),
      };
    }
    case "no-configuration": {
      if (members.every(({ state: own }) => own === "STANDALONE"))
        return notReady("NotAReplicaSet", "No server is set up to replicate.");
      if (members.some(({ me }) => me)) return noPrimary(situation);
      const { upcoming, ...part }: Initiation = unlessOperator(initiate(situation));
      return { ...notReady("NotInitiated", "No member that answers is in a set.", part), upcoming };
    }
    case "primary-unseen": {
      const message = `The members follow ${titleOf(state.primary)}, which Reknit cannot ask. It changes nothing meanwhile.`;
      return brokenBy(finding("PrimaryUnseen", message), "The primary is out of Reknit's sight.");
    }
    case "quorum-lost":
      return notReady(
        "QuorumLost",
        "The set has lost its majority.",
        unlessOperator(forceQuorum(state.seats, state.gone, situation)),
      );
    case "removed":
      return notReady(
        "MembersRemoved",
        "The members do not go by the names in their configuration.",
        unlessOperator(forceNames(state.seats, situation)),
      );
    case "no-primary":
      return noPrimary(situation);
  }
}

/** The plan for the set's state, together with the checks that are made in every state. */
export function plan(given: MongodbSnapshot): Plan<Memory> {
  const { group, servers, nodeFacts } = given.seen;
  const living = failPodsOfDeadNodes(group, nodeFacts, ({ metadata }) => showsLife(servers[metadata.name]));
  const situation = situationOf({ ...given, seen: { ...given.seen, group: living } });
  const state = classify(situation);
  const decided = decide(state, situation);
  const parts = merge(decided, explainPods(situation));

  const cannotTell =
    isFromFiles(Object.values(servers)) || ["ScaledToZero", "ShardedCluster"].includes(decided.state);
  const writable = cannotTell ? undefined : isWritable(state, situation);
  const ready = state.kind === "has-primary" && writable === true && parts.findings.length === 0;
  const planned = {
    ...decided,
    findings: [...parts.findings, ...nodeFindings(given.cluster.namespace, living.pods, nodeFacts)],
    state: ready ? "Healthy" : decided.state,
    ready,
    writable,
    lookAgainMs: ready || cannotTell ? undefined : lookAgainMs[writable ? "otherwise" : "writesDown"],
    members: rows(state, situation),
    losses: lossesOf(state, situation),
    memory: memoryAfter(state, situation, ready),
  };
  return state.kind === "has-primary" ? withSwitchover(planned, state.led) : planned;
}

function isWritable(state: State, { members }: Situation): boolean {
  if (state.kind === "primary-unseen") return seesWriteMajority(state.witness);
  return members.filter(isConfigured).some((member) => member.state === "PRIMARY" && takesWrites(member));
}

/** An operator would undo a change to the configuration, or make its own at the same moment. */
function leaveToOperator(part: PlanPart, { spec, seen }: Situation): PlanPart {
  const isOperators = spec.configuredBy ? spec.configuredBy === "operator" : hasOperator(seen.group);
  if (!isOperators || !part.repairs?.length) return part;
  const message =
    "An operator owns the set's configuration, so Reknit leaves it alone. If the operator does not mend it, read its log. If it no longer manages the set, set spec.mongodb.configuredBy to reknit.";
  return { findings: [...(part.findings ?? []), finding("LeftToOperator", message)] };
}

/** An arbiter has a StatefulSet of its own, which may stay up. */
function isScaledToZero({ seen: { group } }: Situation): boolean {
  const holders = group.statefulSets.filter(
    ({ metadata, spec }) =>
      !isMeantAsArbiter({ name: `${metadata.name}-0`, labels: spec.template.metadata.labels }),
  );
  return holders.length > 0 && holders.every(({ spec }) => spec.replicas === 0);
}

function nobodyAnswers({ members, absent, seen }: Situation): Plan<never> {
  if (isFromFiles(Object.values(seen.servers))) return notReady("Unknown", "Files cannot show the set.");
  if (members.length + absent.length > 0) return notReady("Unknown", "No server with data answers.");
  const message = "spec.mongodb.members.selector matches no pod. Check it against the pods' labels.";
  return brokenBy(commonFinding("NoPods", message), "The selector matches no pod.");
}

/** The pods and claims that may still hold the set that Reknit knew. */
function unseenCopies(situation: Situation): string[] {
  return [...situation.absent.map(({ name }) => name), ...(idleClaims(situation) ?? ["an unread claim"])];
}

function twoSets(sides: Member[][], situation: Situation): Plan<never> {
  const named = sides.map(
    (side) => `${namesOf(side)} in ${side[0]?.config?.name} (${side[0]?.config?.setId})`,
  );
  const unseen =
    sides.length === 1
      ? ` That is not the set that Reknit knew, which ${listNames(unseenCopies(situation))} may still hold.`
      : "";
  const message = `The pods are in sets that were initiated apart: ${named.join("; ")}.${unseen} Clients may write to either, and Reknit changes nothing.`;
  return brokenBy(finding("TwoSets", message), "There are two sets.");
}

function noPrimary({ members }: Situation): Plan<never> {
  const states = members.map(({ name, state }) => `${name} is ${state}`).slice(0, 7);
  const message = `There is no primary: ${states.join(", ")}. The members elect one once a majority of them reach each other.`;
  return brokenBy(finding("NoPrimary", message), "There is no primary.");
}

function explainPods(situation: Situation): PlanPart {
  const { members, absent } = situation;
  const alone = members
    .filter(({ state }) => state === "STANDALONE")
    .map(({ name }) =>
      finding("NotAReplicaSet", `The server in ${name} was started without --replSet.`, aboutPod(name)),
    );
  const stale = members
    .filter(({ tooStale }) => tooStale)
    .map(({ name }) =>
      finding(
        "MemberTooStale",
        `${name} has fallen further behind than the others' oplogs reach, and cannot catch up.`,
        aboutPod(name),
      ),
    );
  return {
    findings: [
      ...stale,
      ...absent.filter(({ name }) => !isScaledAway(name, situation)).map(absenceFinding),
      ...alone,
    ],
  };
}

function memoryAfter(state: State, situation: Situation, ready: boolean): Memory {
  const { memory, members } = situation;
  // A loss is judged only with a primary, so an id that is known stays until then.
  if (state.kind === "primary-unseen") return { setId: state.witness.config.setId, ...memory };
  if (state.kind !== "has-primary") {
    // A forced configuration has no term, and needs no primary to take effect.
    const forced = members
      .filter(isConfigured)
      .find(({ config }) => config.term === undefined && config.setId === memory.setId);
    return forced ? { ...memory, pods: podsIn(seatsOf(forced.config, situation)) } : memory;
  }
  const { primary, seats } = state.led;
  const { config, process } = primary;
  return {
    setId: config.setId,
    selector: digest(situation.spec.members.selector),
    // While writes go on, a member that was scaled away falls behind even before it is removed.
    pods: podsIn(takesWrites(primary) ? seats.filter(({ scaledAway }) => !scaledAway) : seats),
    commit: commitToRemember(state.led, ready),
    emptying: members.find((member) => member.process === memory.emptying)?.process,
    switchoverTo: memory.switchoverTo === process ? undefined : memory.switchoverTo,
  };
}

function podsIn(seats: Seat[]): string[] | undefined {
  const holders = seats.filter(({ arbiter }) => !arbiter);
  const pods = holders.flatMap(({ name }) => name ?? []);
  return pods.length > 0 && pods.length === holders.length ? pods : undefined;
}

function lossesOf(state: State, situation: Situation): Loss[] {
  const { members, memory } = situation;
  const losses = members.flatMap(({ name, process, rollback }): Loss[] => {
    if (rollback === undefined) return [];
    const message = `${name} has rolled back writes that the primary lacks. A client that asked for less than w: "majority" may have been told that they succeeded. MongoDB keeps the documents in the folder "rollback" of that member's data directory.`;
    return [{ id: `rollback/${process}/${rollback}`, severity: "warning", message }];
  });
  if (state.kind === "has-primary") losses.push(...lostCommit(state.led));
  const isReplaced = state.kind === "has-primary" && state.led.primary.config.setId !== memory.setId;
  // A claim that was left before the last configuration lacks every write since.
  const answered = memory.pods?.every((pod) => members.some(({ name }) => name === pod)) === true;
  const isEmptied =
    members.some(({ pod }) => !isMeantAsArbiter(pod.metadata)) &&
    members.every(({ state: own }) => own === "BLANK") &&
    (unseenCopies(situation).length === 0 || answered);
  if (memory.setId === undefined || !(isReplaced || isEmptied)) return losses;
  const message = `No member holds the set that these pods were before (${memory.setId}), so its data is gone unless it was restored from a backup.`;
  return [...losses, { id: `set/${memory.setId}`, severity: "critical", message }];
}

const roles: Partial<Record<Member["state"], string>> = {
  PRIMARY: "primary",
  SECONDARY: "secondary",
  ARBITER: "arbiter",
};

/** Each member's line in the status. */
function rows(state: State, { members, absent }: Situation): Row[] {
  const led = state.kind === "has-primary" ? state.led : undefined;
  const seen = members.map((member): Row => {
    const seat = led?.seats.find((each) => each.member === member);
    const role = roles[member.state];
    const isWell = role && led && seat && peerOf(led.primary, seat).state === member.state;
    const follows = seat && member !== led?.primary ? led?.primary.name : undefined;
    return {
      name: member.name,
      role: role ?? "member",
      health: isWell ? "ok" : "degraded",
      follows,
      note: member.state,
    };
  });
  return [...seen, ...absent.map((each) => absentMember(each, "member"))].toSorted((a, b) =>
    a.name < b.name ? -1 : 1,
  );
}
