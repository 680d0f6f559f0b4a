import { listNames } from "../../../base/list-names.ts";
import { merge, type PlanPart } from "../../../engine-kit/plan-parts.ts";
import { aboutPod } from "../../../engine-kit/roster.ts";
import { isTerminating } from "../../../kubernetes/pod-state.ts";
import type { Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Command } from "../commands.ts";
import { awaitedReplicas } from "./copies.ts";
import { pairAcrossNodes } from "./placement.ts";
import { meet, replicate, to } from "./steps.ts";
import { namesOf, peerOf, type Server, type Shard, type View } from "./view.ts";

// Finds a use for the servers that belong to no shard.

/** The time that a person or an operator has to make a new pod a master. */
const reshardFirstSeconds = 300;

export type ServedShard = Shard & { master: Server };

/** It serves no slot, and follows nobody who does, even in its own belief. */
function isShardless(server: Server, view: View): boolean {
  const { self, openSlots } = server;
  if (view.outsiders.includes(server)) return true;
  if (self.follows === undefined)
    return self.slots.length === 0 && openSlots.length === 0 && !(server.id in (view.memory.forming ?? {}));
  const hasSlots = (peerOf(server, self.follows)?.slots.length ?? 0) > 0;
  return !hasSlots && view.missing.has(self.follows) && !view.shards.some(({ id }) => id === self.follows);
}

/** It has nothing to lose, and knows no server outside this cluster, to which it would lead the others. */
export function isSpare(server: Server, view: View): boolean {
  const isBlank = server.keys === 0 && server.self.slots.length === 0;
  const knowsStrangers =
    view.outsiders.includes(server) &&
    server.peers.some((peer) => !view.servers.some(({ id }) => id === peer.id));
  const leads = view.servers.some(({ self }) => self.follows === server.id);
  return isBlank && !knowsStrangers && !leads && !isTerminating(server.pod) && isShardless(server, view);
}

/** A server that was taken out on purpose keeps its id. */
function wasTakenOut({ name, id }: Server, { memory }: View): boolean {
  return memory.placed?.[name] === id;
}

/** With no memory of a pod, a dead id shows that it replaces one. */
function replacesMember({ name, id }: Server, { memory, missing }: View): boolean {
  const former = memory.placed?.[name];
  if (former !== undefined) return former !== id;
  return [...missing.keys()].some((dead) => !(dead in memory.servers));
}

/**
 * Gives spare servers to the shards that have the fewest replicas. A pod that is new to a formed cluster may be meant
 * for a new shard. It is taken only for a shard that has no replica at all, and only if nobody has introduced it.
 */
export function attachSpares(served: ServedShard[], view: View): PlanPart {
  const spares = view.servers.filter((server) => isSpare(server, view));
  if (spares.length === 0) return {};
  const vacancies = served
    .flatMap((shard) => {
      const has = shard.replicas.length + awaitedReplicas(shard, view).length;
      return spares.map((_, at) => ({ master: shard.master, has: has + at }));
    })
    .toSorted((a, b) => a.has - b.has);
  const returned = spares.filter((spare) => replacesMember(spare, view));
  const isResharding = view.members.some(({ openSlots }) => openSlots.length > 0);
  const idle = spares.filter(
    (spare) =>
      !isResharding &&
      !returned.includes(spare) &&
      !wasTakenOut(spare, view) &&
      view.outsiders.includes(spare) &&
      spare.uptimeSeconds >= reshardFirstSeconds,
  );
  const bare = vacancies.filter(({ has }) => has === 0).length;
  const chosen = [...returned, ...idle].slice(0, Math.max(returned.length, bare));
  const masters = vacancies.slice(0, chosen.length).map(({ master }) => master);
  const pairs = pairAcrossNodes(chosen, masters, view.seen.nodeFacts);

  const parts = spares.map((spare): PlanPart => {
    const { name, runId } = spare;
    const master = pairs.get(spare);
    if (!master)
      return {
        findings: [
          finding("ServerUnused", `${name} holds no slots, and is left for a reshard.`, aboutPod(name)),
        ],
      };
    const reason = `${name} is empty, and the shard of ${master.name} lacks a replica.`;
    const unknown = view.members.filter(({ id }) => id !== spare.id && !peerOf(spare, id));
    const actions = [
      ...(unknown.length > 0 ? [meet(spare, unknown, reason, view)] : []),
      replicate(spare, master, reason),
    ];
    return {
      findings: [finding("ReplicaMissing", reason, aboutPod(name))],
      repairs: [{ id: `attach/${name}`, process: runId, actions }],
    };
  });
  return merge(...parts);
}

/** Such a server may hold the only copy of something, so it is emptied only with approval, and only if every slot is served. */
export function offerToEmpty(view: View, isAllServed: boolean): PlanPart {
  const strays = view.servers.filter(
    (server) => isShardless(server, view) && (server.keys > 0 || server.self.slots.length > 0),
  );
  if (strays.length === 0) return {};
  const repairs = strays.map((server): Repair => {
    const reset: Command = {
      verb: "reset",
      ...to(server, "It belongs to no shard, and only an empty server can join one."),
    };
    return {
      id: `reset/${server.name}`,
      risk: `Any key that only ${server.name} holds will be lost.`,
      actions: [reset],
    };
  });
  const message = `Keys or slots lie outside the cluster, on ${listNames(namesOf(strays))}. Reknit keeps every copy.`;
  return { findings: [finding("KeysOutsideCluster", message)], repairs: isAllServed ? repairs : [] };
}
