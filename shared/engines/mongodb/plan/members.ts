import { digest } from "../../../base/digest.ts";
import { elapsed, seconds } from "../../../base/duration.ts";
import { listNames } from "../../../base/list-names.ts";
import { expectedPodNames } from "../../../engine-kit/group.ts";
import { type Absent, rosterOf } from "../../../engine-kit/roster.ts";
import { claimsMountedBy } from "../../../kubernetes/declared.ts";
import type { Metadata, Pod, StatefulSet } from "../../../kubernetes/objects.ts";
import { isLive, wantedPodNames, withoutOrdinal } from "../../../kubernetes/pod-state.ts";
import type { Witness } from "../commands.ts";
import type { Config, Entry, MongodbSnapshot, Server, State } from "../snapshot.ts";
import { firstLabelOf, isLocalName, isNameOf } from "./hosts.ts";

/** A server that answered. */
export interface Member extends Server {
  name: string;
  pod: Pod;
}

export type Configured = Member & { config: Config };

export interface Situation extends MongodbSnapshot {
  members: Member[];
  absent: Absent[];
}

/** One line of the configuration, and the pod that it stands for. */
export interface Seat extends Entry {
  /** Left out for a member outside the selected pods. */
  name?: string;
  member?: Member;
  /** Its host no longer leads to the pod. `guessed`: nothing proves that it ever did. */
  oldName?: "proven" | "guessed";
  scaledAway?: boolean;
}

export function situationOf(snapshot: MongodbSnapshot): Situation {
  const { group, servers } = snapshot.seen;
  const names = [...new Set([...expectedPodNames(group), ...Object.keys(servers)])];
  const inOrder = names.toSorted((a, b) => a.length - b.length || (a < b ? -1 : 1));
  const { present, absent } = rosterOf(group, servers, inOrder);
  const members = present.map(({ name, pod, state }) => ({ ...state, name, pod }));
  return { ...snapshot, memory: selectsOthers(snapshot, names) ? {} : snapshot.memory, members, absent };
}

/** A person has pointed the selector at other pods, so the set that Reknit knew is not lost. */
function selectsOthers({ memory: { selector, pods }, spec }: MongodbSnapshot, names: string[]): boolean {
  const isEdited = selector !== undefined && selector !== digest(spec.members.selector);
  return isEdited && pods?.some((pod) => names.includes(pod)) === false;
}

export function isConfigured(member: Member): member is Configured {
  return member.config !== undefined;
}

export function makerOf(pod: string, { seen }: MongodbSnapshot): StatefulSet | undefined {
  return seen.group.statefulSets.find(({ metadata }) => metadata.name === withoutOrdinal(pod));
}

export function isScaledAway(pod: string, snapshot: MongodbSnapshot): boolean {
  const maker = makerOf(pod, snapshot);
  return maker !== undefined && !wantedPodNames(maker).includes(pod);
}

export function isStaying({ name, pod }: Member, snapshot: MongodbSnapshot): boolean {
  return isLive(pod) && !isScaledAway(name, snapshot);
}

/** Matches the configuration's lines to pods: first by what is certain, then by old names, and last by what is left. */
export function seatsOf({ members: entries }: Config, situation: Situation): Seat[] {
  const { members, absent } = situation;
  const memberNamed = (name?: string): Member | undefined => members.find((member) => member.name === name);
  const seats = entries.map((entry): Seat => {
    const label = firstLabelOf(entry.host);
    const isKnown = makerOf(label, situation) ?? [...members, ...absent].some(({ name }) => name === label);
    const byName = isKnown && isNameOf(label, entry.host, situation) ? label : undefined;
    return { ...entry, name: members.find(({ me }) => me === entry.host)?.name ?? byName };
  });
  const isSeated = ({ name }: { name: string }): boolean => seats.some((seat) => seat.name === name);
  const isLost = (member: Member): boolean => !isSeated(member) && member.me === undefined;

  for (const { name } of [...members.filter(isLost), ...absent.filter((each) => !isSeated(each))]) {
    const [seat, another] = seats.filter((each) => !each.name && firstLabelOf(each.host) === name);
    if (seat && !another)
      Object.assign(seat, { name, oldName: isLocalName(seat.host, situation) ? "proven" : "guessed" });
  }
  const addresses = seats.filter(
    (seat) => !seat.name && !members.some((member) => seesWorking(member, seat)),
  );
  const left = members.filter((member) => isLost(member) && member.state === "REMOVED");
  if (addresses.length === left.length)
    addresses.forEach((seat, index) => Object.assign(seat, { name: left[index]?.name, oldName: "guessed" }));

  return seats.map((seat) => ({
    ...seat,
    member: memberNamed(seat.name),
    scaledAway: seat.name !== undefined && isScaledAway(seat.name, situation),
  }));
}

export function titleOf({ name, host }: Seat): string {
  return name ?? host;
}

export function namesOf(some: (Seat | Member | Absent)[]): string {
  return listNames(some.map((each) => ("host" in each ? titleOf(each) : each.name)));
}

export function peerOf({ view }: Member, { id }: Entry): { state: State; lagSeconds: number } {
  return view?.peers.find((peer) => peer.id === id) ?? { state: "UNKNOWN", lagSeconds: 0 };
}

/** Whether this member sees that one at its work. */
export function seesWorking(member: Member, entry: Entry): boolean {
  return ["PRIMARY", "SECONDARY", "ARBITER"].includes(peerOf(member, entry).state);
}

/** Whether this member sees enough others at work to acknowledge a majority write. */
export function seesWriteMajority(member: Configured): boolean {
  const storing = votersIn(member.config.members).filter(
    (entry) => !entry.arbiter && seesWorking(member, entry),
  );
  return storing.length >= (member.view?.writeMajority ?? Infinity);
}

export function votersIn<Some extends Entry>(entries: Some[]): Some[] {
  return entries.filter(({ votes }) => votes > 0);
}

export function majorityOf(entries: Entry[]): number {
  return Math.floor(votersIn(entries).length / 2) + 1;
}

/** MongoDB's own order. */
export function compareConfigs(a: Config, b: Config): number {
  const byTerm = a.term === undefined || b.term === undefined ? 0 : a.term - b.term;
  return byTerm || a.version - b.version;
}

export function witness({ name, process, state, config }: Member): Witness {
  return { pod: name, process, state, version: config?.version };
}

/** Undefined if they could not all be read. */
export function claimsOf({ pod }: Member, { seen }: Situation): Metadata[] | undefined {
  const mounted = claimsMountedBy(pod);
  const found = seen.claims?.filter(({ name }) => mounted.includes(name)) ?? [];
  return found.length === mounted.length ? found : undefined;
}

/** A StatefulSet makes a pod within this time of its claims. */
const togetherMs = seconds(20);

/** Joining a set empties a server. One that does not tell what it holds is empty if its volume came with its pod. */
export function mayHoldData(member: Member, situation: Situation): boolean {
  const { metadata, spec } = member.pod;
  const cameWithPod = ({ creationTimestamp: made }: Metadata): boolean =>
    elapsed(made ?? "", metadata.creationTimestamp ?? "") <= togetherMs;
  const isNew =
    claimsOf(member, situation)?.every(cameWithPod) &&
    !spec.volumes.some((each) => each.hostPath ?? each.nfs);
  return member.hasData ?? !isNew;
}
