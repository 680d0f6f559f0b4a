import { expect, test } from "vitest";
import { sender } from "../../../cli/replay/send.ts";
import type { ClusterEvent } from "../../../shared/model/event.ts";

const step = (id: string, reason = "Deleted") => ({
  kind: "event" as const,
  time: "2026-01-01T00:00:00.000Z",
  site: "paris",
  namespace: "shop",
  name: "cache",
  event: { id, type: "dev.reknit.pod.deleted", reason },
});

function sending(accepts = Infinity) {
  let time = 0;
  const sent: [string, number][] = [];
  const clock = { now: () => time, sleep: async (ms: number) => (time += ms) };
  async function send(events: ClusterEvent[]) {
    if (sent.length >= accepts) return events;
    sent.push(...events.map(({ id }): [string, number] => [id, time]));
    return [];
  }
  return { sent, clock, out: sender({ queue: { send }, perSecond: 4, clock }) };
}

test("events keep to the rate, with no burst after a pause", async () => {
  const { sent, clock, out } = sending();
  for (const id of ["a", "b"]) await out.send(step(id));
  await clock.sleep(10_000);
  for (const id of ["c", "d"]) await out.send(step(id));

  expect(Object.fromEntries(sent)).toEqual({ a: 0, b: 250, c: 10_250, d: 10_500 });
});

test("an event goes once, and a recheck never", async () => {
  const { sent, out } = sending();
  for (const each of [step("a"), step("a"), step("b", "Recheck")]) await out.send(each);

  expect(sent).toEqual([["a", 0]]);
});

test("a refusal says how far it got", async () => {
  const { out } = sending(1);
  await out.send(step("a"));

  await expect(out.send(step("b"))).rejects.toThrow("Stopped after sending 1 event");
});
