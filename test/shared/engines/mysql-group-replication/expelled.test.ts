import { expect, test } from "vitest";
import type { Roster } from "../../../../shared/engines/mysql-group-replication/plan/members.ts";
import { updateRecords } from "../../../../shared/engines/mysql-group-replication/plan/memory.ts";

const all = ["db-0", "db-1", "db-2"];
const peer = (pod: string) => ({ uuid: pod, endpoint: `${pod}:3306`, state: "ONLINE" });

function member(pod: string, sees: string[], state = "ONLINE") {
  return { ...peer(pod), pod, process: pod, state, view: sees.map(peer), holds: new Map() };
}

/** db-0 has expelled the other two, which were frozen or cut off, and goes on alone. */
function look(others: (pod: string) => object) {
  return {
    members: [member("db-0", ["db-0"]), others("db-1"), others("db-2")],
    absent: [],
  } as unknown as Roster;
}

const splitAfter = (...looks: Roster[]) =>
  looks.reduce(
    (memory, roster) => updateRecords(memory, roster).memory,
    {} as Parameters<typeof updateRecords>[0],
  ).split;

const notYetTold = look((pod) => member(pod, all));

test("members that have yet to learn of their expulsion are no second group", () => {
  const told = look((pod) => member(pod, [], "ERROR"));

  expect(splitAfter(notYetTold, notYetTold)?.confirmed).toBe(false);
  expect(splitAfter(notYetTold, notYetTold, told)).toBeUndefined();
});

test("they are one once they have expelled the other side in turn", () => {
  const apart = look((pod) => member(pod, ["db-1", "db-2"]));

  expect(splitAfter(notYetTold, apart)?.confirmed).toBe(true);
});
