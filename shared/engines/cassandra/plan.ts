import { seconds } from "../../base/duration.ts";
import { desiredCount } from "../../engine-kit/group.ts";
import type { Finding, Plan } from "../../model/plan.ts";
import { formatSelector } from "../../model/selector.ts";
import { type Confirmation, confirm } from "./plan/confirm.ts";
import { traceRing } from "./plan/loss.ts";
import { leavesNoMajority, partitionsUnchecked } from "./plan/partition.ts";
import { ringFaults } from "./plan/ring-faults.ts";
import { nodesOf } from "./plan/ring.ts";
import { mostNodesDown, rollCall } from "./plan/roll-call.ts";
import { planSeeds } from "./plan/seeds.ts";
import { standingsOf } from "./plan/standing.ts";
import { seedingOf } from "./seeding.ts";
import type { CassandraSnapshot, Memory } from "./snapshot.ts";

/** A CQL port that opens and gossip that settles cause no event. */
const lookAgainMs = seconds(2);

interface Evidence extends Confirmation {
  expected: number;
  answering: number;
  onFiles: boolean;
  seedFault?: Finding;
}

export function plan(snapshot: CassandraSnapshot): Plan<Memory> {
  const { spec, seen } = snapshot;
  const seeding = seedingOf(spec, seen.group);
  const attendance = rollCall(seen, seeding.label);
  if (attendance.length === 0) return noPods(snapshot);

  const nodes = nodesOf(seen);
  const expected = Math.max(attendance.length, desiredCount(seen.group));
  const ring = confirm(ringFaults(nodes, nodes.length === expected), snapshot);
  const standings = standingsOf(snapshot, seeding.label);
  const seeds = planSeeds(snapshot, seeding, standings);
  const absences = attendance.flatMap(({ finding }) => finding ?? []);
  const onFiles = absences.some(({ code }) => code === "StateUnknown");
  const noQuorum = mostNodesDown(nodes);
  const noDiskWaits = Object.keys(standings.joined).every((name) => nodes.some(({ pod }) => pod === name));
  const { hostIds, losses } = traceRing(
    nodes,
    snapshot.memory.hostIds,
    nodes.length === expected && noDiskWaits,
  );
  const { state, summary } = classify({
    ...ring,
    expected,
    answering: nodes.length,
    onFiles,
    seedFault: seeds.findings.find(({ severity }) => severity !== "info"),
  });
  const unsettled = ring.unconfirmed.length > 0 || absences.some(({ code }) => code === "MemberUnreachable");
  return {
    state,
    summary,
    ready: state === "Healthy",
    writable: onFiles ? undefined : nodes.length > 0 && noQuorum.length === 0 && !leavesNoMajority(nodes),
    findings: [
      ...ring.confirmed,
      ...noQuorum,
      ...seeds.findings,
      ...absences,
      ...ring.unconfirmed,
      ...partitionsUnchecked(nodes),
    ],
    losses,
    repairs: seeds.repairs,
    lookAgainMs: unsettled ? lookAgainMs : undefined,
    memory: { joined: standings.joined, hostIds, suspected: ring.suspected },
    members: attendance.map(({ member }) => member),
    figures: { nodes: expected, answering: nodes.length },
  };
}

function classify(evidence: Evidence): Pick<Plan, "state" | "summary"> {
  const { confirmed, unconfirmed, expected, answering, seedFault } = evidence;
  const count = `${answering} of ${expected} nodes answer from within the ring`;
  if (confirmed[0]) return { state: confirmed[0].code, summary: `${count}, and they disagree.` };
  if (seedFault) return { state: seedFault.code, summary: "The seeds Service lacks a seed." };
  if (evidence.onFiles) return { state: "Unknown", summary: "Files cannot show the ring." };
  if (answering === 0) return { state: "Unreachable", summary: `${count}.` };
  if (answering < expected) return { state: "Degraded", summary: `${count}.` };
  if (unconfirmed.length > 0) return { state: "Settling", summary: `${count}, and they do not agree yet.` };
  return { state: "Healthy", summary: `${count}, and they agree.` };
}

function noPods({ spec, seen, memory }: CassandraSnapshot): Plan<Memory> {
  const nothing = { ready: false, repairs: [], members: [] };
  if (seen.group.statefulSets.length > 0)
    return { ...nothing, state: "ScaledToZero", summary: "Every pool is scaled to zero.", findings: [] };
  const summary = `No live pod or StatefulSet matches ${formatSelector(spec.nodes.selector)}.`;
  const message = `${summary} Check cassandra.nodes.selector.`;
  return {
    ...nothing,
    state: "NoPods",
    // Without a ring on record, the selector is wrong or the pods are yet to be made.
    writable: memory.hostIds ? false : undefined,
    summary,
    findings: [{ code: "NoPods", severity: "warning", message }],
  };
}
