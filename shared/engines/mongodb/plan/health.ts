import { seconds } from "../../../base/duration.ts";
import { deleteObject, remember } from "../../../engine-kit/actions.ts";
import { merge, type PlanPart } from "../../../engine-kit/plan-parts.ts";
import { aboutPod } from "../../../engine-kit/roster.ts";
import type { Action, Finding, Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { State } from "../snapshot.ts";
import {
  claimsOf,
  type Configured,
  isStaying,
  type Member,
  namesOf,
  peerOf,
  type Seat,
  seesWorking,
  seesWriteMajority,
  votersIn,
  witness,
} from "./members.ts";
import type { Led } from "./reconfigure.ts";

// What can be wrong in a set that has a primary, apart from its configuration.

const lagLimitSeconds = 60;
const commitLimitSeconds = 30;

function takesMajorityWrites(member: Configured): boolean {
  const { commitLagSeconds = 0, awaitsFirstCommit } = member.view ?? {};
  return seesWriteMajority(member) && !awaitsFirstCommit && commitLagSeconds <= commitLimitSeconds;
}

/** Secondaries that answer and store nothing show only once writes have waited. After a restart, the lag overstates that. */
export function stalledForMs(primary: Configured): number | undefined {
  if (takesWrites(primary) || primary.locked || !seesWriteMajority(primary)) return undefined;
  return seconds(Math.min(primary.view?.commitLagSeconds ?? 0, 3 * commitLimitSeconds));
}

/** Whether a client that asks for no write concern of its own can write. */
export function takesWrites(primary: Configured): boolean {
  return !primary.locked && (takesMajorityWrites(primary) || primary.acknowledgesAlone === true);
}

export function checkHealth(led: Led): PlanPart {
  const { seats, situation } = led;
  const findings = [...explainWrites(led), ...seats.flatMap((seat) => explainSeat(seat, led) ?? [])];
  // One copy is given up at a time.
  const unfit = situation.members.find((member) => isStaying(member, situation) && needsResync(member, led));
  return merge({ findings }, { repairs: unfit && resync(unfit, led) });
}

function explainWrites({ primary, seats }: Led): Finding[] {
  if (primary.locked)
    return [
      finding("WritesLocked", `The primary ${primary.name} is locked by fsyncLock.`, aboutPod(primary.name)),
    ];
  if (takesMajorityWrites(primary)) return [];
  const lacking = votersIn(seats).filter(
    (seat) =>
      !seat.arbiter && (!seesWorking(primary, seat) || peerOf(primary, seat).lagSeconds > commitLimitSeconds),
  );
  const others = primary.acknowledgesAlone ? " Other writes succeed, and have too few copies." : "";
  return [
    finding(
      "MajorityWritesHang",
      `Majority writes on ${primary.name} wait for ${namesOf(lacking) || "the secondaries"}.${others}`,
    ),
  ];
}

function explainSeat(seat: Seat, { primary }: Led): Finding | undefined {
  const { member, host } = seat;
  if (!seat.name && !seesWorking(primary, seat))
    return finding("OutsideMemberDown", `The member ${host} is down, and is none of the selected pods.`, {
      target: { kind: "Member", name: host },
    });
  if (!member || seat.scaledAway || seat.oldName || member.tooStale || member.state === "STANDALONE")
    return undefined;
  const { name, state } = member;
  if (state === "STARTUP2") return explainStartup(member, peerOf(primary, seat).state);
  if (!["PRIMARY", "SECONDARY", "ARBITER"].includes(state) || !seesWorking(primary, seat)) {
    const message = `${name} is ${state}, and the primary sees it as ${peerOf(primary, seat).state}.`;
    return finding("MemberNotReplicating", message, aboutPod(name));
  }
  if (seat.arbiter || seat.delayed || peerOf(primary, seat).lagSeconds <= lagLimitSeconds) return undefined;
  return finding(
    "MemberLagging",
    `${name} is over ${lagLimitSeconds} seconds behind the primary.`,
    aboutPod(name),
  );
}

/** A member that refuses the login and serves no data may have no users yet, or may have missed a change of password. */
function explainStartup({ name, view }: Member, seenAs: State): Finding {
  if (view || seenAs === "STARTUP2")
    return finding("MemberSyncing", `${name} is copying the data.`, aboutPod(name));
  const message = `${name} serves no data and refuses Reknit's login, and the primary sees it as ${seenAs}.`;
  return finding("MemberNotReplicating", message, aboutPod(name));
}

function needsResync(member: Member, { seats, situation }: Led): boolean {
  const isListed = seats.some((seat) => seat.member === member);
  return isListed ? member.tooStale === true : situation.seen.inHistory[member.name] === false;
}

/** MongoDB has no command for this. The member gets an empty volume, and then copies the data by itself. */
function resync(member: Member, { primary, situation }: Led): Repair[] {
  const { name, pod } = member;
  const claims = claimsOf(member, situation);
  const outlivesPod = pod.spec.volumes.some(({ hostPath, nfs }) => hostPath ?? nfs);
  // Only a claim from the StatefulSet's template is made again.
  const isRemade =
    pod.metadata.ownerReferences.some(({ kind }) => kind === "StatefulSet") &&
    claims?.every((claim) => claim.name.endsWith(`-${name}`));
  if (!claims || !isRemade || (claims.length === 0 && outlivesPod) || !takesMajorityWrites(primary))
    return [];

  const reason = `${name} must copy the data afresh.`;
  const witnessed = (action: Action): Action =>
    Object.assign(action, { witnesses: [primary, member].map(witness) });
  const standing = claims.filter(({ deletionTimestamp }) => !deletionTimestamp);
  const actions = [
    ...standing.map((metadata) => deleteObject("PersistentVolumeClaim", { metadata }, reason)),
    deleteObject("Pod", pod, reason),
  ].map(witnessed);
  const repair = { id: `resync/${name}`, process: member.process };
  const { cluster, memory } = situation;
  // A claim that has been deleted stays until its pod has gone.
  const hasBegun = memory.emptying === member.process && standing.length < claims.length;
  if (hasBegun) return [{ ...repair, actions, resumes: true }];
  const intent = remember(
    cluster,
    { ...memory, emptying: member.process },
    `Record that ${name} is to be emptied.`,
  );
  const risk = `This deletes the data of ${name}, with any writes that only it holds. Copy its volume first if you may need them.`;
  return [{ ...repair, actions: [intent, ...actions], risk }];
}
