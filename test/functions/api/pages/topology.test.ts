import fc from "fast-check";
import { expect, test } from "vitest";
import { boxHeight, narrowTopology, wideTopology } from "../../../../functions/api/pages/parts/topology.ts";
import type { Member } from "../../../../shared/model/plan.ts";

const roles = { leaders: ["master"], monitors: ["sentinel"] };
const name = fc.constantFrom("a", "b", "c", "d", "e");
const member = fc.record({
  name,
  role: fc.constantFrom("master", "replica", "sentinel", "seed"),
  health: fc.constant("ok" as const),
  follows: fc.option(name, { nil: undefined }),
});

test.each([wideTopology, narrowTopology])(
  "%o gives each member a place of its own inside the picture",
  (lay) => {
    fc.assert(
      fc.property(fc.array(member, { minLength: 1, maxLength: 20 }), (members) => {
        const { boxes, boxWidth, width, height } = lay(members, roles);
        expect(boxes).toHaveLength(members.length);
        for (const box of boxes) {
          expect(
            Math.min(box.x, box.y, width - box.x - boxWidth, height - box.y - boxHeight),
          ).toBeGreaterThan(0);
          const over = boxes.filter(
            ({ x, y }) => Math.abs(x - box.x) < boxWidth && Math.abs(y - box.y) < boxHeight,
          );
          expect(over).toEqual([box]);
        }
      }),
    );
  },
);

test("a link ends at the server, and not at the sentinel in the same pod", () => {
  const members: Member[] = [
    { name: "cache-0", role: "master", health: "ok" },
    { name: "cache-0", role: "sentinel", health: "ok", follows: "cache-0" },
    { name: "cache-1", role: "replica", health: "degraded", follows: "gone" },
  ];
  const { boxes, links } = wideTopology(members, roles);
  expect(narrowTopology(members, roles).links).toHaveLength(1);
  const master = boxes.find((box) => box.member.role === "master")!;
  expect(links.map(({ from, path }) => [from.role, path.split("H").at(-1)])).toEqual([
    ["sentinel", `${master.x}`],
  ]);
});
