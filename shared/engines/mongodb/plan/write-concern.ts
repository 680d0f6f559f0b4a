import { targetOf } from "../../../engine-kit/actions.ts";
import type { Repair } from "../../../model/plan.ts";
import { type Command, commandSchema } from "../commands.ts";
import type { Entry } from "../snapshot.ts";
import { type Configured, majorityOf, votersIn, witness } from "./members.ts";

// Until a person chooses a default write concern, MongoDB derives one from the configuration. It refuses any
// reconfiguration that would change that, even a forced one.

/** It is w: 1 where an arbiter leaves no copy to spare. */
function impliedBy(entries: Entry[]): "majority" | 1 {
  const voters = votersIn(entries);
  const copies = voters.filter(({ arbiter }) => !arbiter).length;
  return copies === voters.length || copies > majorityOf(entries) ? "majority" : 1;
}

export function wouldChangeDefault({ hasImplicitDefault, config }: Configured, next: Entry[]): boolean {
  return hasImplicitDefault === true && impliedBy(config.members) !== impliedBy(next);
}

function entriesAfter(entries: Entry[], command: Command): Entry[] {
  if (command.verb === "add-member")
    return [...entries, { id: command.id, host: command.host, ...command.vote }];
  if (command.verb === "remove-member") return entries.filter(({ id }) => id !== command.id);
  if (command.verb !== "set-vote") return entries;
  return entries.map((entry) => (entry.id === command.id ? { ...entry, ...command.vote } : entry));
}

/** Makes the present default the chosen one first, if MongoDB would otherwise refuse this repair. */
export function withDefaultKept(repair: Repair, primary: Configured): Repair {
  const { members: entries } = primary.config;
  const next = repair.actions.map((action) => commandSchema.parse(action)).reduce(entriesAfter, entries);
  if (!wouldChangeDefault(primary, next)) return repair;
  const w = impliedBy(entries);
  const keep: Command = {
    verb: "set-write-concern",
    target: targetOf("Pod", primary.pod),
    reason: "MongoDB refuses the change until a default write concern has been chosen.",
    on: witness(primary),
    w,
  };
  const harm =
    w === 1
      ? "a failover can roll back writes that were acknowledged"
      : "writes hang while one data member is down";
  const choice = `The default write concern stays w: ${w}, with which ${harm}. To choose another, run setDefaultRWConcern instead of approving.`;
  return {
    ...repair,
    risk: [repair.risk, choice].filter(Boolean).join(" "),
    actions: [keep, ...repair.actions],
  };
}
