import { seconds, soonest } from "../../base/duration.ts";
import { listNames } from "../../base/list-names.ts";
import { isFromFiles } from "../../engine-kit/answer.ts";
import { nodeFindings } from "../../engine-kit/dead-nodes.ts";
import { commonFinding } from "../../engine-kit/findings.ts";
import { brokenBy, merge, notReady, type PlanPart } from "../../engine-kit/plan-parts.ts";
import { absenceFinding, absentMember } from "../../engine-kit/roster.ts";
import type { Member, Plan } from "../../model/plan.ts";
import { finding } from "./catalogue.ts";
import { form, resumeForming } from "./plan/form.ts";
import { forgetDeadIds, introduce } from "./plan/introductions.ts";
import { keepLinked } from "./plan/links.ts";
import { lossesOf, lossOfCluster } from "./plan/losses.ts";
import { offerLostSlots } from "./plan/lost-slots.ts";
import { closeSlots } from "./plan/open-slots.ts";
import { classifyShard, keptApart, mendShard } from "./plan/shards.ts";
import { updatePlaces, updateSightings } from "./plan/sightings.ts";
import { attachSpares, offerToEmpty } from "./plan/spares.ts";
import { withSwitchover } from "./plan/switchover.ts";
import { isInSync, namesOf, seesGap, type Server, type View, viewOf } from "./plan/view.ts";
import { describeSlots } from "./slots.ts";
import type { ClusterSnapshot, Memory } from "./snapshot.ts";

type State =
  | "nobody-answers"
  | "not-in-cluster-mode"
  | "several-clusters"
  | "formed"
  | "only-lone-servers"
  | "blank";

/** The first state that fits wins. docs/engines/redis-cluster.md lists them in the same order. */
function classify({ servers, notInClusterMode, clusters }: View): State {
  if (notInClusterMode.length > 0) return "not-in-cluster-mode";
  if (servers.length === 0) return "nobody-answers";
  if (clusters.length > 0) return clusters.length > 1 ? "several-clusters" : "formed";
  return servers.some(({ keys, self }) => keys > 0 || self.slots.length > 0) ? "only-lone-servers" : "blank";
}

function decide(state: State, view: View): Plan<Memory> {
  switch (state) {
    case "not-in-cluster-mode": {
      const message = `${listNames(view.notInClusterMode)} runs without cluster-enabled, so Reknit changes nothing.`;
      return brokenBy(finding("NotInClusterMode", message), "Some servers are not in cluster mode.");
    }
    case "nobody-answers":
      return nobodyAnswers(view);
    case "several-clusters": {
      const sides = view.clusters.map((side) => listNames(namesOf(side))).join("; ");
      const message = `These groups of servers each have slots, and do not know each other: ${sides}. Reknit changes nothing.`;
      return brokenBy(finding("SeveralClusters", message), "The pods belong to different clusters.");
    }
    case "formed":
      return keepWhole(view);
    case "only-lone-servers":
      return notReady("Scattered", "The servers hold keys, but know no peers.", offerToEmpty(view, false));
    case "blank":
      return form(view);
  }
}

export function plan(snapshot: ClusterSnapshot): Plan<Memory> {
  const view = viewOf(snapshot);
  const decided = decide(classify(view), view);
  const cannotTell = isFromFiles(Object.values(view.seen.servers)) || decided.state === "ScaledToZero";
  return {
    ...decided,
    writable: cannotTell ? undefined : (decided.writable ?? false),
    findings: [
      ...decided.findings,
      ...view.absent.map(absenceFinding),
      ...nodeFindings(view.cluster.namespace, view.group.pods, view.seen.nodeFacts),
    ],
    lookAgainMs: soonest([decided.lookAgainMs, decided.ready ? undefined : lookAgainMs(decided)]),
    members: rows(view),
  };
}

/** Kubernetes sends no event when servers agree, sync or elect. */
function lookAgainMs({ findings }: Plan): number {
  const has = (sought: string): boolean => findings.some(({ code }) => code === sought);
  if (has("ClusterDown")) return seconds(2);
  return seconds(has("ReplicaNotSyncing") ? 5 : 15);
}

