// A node that starts finds the ring through the seeds Service, which selects pods by a label. This file keeps that label.
// A seed streams no data when it joins. An empty node that is made a seed would own tokens and serve none of their rows.

import { minutes } from "../../../base/duration.ts";
import { groupBy } from "../../../base/group-by.ts";
import { listNames } from "../../../base/list-names.ts";
import { patchObject, targetOf } from "../../../engine-kit/actions.ts";
import type { Unreachable } from "../../../engine-kit/answer.ts";
import type { Group } from "../../../engine-kit/group.ts";
import { isNewlyMade } from "../../../engine-kit/newly-made.ts";
import type { PlanPart } from "../../../engine-kit/plan-parts.ts";
import { claimsMountedBy } from "../../../kubernetes/declared.ts";
import type { Pod } from "../../../kubernetes/objects.ts";
import { isLive, isReady, ordinalOf, wantedPodNames, withoutOrdinal } from "../../../kubernetes/pod-state.ts";
import { type Finding, pageAfterMs, type Repair } from "../../../model/plan.ts";
import { membersOf } from "../../services/selection.ts";
import { finding } from "../catalogue.ts";
import type { CassandraSnapshot, Disk, Memory, Seen } from "../snapshot.ts";
import type { CassandraSpec } from "../spec.ts";
import { type Node, ringsOf } from "./ring.ts";

/** A disk made this long after the cluster's oldest was added to a ring that may already exist. */
const foundingMs = minutes(10);

/** Operators that label seeds themselves, known by a label on their pods. */
const operators = [
  {
    name: "cass-operator",
    mark: "cassandra.datastax.com/cluster",
    seedLabel: "cassandra.datastax.com/seed-node",
  },
  {
    name: "Navigator",
    mark: "navigator.jetstack.io/cassandra-cluster-name",
    seedLabel: "navigator.jetstack.io/cassandra-seed",
  },
] as const;

export interface Seeding {
  label: string;
  labelling: "always" | "rescue" | "never";
  operator?: (typeof operators)[number]["name"];
}

/** Which label marks a seed, and how far it is Reknit's job to keep it. */
export function seedingOf({ seeds }: CassandraSpec, group: Group): Seeding {
  const members = membersOf(group);
  const operator = operators.find(({ mark }) => members.some(({ labels }) => mark in labels));
  const label = seeds.label ?? operator?.seedLabel ?? "reknit.dev/seed";
  const labelling = seeds.labelling ?? (label === operator?.seedLabel ? "rescue" : "always");
  return { label, labelling, operator: operator?.name };
}

export function isSeed({ metadata }: Pod, label: string): boolean {
  return metadata.labels[label] === "true";
}

/**
 * What is known of a pod's data.
 *
 * - `serving`: it is in the ring now.
 * - `returning`: it was in the ring, on these same disks.
 * - `founding`: the cluster is new and can reach no other ring, so there is no data to stream.
 * - `new`: nothing shows any of these, so it may be empty while a ring holds data.
 */
type DataState = "serving" | "returning" | "founding" | "new";
type DataOf = (pod: Pod) => DataState;

/** Labels are only ever added. One that is no longer needed goes when its pod is next recreated. */
export function planSeeds(
  { spec, seen, memory }: CassandraSnapshot,
  seeding: Seeding,
  nodes: Node[],
): PlanPart & Pick<Memory, "joined"> {
  const { label, labelling } = seeding;
  const members = ringMembers(nodes, seen.group, label);
  const joined = recordJoined(seen, memory.joined, members);
  const dataOf = judgeData(seen, { ...memory, joined }, members);
  // A pod without an address is in no Service. One that crashes for lack of seeds still has its address.
  const started = seen.group.pods.filter((pod) => isLive(pod) && pod.status.podIP);

  if (started.length === 0) return { joined };
  if (!started.some((pod) => isSeed(pod, label))) return { joined, ...rescue(started, seeding, dataOf) };
  if (labelling !== "always") return { joined };
  return { joined, ...labelEachPool(started, wantedSeeds(seen.group, spec.seeds.perPool), label, dataOf) };
}

