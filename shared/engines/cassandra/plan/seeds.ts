import { groupBy } from "../../../base/group-by.ts";
import { listNames } from "../../../base/list-names.ts";
import { patchObject, targetOf } from "../../../engine-kit/actions.ts";
import type { Group } from "../../../engine-kit/group.ts";
import type { Pod } from "../../../kubernetes/objects.ts";
import { isLive, ordinalOf, wantedPodNames, withoutOrdinal } from "../../../kubernetes/pod-state.ts";
import { type Finding, pageAfterMs, type Plan, type Repair } from "../../../model/plan.ts";
import type { Seeding } from "../seeding.ts";
import type { CassandraSnapshot } from "../snapshot.ts";
import type { Standings } from "./standing.ts";

type SeedPlan = Pick<Plan, "findings" | "repairs">;

/** Labels are only ever added. One that is no longer needed goes when its pod is next recreated. */
export function planSeeds(snapshot: CassandraSnapshot, seeding: Seeding, standings: Standings): SeedPlan {
  const { group } = snapshot.seen;
  const { label, labelling } = seeding;
  // Without an address a pod is in no Service. One that crashes for lack of seeds still has its own.
  const started = group.pods.filter((pod) => isLive(pod) && pod.status.podIP);
  const seeds = started.filter(({ metadata }) => metadata.labels[label] === "true");
  if (started.length === 0) return { findings: [], repairs: [] };
  if (seeds.length === 0) return rescue(started, seeding, standings);
  if (labelling !== "always") return { findings: [], repairs: [] };

  const aSeedServes = seeds.some((pod) => standings.of(pod) === "serving");
  function mayBeSeed(pod: Pod): boolean {
    switch (standings.of(pod)) {
      case "serving":
      case "founding":
        return true;
      case "returning":
        // While it can join through another seed, wait for proof: its disk may have been wiped.
        return !aSeedServes;
      case "new":
        return false;
    }
  }

  const chosen = chosenNames(group, snapshot.spec.seeds.perPool);
  const unlabelled = started.filter((pod) => chosen.has(pod.metadata.name) && !seeds.includes(pod));
  return {
    findings: unlabelled.map((pod) => (mayBeSeed(pod) ? labelMissing(pod, label) : waiting(pod))),
    repairs: unlabelled.filter(mayBeSeed).map((pod) => makeSeed(pod, label, "Seeds must span all pools.")),
  };
}

/** No node can start without a seed, so this waits for neither readiness nor CQL. */
function rescue(started: Pod[], { label, labelling }: Seeding, standings: Standings): SeedPlan {
  const eligible = started.filter((pod) => standings.of(pod) !== "new");
  const running = eligible.filter(({ status }) => status.phase === "Running");
  // An init container may itself be waiting for a seed.
  const lowest = poolsOf(running.length > 0 ? running : eligible).flatMap((pool) => pool.slice(0, 1));
  const noSeed = (more: string, criticalAfterMs?: number): Finding[] => [
    {
      code: "NoSeed",
      severity: "warning",
      criticalAfterMs,
      message: `No started pod has the label ${label}=true, so a node that starts cannot find the ring. ${more}`,
    },
  ];
  const byHand = `kubectl label pod NAME ${label}=true`;

  if (lowest.length === 0) {
    const more = `Not labelling ${listNames(started.map(nameOf))}: nothing shows that they hold the ring's data, and an empty seed would serve none. Start a pod that has data, or let a new data center join through its other seeds. If one of these has data, or the ring is to start empty: ${byHand}`;
    return { findings: noSeed(more, pageAfterMs), repairs: [] };
  }
  if (labelling === "never") {
    const more = `seeds.labelling is never, so label a pod that has data yourself: ${byHand}`;
    return { findings: noSeed(more, pageAfterMs), repairs: [] };
  }
  return {
    findings: noSeed(`The lowest of each pool should have it: ${listNames(lowest.map(nameOf))}.`),
    repairs: lowest.map((pod) => makeSeed(pod, label, "No pod is a seed.")),
  };
}

/** They are fixed by ordinal, so that a restart does not move a seed. */
function chosenNames({ pods, statefulSets }: Group, perPool: number): Set<string> {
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
  return {
    code: "SeedLabelMissing",
    severity: "warning",
    message: `Pod ${nameOf(pod)} should be a seed of its pool, but lacks the label ${label}=true. A pod loses it when it is recreated.`,
    target: targetOf("Pod", pod),
  };
}

function waiting(pod: Pod): Finding {
  return {
    code: "SeedWaitingToJoin",
    severity: "info",
    message: `Not making pod ${nameOf(pod)} a seed until it has joined the ring, since an empty node that is a seed streams no data.`,
    target: targetOf("Pod", pod),
  };
}