/** Each shard gets a master first. The rest mends what lies between the shards. */
function keepWhole(view: View): Plan<Memory> {
  const shards = view.shards.map((shard) => ({ shard, state: classifyShard(shard, view) }));
  const served = shards.flatMap(({ shard, state }) =>
    state.kind === "served" ? [{ ...shard, master: state.master }] : [],
  );
  const isAllServed = served.length === shards.length && view.unassigned.length === 0;
  const lost = offerLostSlots(
    shards.flatMap(({ shard, state }) => (state.kind === "lost" ? [{ shard, ...state }] : [])),
    view,
  );
  const apart = shards.flatMap(({ shard, state }) => keptApart(shard, state));
  // The spares are kept for a shard that may need a new master.
  const attaching = isAllServed ? attachSpares(served, view) : {};
  const { migrations, ...closing } = closeSlots(view, isAllServed);
  const parts = merge(
    ...shards.map(({ shard, state }) => mendShard(shard, state, view)),
    resumeForming(view),
    lost,
    introduce(view, apart),
    ...served.map(keepLinked),
    attaching,
    offerToEmpty(view, isAllServed),
    closing,
    forgetDeadIds(view, isAllServed && !attaching.repairs?.length),
    isAllServed ? explainRefusal(served.map(({ master }) => master)) : {},
  );

  const writable =
    view.unassigned.length === 0 &&
    view.shards.every(({ master }) => master?.serves && !master.refusesWrites);
  const ready =
    writable && view.absent.length === 0 && parts.findings.every(({ severity }) => severity === "info");
  const planned = {
    ...parts,
    state: ready ? "Healthy" : writable ? "Degraded" : "SlotsDown",
    summary: `${served.length} of ${shards.length} shards have a master, and ${view.servers.length} of ${view.servers.length + view.absent.length} servers answer.`,
    ready,
    writable,
    losses: [
      ...lossOfCluster(view),
      ...lost.losses,
      ...view.shards.flatMap((shard) => lossesOf(shard, view)),
    ],
    memory: {
      servers: updateSightings(view),
      placed: updatePlaces(view),
      forming: isForming(view) ? view.memory.forming : undefined,
      migrations,
      switchoverTo: view.members.find(
        ({ runId, self }) => runId === view.memory.switchoverTo && self.follows !== undefined,
      )?.runId,
    },
  };
  return withSwitchover(planned, served, view);
}

/** Until the masters have their slots and have met. If one has gone meanwhile, its slots count as lost. */
function isForming({ memory, servers, absent, members, shards }: View): boolean {
  const masters = Object.keys(memory.forming ?? {});
  const isIntact = absent.length > 0 || masters.every((id) => servers.some((server) => server.id === id));
  return isIntact && (shards.length < masters.length || members.some(seesGap));
}

function explainRefusal(masters: Server[]): PlanPart {
  const down = namesOf(masters.filter(({ serves }) => !serves));
  const message = `${listNames(down)} answers CLUSTERDOWN, although every slot has a master that runs.`;
  return down.length > 0 ? { findings: [finding("ClusterDown", message)] } : {};
}

function nobodyAnswers({ absent, seen, group }: View): Plan<never> {
  if (isFromFiles(Object.values(seen.servers))) return notReady("Unknown", "Files cannot show the cluster.");
  if (absent.length > 0) return notReady("Unknown", "No server answers.");
  if (group.statefulSets.length > 0) return notReady("ScaledToZero", "The StatefulSet is scaled to zero.");
  const message = "spec.redisCluster.nodes.selector matches no pod. Check it against the pods' labels.";
  return brokenBy(commonFinding("NoPods", message), "The selector matches no pod.");
}

/** Each server's line in the status. */
function rows({ servers, shards, absent }: View): Member[] {
  const present = servers.map((server): Member => {
    const { name, id, self } = server;
    const shard = shards.find((each) => each.id === (self.follows ?? id));
    if (!shard)
      return { name, role: "standalone", health: server.keys > 0 ? "degraded" : "ok", note: "in no shard" };
    const { master, slots } = shard;
    if (master === server)
      return {
        name,
        role: "master",
        health: server.serves ? "ok" : "degraded",
        note: `slots ${describeSlots(slots)}`,
      };
    return {
      name,
      role: "replica",
      health: master && isInSync(server, master) ? "ok" : "degraded",
      follows: master?.name,
    };
  });
  return [...present, ...absent.map((each) => absentMember(each, "member"))].toSorted((a, b) =>
    a.name < b.name ? -1 : 1,
  );
}
