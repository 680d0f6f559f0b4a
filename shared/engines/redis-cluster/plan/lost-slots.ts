import type { PlanPart } from "../../../engine-kit/plan-parts.ts";
import type { Loss, Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Command } from "../commands.ts";
import { describeSlots, includesSlot, type Range } from "../slots.ts";
import { describeId } from "./fate.ts";
import { lostShardId } from "./losses.ts";
import { isSpare } from "./spares.ts";
import { forget, meet, promote, to } from "./steps.ts";
import type { Server, Shard, View } from "./view.ts";

// Slots that nobody can serve with their keys. Clients would find them empty, so a person decides.

export interface LostShard {
  shard: Shard;
  emptyReplica?: Server;
}

export function offerLostSlots(lost: LostShard[], view: View): PlanPart & { losses: Loss[] } {
  const unowned = view.memory.forming ? [] : view.unassigned;
  const slots = [...lost.flatMap(({ shard }) => shard.slots), ...unowned];
  if (slots.length === 0) return { losses: [] };

  const spares = view.servers.filter((server) => isSpare(server, view) && server.self.follows === undefined);
  const heirs = spares.filter((server) => view.members.includes(server));
  const offers = lost.map(({ shard, emptyReplica }): Repair => {
    const reason = `Every copy of slots ${describeSlots(shard.slots)} is gone.`;
    const risk = `Slots ${describeSlots(shard.slots)} will be served again with no keys.`;
    const id = `give-up/${shard.id}`;
    if (emptyReplica) return { id, risk, actions: [promote(emptyReplica, "TAKEOVER", reason)] };
    const assigning = assign(shard.slots, heirs.shift() ?? neighbourOf(shard.slots, view), reason);
    return {
      id,
      risk,
      actions: assigning.length > 0 ? [...forget(view.members, shard.id, reason), ...assigning] : [],
    };
  });
  offers.push({
    id: "assign",
    risk: `Keys of slots ${describeSlots(unowned)} that lie on any other server will not be served.`,
    actions: assign(unowned, heirs.shift() ?? neighbourOf(unowned, view), "These slots have no owner."),
  });

  // An heir must know the cluster before it takes slots, or it would look like a second cluster.
  const strangers = lost.length > 0 ? spares.filter((server) => view.outsiders.includes(server)) : [];
  const introductions = strangers.map((server) => ({
    id: `meet/${server.name}`,
    actions: [meet(server, view.members, "It is blank, and may take over the lost slots.", view)],
  }));
  const message = `Nobody serves slots ${describeSlots(slots)}, and no pod or volume has their keys.`;
  return {
    findings: [
      finding("SlotsLost", lost.length > 0 ? message : `Slots ${describeSlots(slots)} have no owner.`),
    ],
    repairs: strangers.length > 0 ? introductions : offers.filter(({ actions }) => actions.length > 0),
    losses: lost
      .filter(({ shard }) => view.memory.servers[shard.id]?.hadKeys !== false)
      .map(({ shard }) => ({
        id: lostShardId(shard.id),
        severity: "critical",
        message: `The keys of slots ${describeSlots(shard.slots)} are lost: the master ${describeId(shard.id, view)} and its replicas are gone or empty.`,
      })),
  };
}

function assign(slots: Range[], heir: Server | undefined, reason: string): Command[] {
  return heir && slots.length > 0 ? [{ verb: "assign", ...to(heir, reason), slots }] : [];
}

/** A slot that was dropped by mistake most likely belonged with the ones beside it, and its keys are still there. */
function neighbourOf([[first, last] = [0, 0]]: Range[], { shards }: View): Server | undefined {
  const served = shards.filter(({ master }) => master);
  const beside = served.find(({ slots }) => includesSlot(slots, first - 1) || includesSlot(slots, last + 1));
  return (beside ?? served[0])?.master;
}