/** No node can start without a seed, so this waits for neither readiness nor CQL. */
function rescue(started: Pod[], { label, labelling }: Seeding, dataOf: DataOf): PlanPart {
  const eligible = started.filter((pod) => dataOf(pod) !== "new");
  const running = eligible.filter(({ status }) => status.phase === "Running");
  // If none runs, one that is still Pending will do: its init container may itself be waiting for a seed.
  const lowest = poolsOf(running.length > 0 ? running : eligible).flatMap((pool) => pool.slice(0, 1));
  const noSeed = `No started pod has the label ${label}=true, so a node that starts cannot find the ring.`;
  if (lowest.length > 0 && labelling !== "never") {
    const message = `${noSeed} The lowest of each pool should have it: ${listNames(lowest.map(nameOf))}.`;
    const repairs = lowest.map((pod) => makeSeed(pod, label, "No pod is a seed."));
    return { findings: [finding("NoSeed", message)], repairs };
  }
  const why =
    lowest.length > 0
      ? "seeds.labelling is never, so label a pod that has data yourself"
      : `Not labelling ${listNames(started.map(nameOf))}: nothing shows that they hold the ring's data, and an empty seed would serve none. Start a pod that has data, or let a new data center join through its other seeds. If one of these has data, or the ring is to start empty`;
  const message = `${noSeed} ${why}: kubectl label pod NAME ${label}=true`;
  return { findings: [finding("NoSeed", message, { criticalAfterMs: pageAfterMs })] };
}

function labelEachPool(started: Pod[], wanted: Set<string>, label: string, dataOf: DataOf): PlanPart {
  const aSeedServes = started.some((pod) => isSeed(pod, label) && dataOf(pod) === "serving");
  // While a returning pod can join through another seed, wait until it has: its disk may have been wiped.
  const mayBeSeed = (pod: Pod): boolean =>
    dataOf(pod) === "returning" ? !aSeedServes : dataOf(pod) !== "new";
  const unlabelled = started.filter((pod) => wanted.has(nameOf(pod)) && !isSeed(pod, label));
  return {
    findings: unlabelled.map((pod) => (mayBeSeed(pod) ? labelMissing(pod, label) : waitingToJoin(pod))),
    repairs: unlabelled.filter(mayBeSeed).map((pod) => makeSeed(pod, label, "Seeds must span all pools.")),
  };
}

/** Seeds are chosen by ordinal, so that a restart does not move a seed. */
function wantedSeeds({ pods, statefulSets }: Group, perPool: number): Set<string> {
  const pools =
    statefulSets.length > 0
      ? statefulSets.map(wantedPodNames)
      : poolsOf(pods.filter(isLive)).map((pool) => pool.map(nameOf));
  return new Set(pools.flatMap((names) => names.slice(0, perPool)));
}

/** Each pool's pods, lowest ordinal first. */
function poolsOf(pods: Pod[]): Pod[][] {
  const inOrder = pods.toSorted((a, b) => ordinalOf(nameOf(a)) - ordinalOf(nameOf(b)));
  const poolOf = ({ metadata }: Pod): string => withoutOrdinal(metadata.name) ?? "";
  return [...groupBy(inOrder, poolOf)].map(([, pool]) => pool);
}

function nameOf({ metadata }: Pod): string {
  return metadata.name;
}

function makeSeed(pod: Pod, label: string, reason: string): Repair {
  return {
    id: `label-seed/${nameOf(pod)}`,
    process: pod.metadata.uid,
    actions: [patchObject("Pod", pod, { labels: { [label]: "true" } }, reason)],
  };
}

function labelMissing(pod: Pod, label: string): Finding {
  const message = `Pod ${nameOf(pod)} should be a seed of its pool, but lacks the label ${label}=true. A pod loses it when it is recreated.`;
  return finding("SeedLabelMissing", message, { target: targetOf("Pod", pod) });
}

function waitingToJoin(pod: Pod): Finding {
  const message = `Not making pod ${nameOf(pod)} a seed until it has joined the ring, since an empty node that is a seed streams no data.`;
  return finding("SeedWaitingToJoin", message, { target: targetOf("Pod", pod) });
}

