import fc from "fast-check";
import { expect, test } from "vitest";
import { all, healthySite, writes } from "./site.ts";

const step = fc.record({
  fault: fc.constantFrom("none", "kill", "kill", "restart", "hide", "unresolve", "mend", "cut a command off"),
  pod: fc.constantFrom(...all),
  statementsLeft: fc.nat(4),
  waitMs: fc.constantFrom(100, 1000, 6000),
});

test("whatever the faults and their order, there is never a second group, and one ends up with every write", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 25, size: "max" }), async (steps) => {
      const site = await healthySite();
      const { db } = site;
      const mend = (pod: string) => Object.assign(db.at(pod), { answers: true, nameResolves: true });
      let acknowledged = 10;

      async function passAndWrite(waitMs: number) {
        await site.pass();
        db.before = undefined;
        site.advance(waitMs);
        const [group, ...more] = db.groups();
        expect(more).toEqual([]);
        if (!group) return;
        for (const pod of group) expect(db.at(pod).executed).toBe(writes(`1-${acknowledged}`));
        db.commit(writes(String(++acknowledged)), ...group);
      }

      for (const { fault, pod, statementsLeft, waitMs } of steps) {
        let left = statementsLeft;
        if (fault === "kill") db.kill(pod);
        if (fault === "restart") db.restart(pod);
        if (fault === "hide") db.at(pod).answers = false;
        if (fault === "unresolve") db.at(pod).nameResolves = false;
        if (fault === "mend") mend(pod);
        if (fault === "cut a command off") {
          db.before = () => {
            if (left-- > 0) return;
            throw new Error("the server closed the connection");
          };
        }
        await passAndWrite(waitMs);
      }

      all.forEach(mend);
      for (let round = 0; round < 30 && db.groups()[0]?.length !== all.length; round++)
        await passAndWrite(15_000);
      expect(db.groups()).toEqual([all]);
    }),
    { numRuns: Number(process.env["REKNIT_TEST_RUNS"] ?? 40) },
  );
}, 600_000);
