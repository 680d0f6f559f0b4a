import { expect, test } from "vitest";
import { isNodeFault, isPodFault, schedule } from "./schedule.ts";

const seeds = Array.from({ length: 200 }, (_, seed) => seed);
const faultsOf = (...args: Parameters<typeof schedule>) => Object.values(schedule(...args)).flat(2);

test("a seed always picks the same faults, and another picks others", () => {
  expect(schedule(1, 200)).toEqual(schedule(1, 200));
  expect(schedule(1, 200)).not.toEqual(schedule(2, 200));
});

test.each([1, 2, 31, 200])("deals exactly %i faults", (count) => {
  for (const engine of [undefined, "redis", "mysql"] as const)
    expect(faultsOf(1, count, { engine })).toHaveLength(count);
});

test("30 faults show all 11 kinds", () => {
  for (const seed of seeds) expect(new Set(faultsOf(seed, 30).map(({ kind }) => kind)).size).toBe(11);
});

test("leaves out the kinds that it is told to", () => {
  const kinds = faultsOf(1, 200, { without: ["restart-api-server"] }).map(({ kind }) => kind);

  expect(kinds).toHaveLength(200);
  expect(kinds).not.toContain("restart-api-server");
});

test("of 200 faults, at least 60 hit MySQL's pods", () => {
  for (const seed of seeds)
    expect(schedule(seed, 200).mysql.flat().filter(isPodFault).length).toBeGreaterThanOrEqual(60);
});

test("the faults of a round hit different pods", () => {
  for (const round of seeds.flatMap((seed) => Object.values(schedule(seed, 60)).flat())) {
    const targets = round.filter(isPodFault).map(({ target }) => target);
    expect(new Set(targets.filter(Boolean)).size).toBe(targets.length);
  }
});

test("deals the faults of nodes only when asked, to both engines", () => {
  expect(faultsOf(1, 200).filter(isNodeFault)).toEqual([]);
  const { redis, mysql } = schedule(1, 200, { nodes: true });
  for (const rounds of [redis, mysql])
    expect(
      new Set(
        rounds
          .flat()
          .filter(isNodeFault)
          .map(({ kind }) => kind),
      ).size,
    ).toBe(4);
});

test("deals only the kinds that it is told to", () => {
  const kinds = faultsOf(1, 20, { only: ["drain-node", "crash"] }).map(({ kind }) => kind);

  expect(new Set(kinds)).toEqual(new Set(["drain-node", "crash"]));
});

test("a round that hits nodes hits one or two different ones, and no pod besides", () => {
  const rounds = seeds.flatMap((seed) => Object.values(schedule(seed, 60, { nodes: true })).flat());
  for (const round of rounds.filter((faults) => faults.some(isNodeFault))) {
    const targets = round.filter(isNodeFault).map(({ target }) => target);
    expect([new Set(targets).size, round.filter(isPodFault)]).toEqual([Math.min(targets.length, 2), []]);
  }
});
