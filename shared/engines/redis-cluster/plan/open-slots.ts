import { seconds } from "../../../base/duration.ts";
import { groupBy } from "../../../base/group-by.ts";
import { listNames } from "../../../base/list-names.ts";
import type { PlanPart } from "../../../engine-kit/plan-parts.ts";
import { hasLasted } from "../../../engine-kit/timers.ts";
import type { Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Command } from "../commands.ts";
import { includesSlot } from "../slots.ts";
import type { Memory, Migration, OpenSlot } from "../snapshot.ts";
import { describeId, fateOf } from "./fate.ts";
import { other, to } from "./steps.ts";
import { peerOf, type Server, type Shard, type View } from "./view.ts";

// A slot is open while its keys are moved to another master. If the mover dies, it stays so. Only the two masters know
// of it, so after a failover of both, only Reknit's memory shows where the moved keys are.

/** A mover that is still at work takes keys from the owner well within this time. */
const stallMs = seconds(60);

type Mark = OpenSlot & { server: Server };

export function closeSlots(view: View, mayAct: boolean): PlanPart & Pick<Memory, "migrations"> {
  const all = view.members.flatMap((server) => server.openSlots.map((open) => ({ ...open, server })));
  const marksOf = groupBy(all, ({ slot }) => String(slot));
  const open = [...new Set([...marksOf.keys(), ...Object.keys(view.memory.migrations ?? {})])].flatMap(
    (key) => {
      const marks = marksOf.get(key) ?? [];
      const migration = follow(Number(key), marks, view);
      return migration ? [{ slot: Number(key), marks, migration }] : [];
    },
  );
  if (open.length === 0) return {};
  const stalled = open.filter(({ migration }) => hasStalled(migration, view));
  const message = `The move of slot ${listNames(stalled.map(({ slot }) => String(slot)))} has stopped half way.`;
  return {
    findings: [
      stalled.length > 0
        ? finding("MigrationStalled", message)
        : finding("SlotOpen", "A slot is being moved to another master."),
    ],
    repairs: [
      ...all.flatMap((mark) => nameOwner(mark, view)),
      ...(mayAct ? stalled.flatMap(({ slot, marks, migration }) => close(slot, marks, migration, view)) : []),
    ],
    lookAgainMs: seconds(10),
    migrations: Object.fromEntries(open.map(({ slot, migration }) => [slot, migration])),
  };
}

/** A master hears no news of a slot that it imports. After the source's failover it takes the slot for dead, and refuses all writes. */
function nameOwner({ server, slot, direction }: Mark, view: View): Repair[] {
  const owner = shardOf(slot, view)?.master;
  const believed = owner && peerOf(server, owner.id);
  if (
    direction !== "importing" ||
    !owner ||
    !believed ||
    believed.follows !== undefined ||
    includesSlot(believed.slots, slot)
  )
    return [];
  const command: Command = {
    verb: "name-owner",
    ...to(server, "It still waits for the slot's former owner."),
    slot,
    owner: other(owner),
  };
  return [{ id: `name-owner/${slot}`, actions: [command] }];
}

function shardOf(slot: number | undefined, { shards }: View): Shard | undefined {
  return slot === undefined ? undefined : shards.find(({ slots }) => includesSlot(slots, slot));
}

/** The master that holds the moved keys now. */
function targetOf({ to: id, beside }: Migration, view: View): Server | undefined {
  const named = view.members.find((server) => server.id === id);
  const heir = named?.self.follows ?? named?.id ?? shardOf(beside, view)?.id;
  return view.members.find((server) => server.id === heir && server.self.follows === undefined);
}

/** Brings the record of a move up to date. Nothing if the move is over. */
function follow(slot: number, marks: Mark[], view: View): Migration | undefined {
  const last = view.memory.migrations?.[slot];
  const mark = marks.find(({ direction }) => direction === "migrating") ?? marks[0];
  if (!mark) return last && mayBeForgotten(slot, last, view) ? last : undefined;
  const isSource = mark.direction === "migrating";
  const [from, id] = isSource ? [mark.server.id, mark.peer] : [mark.peer, mark.server.id];
  const ends = { from, to: id, beside: lastSlotOf(id, view) ?? last?.beside };
  if (!last || hasAdvanced(mark, last, view)) return { ...ends, keys: mark.keys, since: view.now };
  const tookNoKey = !isSource && marks.every(({ keys }) => keys === 0);
  return { ...last, ...ends, neverBegan: (tookNoKey && hasStalled(last, view)) || undefined };
}

/** Once a move has stalled, the keys that leave are Reknit's own work. */
function hasAdvanced({ direction, keys }: Mark, last: Migration, view: View): boolean {
  return direction === "migrating" && keys < last.keys && !hasStalled(last, view);
}

function hasStalled({ since }: Migration, { now }: View): boolean {
  return hasLasted(since, stallMs, now);
}

function lastSlotOf(id: string, { shards }: View): number | undefined {
  return shards.find((shard) => shard.id === id)?.slots.at(-1)?.[1];
}

/** For a move of which no master knows any more. If the same two are still masters, they were told to drop it. */
function mayBeForgotten(slot: number, migration: Migration, view: View): boolean {
  const owner = shardOf(slot, view)?.master;
  const target = targetOf(migration, view);
  if (migration.neverBegan) return false;
  if (!owner) return true;
  if (!target) return fateOf(migration.to, view) !== "gone";
  const source = view.members.find(({ id }) => id === migration.from);
  const hasStayed = !source || (source.self.follows ?? source.id) === owner.id;
  return hasStayed && target !== owner && (owner.id !== migration.from || target.id !== migration.to);
}

function close(slot: number, marks: Mark[], migration: Migration, view: View): Repair[] {
  const owner = shardOf(slot, view)?.master;
  if (!owner) return [];
  const repair = (command: Command, risk?: string): Repair[] => [
    { id: `close-slot/${slot}`, risk, actions: [command] },
  ];
  const finish = (target: Server): Command => ({
    verb: "finish-migration",
    ...to(owner, "Its keys lie on two masters."),
    slot,
    to: other(target),
  });
  const undo = ({ server, keys }: Mark, reason: string): Command => ({
    verb: "undo-migration",
    ...to(server, reason),
    slot,
    keys,
  });
  const target = targetOf(migration, view);

  const leaving = marks.find(({ server, direction }) => server === owner && direction === "migrating");
  if (leaving && target && target !== owner) return repair(finish(target));
  if (leaving) {
    const risk = `The keys of slot ${slot} that were moved to ${describeId(migration.to, view)} will not be served.`;
    return target || fateOf(migration.to, view) === "gone"
      ? repair(undo(leaving, "The target is gone."), risk)
      : [];
  }
  // The owner sends nobody elsewhere, so a mark with no keys behind it is a leftover.
  const idle = marks.find(({ keys, server }) => keys === 0 || server === owner);
  if (idle) return repair(undo(idle, "No key of this slot was left on another master."));
  if (!target || target === owner) return [];
  return repair(
    finish(target),
    `${owner.name} has served slot ${slot} without the keys on ${target.name}. Any that clients have deleted since will come back.`,
  );
}
