import { seconds } from "../../../base/duration.ts";
import { groupBy } from "../../../base/group-by.ts";
import { listNames } from "../../../base/list-names.ts";
import type { PlanPart } from "../../../engine-kit/plan-parts.ts";
import { hasLasted } from "../../../engine-kit/timers.ts";
import type { Repair } from "../../../model/plan.ts";
import { finding } from "../catalogue.ts";
import type { Command } from "../commands.ts";
import { includesSlot } from "../slots.ts";
import type { Memory, OpenSlot } from "../snapshot.ts";
import { describeId, fateOf } from "./fate.ts";
import { other, to } from "./steps.ts";
import type { Server, View } from "./view.ts";

// A slot is open while its keys are moved to another master. If the mover dies, it stays so.

/** A mover that is still at work takes keys from the owner well within this time. */
const stallMs = seconds(60);

type Mark = OpenSlot & { server: Server };

export function closeSlots(view: View): PlanPart & Pick<Memory, "openSlots"> {
  const marks = view.members.flatMap((server) => server.openSlots.map((open) => ({ ...open, server })));
  if (marks.length === 0) return {};
  const slots = [...groupBy(marks, ({ slot }) => String(slot))].map(([slot, some]) => {
    const keys = (some.find(({ direction }) => direction === "migrating") ?? some[0]).keys;
    const last = view.memory.openSlots?.[slot];
    // Once it has stalled, the keys that leave are Reknit's own work.
    const stalled = hasLasted(last?.since, stallMs, view.now);
    const progress = last && (stalled || keys >= last.keys) ? last : { keys, since: view.now };
    return { slot, progress, stalled, repairs: stalled ? close(some, view) : [] };
  });
  const stalled = slots.filter((each) => each.stalled).map(({ slot }) => slot);
  const found =
    stalled.length > 0
      ? finding("MigrationStalled", `The move of slot ${listNames(stalled)} has stopped half way.`)
      : finding("SlotOpen", "A slot is being moved to another master.");
  return {
    findings: [found],
    repairs: slots.flatMap(({ repairs }) => repairs),
    lookAgainMs: seconds(10),
    openSlots: Object.fromEntries(slots.map(({ slot, progress }) => [slot, progress])),
  };
}

function close(marks: [Mark, ...Mark[]], view: View): Repair[] {
  const [{ slot }] = marks;
  const id = `close-slot/${slot}`;
  const owner = view.shards.find(({ slots }) => includesSlot(slots, slot))?.master;
  if (!owner) return [];
  const finish = (target: Server, risk?: string): Repair[] => {
    const command: Command = {
      verb: "finish-migration",
      ...to(owner, "Its keys lie on two masters."),
      slot,
      to: other(target),
    };
    return [{ id, risk, actions: [command] }];
  };
  const undo = ({ server, keys }: Mark, reason: string, risk?: string): Repair[] => {
    const command: Command = { verb: "undo-migration", ...to(server, reason), slot, keys };
    return [{ id, risk, actions: [command] }];
  };

  const leaving = marks.find(({ server, direction }) => server === owner && direction === "migrating");
  if (leaving) {
    // The target may have failed over since, and its successor then holds the keys that were moved.
    const named = view.members.find((server) => server.id === leaving.peer);
    const target = view.members.find((server) => server.id === (named?.self.follows ?? leaving.peer));
    if (target && target !== owner && target.self.follows === undefined) return finish(target);
    if (target !== owner && fateOf(leaving.peer, view) !== "gone") return [];
    const risk = `The keys of slot ${slot} that were moved to ${describeId(leaving.peer, view)} will not be served.`;
    return undo(leaving, "The target is gone.", risk);
  }
  // The owner sends nobody elsewhere, so a mark with no keys behind it is a leftover.
  const idle = marks.find(({ keys, server }) => keys === 0 || server === owner);
  if (idle) return undo(idle, "No key of this slot was left on another master.");
  const [{ server, direction }] = marks;
  if (direction === "migrating") return [];
  return finish(
    server,
    `${owner.name} has served slot ${slot} without the keys on ${server.name}. Any that clients have deleted since will come back.`,
  );
}
