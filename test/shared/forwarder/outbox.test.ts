import { Registry } from "prom-client";
import { afterEach, expect, test, vi } from "vitest";
import { registerMetrics } from "../../../shared/forwarder/metrics.ts";
import { Outbox } from "../../../shared/forwarder/outbox.ts";
import { type ClusterEvent, newEvent } from "../../../shared/model/event.ts";
import { recordingLog } from "./recorders.ts";

afterEach(() => void vi.useRealTimers());

/** An outbox whose every send waits for the test's answer. */
function outboxUnderTest() {
  const sends: { batch: string[]; answer(refusedAt?: number[]): void; fail(): void }[] = [];
  const send = (events: ClusterEvent[]) =>
    new Promise<ClusterEvent[]>((resolve, reject) =>
      sends.push({
        batch: events.map(({ subject, data }) => `${subject.split("/")[1]} ${data?.reason}`),
        answer: (refusedAt = []) => resolve(refusedAt.map((index) => events[index]!)),
        fail: () => reject(new Error("down")),
      }),
    );
  const log = recordingLog();
  const metrics = registerMetrics(new Registry(), { healthy: () => true, pending: () => 0, kept: () => 0 });
  const outbox = new Outbox("cluster-changed", { queue: { send }, log, metrics });
  return {
    outbox,
    log,
    sends,
    put: (name: string, reason = "Started") =>
      outbox.put(newEvent("cluster-changed", { site: "paris", namespace: "shop", name }, { reason })),
    send: (index: number) => vi.waitUntil(() => sends[index], { timeout: 30_000, interval: 5 }),
  };
}

test("the first event is sent without any timer", async () => {
  vi.useFakeTimers();
  const { put, sends } = outboxUnderTest();
  put("a");
  await Promise.resolve();
  expect(sends.map(({ batch }) => batch)).toEqual([["a Started"]]);
});

test("what arrives during a send becomes the latest event of each cluster", async () => {
  const { outbox, put, send } = outboxUnderTest();
  put("a");
  const first = await send(0);
  for (let count = 0; count < 1000; count++) put(count % 2 ? "b" : "a", `Change${count}`);
  expect(outbox.pending).toBe(3);
  first.answer();
  expect((await send(1)).batch).toEqual(["a Change998", "b Change999"]);
});

test("news overtakes resyncs, and a resync never displaces it", async () => {
  const { put, send } = outboxUnderTest();
  for (let count = 0; count < 50; count++) put(`c${count}`, "Resync");
  put("c49");
  put("c49", "Resync");
  const { batch } = await send(0);
  expect(batch).toHaveLength(10);
  expect(batch[0]).toBe("c49 Started");
});

test("only the refused part of a batch is sent again", async () => {
  const { put, send } = outboxUnderTest();
  put("a");
  put("b");
  (await send(0)).answer([1]);
  expect((await send(1)).batch).toEqual(["b Started"]);
});

test("a failed event is sent again, unless a later one has replaced it", async () => {
  const { outbox, put, send } = outboxUnderTest();
  put("a");
  put("b");
  const first = await send(0);
  put("a", "Ready");
  first.fail();
  expect((await send(1)).batch).toEqual(["a Ready", "b Started"]);
  expect(outbox.working).toBe(false);
});

test("a send that never answers is given up and made again", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const { put, send } = outboxUnderTest();
  put("a");
  await vi.advanceTimersByTimeAsync(15_000);
  vi.useRealTimers();
  expect((await send(1)).batch).toEqual(["a Started"]);
});

test("draining waits for what is left", async () => {
  const { outbox, put, send } = outboxUnderTest();
  put("a");
  const drained = outbox.drain(60_000).then(() => outbox.pending);
  (await send(0)).fail();
  (await send(1)).answer();
  expect(await drained).toBe(0);
});

test("draining gives up at its deadline, and says how much was left", async () => {
  const { outbox, put, log } = outboxUnderTest();
  put("a");
  await outbox.drain(1);
  expect(log.text()).toMatch(/Stopped with events unsent.*"events":1/);
});
