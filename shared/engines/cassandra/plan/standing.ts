import { minutes } from "../../../base/duration.ts";
import { isNewlyMade } from "../../../engine-kit/newly-made.ts";
import { claimsMountedBy } from "../../../kubernetes/declared.ts";
import type { Pod } from "../../../kubernetes/objects.ts";
import { isLive, isReady, wantedPodNames } from "../../../kubernetes/pod-state.ts";
import type { CassandraSnapshot, Disk, Memory, Seen } from "../snapshot.ts";
import { nodesOf, ringsOf } from "./ring.ts";

/** A disk made this long after the cluster's oldest was added to a ring that may already exist. */
const foundingMs = minutes(10);

/**
 * What is known of a pod's data. A seed does not stream when it joins, so an empty node that is made
 * one owns tokens and serves none of their rows.
 *
 * - `serving`: it is in the ring now.
 * - `returning`: it was in the ring, on these same disks.
 * - `founding`: the cluster is new and can reach no other ring, so there is no data to stream.
 * - `new`: nothing shows any of these, so it may be empty while a ring holds data.
 */
export type Standing = "serving" | "returning" | "founding" | "new";

export interface Standings {
  of(pod: Pod): Standing;
  joined: Memory["joined"];
}

export function standingsOf({ seen, memory }: CassandraSnapshot, seedLabel: string): Standings {
  const members = ringMembers(seen, seedLabel);
  const joined = stillJoined(seen, memory.joined, members);
  const ringEverAnswered = members.size > 0 || Object.keys(joined).length > 0 || memory.hostIds !== undefined;
  const isNewRing = !ringEverAnswered && mayFormRing(seen);
  const disks = [...(seen.claims ?? []), ...seen.group.pods.flatMap((pod) => disksOf(pod, seen) ?? [])];
  const founded = Math.min(...disks.flatMap(({ created }) => (created ? Date.parse(created) : [])));

  const addedLater = (pod: Pod): boolean =>
    (disksOf(pod, seen) ?? []).some(({ created }) => created && Date.parse(created) - founded > foundingMs);

  function isServing(pod: Pod): boolean {
    const answer = seen.answers[pod.metadata.name];
    if (answer?.kind !== "unreachable") return members.has(pod.metadata.name);
    // A node opens its CQL port only once it has joined.
    if (answer.cause === "denied") return true;
    // A pod with no probe is Ready before it joins, so this is good enough only for a plan from files.
    return answer.cause === "unknown" && isReady(pod);
  }

  function of(pod: Pod): Standing {
    if (isServing(pod)) return "serving";
    // It answers, from outside the ring.
    if (seen.answers[pod.metadata.name]?.kind === "answered") return "new";
    const own = disksOf(pod, seen);
    const was = joined[pod.metadata.name] ?? [];
    if (own?.every(({ uid }) => was.includes(uid))) return "returning";
    // Another pod that is Ready first may have formed the ring, though Reknit cannot reach it.
    if (!isReady(pod) && seen.group.pods.some(isReady)) return "new";
    // Even with every known disk gone, the ring may live on in a replacement that joined unseen.
    return isNewRing && !addedLater(pod) ? "founding" : "new";
  }

  return { of, joined };
}

function mayFormRing({ group, claims, answers, seedsAreOwn }: Seen): boolean {
  const causes = Object.values(answers).map((answer) => answer.kind === "unreachable" && answer.cause);
  // Only a port that refuses shows that no node serves. Files show neither that nor, always, the claims.
  const noneServes = claims !== undefined && causes.every((cause) => cause === "refused");
  return (
    seedsAreOwn === true && (noneServes || causes.includes("unknown")) && isNewlyMade(group, claims ?? [])
  );
}

/** Of a split ring, only the side with the seeds counts, or else the largest: a seed on another would merge them. */
function ringMembers(seen: Seen, seedLabel: string): Set<string> {
  const seeds = seen.group.pods.filter(({ metadata }) => metadata.labels[seedLabel] === "true");
  const rings = ringsOf(nodesOf(seen)).map((ring) => new Set(ring.map(({ pod }) => pod)));
  const seeded = rings.find((ring) => seeds.some(({ metadata }) => ring.has(metadata.name)));
  return seeded ?? rings[0] ?? new Set();
}

function stillJoined(seen: Seen, before: Memory["joined"], members: Set<string>): Memory["joined"] {
  const { pods, statefulSets } = seen.group;
  const names = new Set([...statefulSets.flatMap(wantedPodNames), ...pods.map((pod) => pod.metadata.name)]);
  const claims = new Set(seen.claims?.map(({ uid }) => uid));
  // A pool that is scaled to zero keeps its data.
  const kept = Object.entries(before).filter(
    ([name, was]) => names.has(name) || was.some((uid) => claims.has(uid)),
  );
  const fresh = pods
    .filter((pod) => isLive(pod) && members.has(pod.metadata.name))
    .flatMap((pod) => {
      const disks = disksOf(pod, seen);
      return disks ? [[pod.metadata.name, disks.map(({ uid }) => uid)] as const] : [];
    });
  return Object.fromEntries([...kept, ...fresh]);
}

/** Undefined if unknown. With no claim, the data lasts as long as the pod. */
function disksOf(pod: Pod, { claims }: Seen): Disk[] | undefined {
  const names = claimsMountedBy(pod);
  if (names.length === 0) return [podDisk(pod)];
  const disks = claims?.filter(({ name }) => names.includes(name));
  return disks?.length ? disks : undefined;
}

function podDisk({ metadata }: Pod): Disk {
  return { name: metadata.name, uid: metadata.uid, created: metadata.creationTimestamp };
}
