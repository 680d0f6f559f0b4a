import { performance as thread } from "node:perf_hooks";
import { expect, onTestFinished, test, vi } from "vitest";
import { localBackend } from "../../../../shared/adapters/local/backend.ts";
import { silent } from "../../../../shared/base/log.ts";
import { newEvent } from "../../../../shared/model/event.ts";
import { allHandlers, type Handlers } from "../../../../shared/runtime/handler.ts";
import { gate, rigOn } from "../../runtime/rig.ts";

test("a slow cluster holds up no other, and stopping waits for its pass", async () => {
  const backend = localBackend(silent);
  const { runtime, key, site } = rigOn(backend);
  const slow = gate();
  const ended: string[] = [];
  site.membership.observe = () => slow.opened;
  runtime.afterPass = (pass) => {
    ended.push(pass.key.name);
    slow.open();
  };
  backend.queue.deliverTo(allHandlers(runtime));

  await backend.queue.send([key, { ...key, name: "quick" }].map((to) => newEvent("pod-deleted", to, {})));
  await backend.queue.stop();

  expect(ended).toEqual(["quick", "cache"]);
});

const event = (name: string, reason: string) =>
  newEvent("cluster-changed", { site: "test", namespace: "shop", name }, { reason });

/** A hundred resyncs that are due, on a thread that is idle for this share of the time. A pass ends when it is told to. */
async function backlog(idleShare: number) {
  vi.useFakeTimers();
  const idle = vi
    .spyOn(thread, "eventLoopUtilization")
    .mockImplementation(() => ({ idle: idleShare * performance.now(), active: 0, utilization: 0 }));
  onTestFinished(() => {
    idle.mockRestore();
    vi.useRealTimers();
  });
  const { queue } = localBackend(silent);
  const begun: { reason: string; end(): void }[] = [];
  const handler = ({ Records }) =>
    new Promise((resolve) =>
      begun.push({
        reason: JSON.parse(Records[0].body).data.reason,
        end: () => resolve({ batchItemFailures: [] }),
      }),
    );
  queue.deliverTo({ "cluster-changed": handler } as unknown as Handlers);
  await queue.send(Array.from({ length: 100 }, (_, index) => event(`c${index}`, "Resync")));
  return {
    queue,
    begun,
    begunAfter: async (ms: number) => {
      await vi.advanceTimersByTimeAsync(ms);
      return begun.length;
    },
  };
}

test("resyncs go one by one for a second, each as soon as the last has ended", async () => {
  const { begun, begunAfter } = await backlog(1);
  begun[0]!.end();

  expect([await begunAfter(0), await begunAfter(999)]).toEqual([2, 2]);
});

test("late resyncs that wait for their site soon go side by side, and a change still never waits", async () => {
  const { queue, begun, begunAfter } = await backlog(1);

  expect([await begunAfter(1000), await begunAfter(100), await begunAfter(5000)]).toEqual([2, 12, 32]);

  await queue.send([event("hurt", "Started")]);
  await begunAfter(0);
  expect(begun.at(-1)?.reason).toBe("Started");
});

test("on a busy thread, late resyncs neither start all at once nor starve", async () => {
  const { begunAfter } = await backlog(0);

  expect([await begunAfter(1000), await begunAfter(99), await begunAfter(901)]).toEqual([2, 2, 12]);
});
