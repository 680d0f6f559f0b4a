import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { resyncEvery } from "../../../shared/forwarder/resync.ts";

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

test("clusters that start together are spread over the period", () => {
  const seconds = new Set<number>();
  const resync = resyncEvery(60_000, () => seconds.add(Math.floor(Date.now() / 1000)));
  for (let count = 0; count < 1000; count++) resync.include({ namespace: "shop", name: `c${count}` });
  vi.advanceTimersByTime(66_000);
  expect(seconds.size).toBeGreaterThan(50);
});

test("a cluster is due once a period, until it is excluded", () => {
  const cluster = { namespace: "shop", name: "cache" };
  const times: number[] = [];
  const resync = resyncEvery(60_000, () => times.push(Date.now()));
  resync.include(cluster);
  resync.include(cluster);
  vi.advanceTimersByTime(3_600_000);
  resync.exclude(cluster);

  const gaps = times.slice(1).map((time, index) => time - times[index]!);
  expect(times[0]).toBeLessThanOrEqual(66_001);
  expect(new Set(gaps)).toEqual(new Set([60_000]));
  vi.advanceTimersByTime(3_600_000);
  expect(times).toHaveLength(gaps.length + 1);
  expect(vi.getTimerCount()).toBe(0);
});

function forwarder(site: string, count: number) {
  const dueAt = new Map<string, number>();
  const resync = resyncEvery(60_000, ({ name }) => dueAt.set(name, Date.now()), { site, together: 10 });
  for (let index = 0; index < count; index++) resync.include({ namespace: "shop", name: `c${index}` });
  return dueAt;
}

/** How far apart two times are within the period. */
const apart = (a: number, b: number) =>
  Math.min(Math.abs(a - b) % 60_000, 60_000 - (Math.abs(a - b) % 60_000));

test("a site's forwarders agree on when each cluster is due, whenever they started", () => {
  const one = forwarder("paris", 100);
  vi.advanceTimersByTime(23_456);
  const other = forwarder("paris", 100);
  vi.advanceTimersByTime(180_000);

  expect(one.size).toBe(100);
  for (const [name, time] of one) expect(apart(time, other.get(name)!)).toBeLessThanOrEqual(3001);
});

test("clusters are due in tens, and sites at different times", () => {
  const [large, paris, oslo] = [forwarder("rome", 100), forwarder("paris", 10), forwarder("oslo", 10)];
  vi.advanceTimersByTime(180_000);

  expect([large, paris].map((dueAt) => new Set(dueAt.values()).size)).toEqual([10, 1]);
  expect(apart(paris.get("c0")!, oslo.get("c0")!)).toBeGreaterThan(3001);
});