// Which pods hold the ring's data.

function judgeData(seen: Seen, { joined, hostIds }: Memory, members: Set<string>): DataOf {
  const ringEverAnswered = members.size > 0 || Object.keys(joined).length > 0 || hostIds !== undefined;
  const isNewRing = !ringEverAnswered && mayFormRing(seen);
  const disks = [...(seen.claims ?? []), ...seen.group.pods.flatMap((pod) => disksOf(pod, seen) ?? [])];
  const founded = Math.min(...disks.flatMap(({ created }) => (created ? Date.parse(created) : [])));

  const addedLater = (pod: Pod): boolean =>
    (disksOf(pod, seen) ?? []).some(({ created }) => created && Date.parse(created) - founded > foundingMs);

  return (pod) => {
    const answer = seen.answers[nameOf(pod)];
    if (answer?.kind === "answered") return members.has(nameOf(pod)) ? "serving" : "new";
    if (answer && seemsJoined(pod, answer)) return "serving";
    if (disksOf(pod, seen)?.every(({ uid }) => joined[nameOf(pod)]?.includes(uid))) return "returning";
    // Another pod that is Ready first may have formed the ring, though Reknit cannot reach it.
    if (!isReady(pod) && seen.group.pods.some(isReady)) return "new";
    // Even with every known disk gone, the ring may live on in a replacement that joined unseen.
    return isNewRing && !addedLater(pod) ? "founding" : "new";
  };
}

function seemsJoined(pod: Pod, { cause }: Unreachable): boolean {
  // A node opens its CQL port only once it has joined, so one that refuses the login has.
  if (cause === "denied") return true;
  // A pod with no probe is Ready before it joins, so this is good enough only for a plan from files.
  return cause === "unknown" && isReady(pod);
}

function mayFormRing({ group, claims, answers, seedsAreOwn }: Seen): boolean {
  const causes = Object.values(answers).map((answer) => answer.kind === "unreachable" && answer.cause);
  // Only a port that refuses shows that no node serves. Files show neither that nor, always, the claims.
  const noneServes = claims !== undefined && causes.every((cause) => cause === "refused");
  return (
    seedsAreOwn === true && (noneServes || causes.includes("unknown")) && isNewlyMade(group, claims ?? [])
  );
}

/** Of a split ring, only the side with the seeds counts, or else the largest. A seed on another side would merge them. */
function ringMembers(nodes: Node[], { pods }: Group, label: string): Set<string> {
  const seeds = pods.filter((pod) => isSeed(pod, label)).map(nameOf);
  const rings = ringsOf(nodes).map((ring) => new Set(ring.map(({ pod }) => pod)));
  return rings.find((ring) => seeds.some((seed) => ring.has(seed))) ?? rings[0] ?? new Set();
}

function recordJoined(seen: Seen, before: Memory["joined"], members: Set<string>): Memory["joined"] {
  const { pods, statefulSets } = seen.group;
  const names = new Set([...statefulSets.flatMap(wantedPodNames), ...pods.map(nameOf)]);
  const claims = new Set(seen.claims?.map(({ uid }) => uid));
  // A pool that is scaled to zero keeps its data.
  const kept = Object.entries(before).filter(
    ([name, was]) => names.has(name) || was.some((uid) => claims.has(uid)),
  );
  const fresh = pods
    .filter((pod) => isLive(pod) && members.has(nameOf(pod)))
    .flatMap((pod) => {
      const disks = disksOf(pod, seen);
      return disks ? [[nameOf(pod), disks.map(({ uid }) => uid)] as const] : [];
    });
  return Object.fromEntries([...kept, ...fresh]);
}

/** Undefined if they are unknown. A pod with no claim counts as its own disk, since its data lasts as long as it does. */
function disksOf(pod: Pod, { claims }: Seen): Disk[] | undefined {
  const { name, uid, creationTimestamp } = pod.metadata;
  const mounted = claimsMountedBy(pod);
  if (mounted.length === 0) return [{ name, uid, created: creationTimestamp }];
  const disks = claims?.filter((claim) => mounted.includes(claim.name));
  return disks?.length ? disks : undefined;
}
