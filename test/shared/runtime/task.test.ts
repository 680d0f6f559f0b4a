import { setImmediate } from "node:timers/promises";
import { afterEach, describe, expect, test, vi } from "vitest";
import type { Concern } from "../../../shared/engine-kit/concern.ts";
import { functionNames, newEvent, routes } from "../../../shared/model/event.ts";
import { visibilityMs } from "../../../shared/model/limits.ts";
import { allHandlers } from "../../../shared/runtime/handler.ts";
import type { Runtime } from "../../../shared/runtime/runtime.ts";
import { watchedHandlers } from "../../lab/aws/steps.ts";
import { broken, healthy, repair } from "../reconcile/scripted.ts";
import { backendNames, openBackend, longWait } from "./backends.ts";
import { deliver, gate, interceptSends, queueNow, rigOn } from "./rig.ts";

afterEach(() => void vi.useRealTimers());

/** Holds the first pass in its observation. */
function holdFirstPass({ site }: ReturnType<typeof rigOn>) {
  const [entered, leave] = [gate(), gate()];
  site.membership.observe = async () => {
    entered.open();
    return leave.opened;
  };
  return { entered: entered.opened, leave: leave.open };
}

/** A function that is killed after this many calls to the outside: no later one has any effect. */
function killedAfter(steps: number, { runtime, site }: ReturnType<typeof rigOn>) {
  let left = steps;
  const mortal = <Port extends object>(port: Port): Port =>
    new Proxy(port, {
      get:
        (target, name) =>
        (...args: unknown[]) =>
          left-- > 0 ? target[name](...args) : Promise.reject(new Error("killed")),
    });
  const engine = runtime.engines!["redisSentinel"]!;
  const run: Concern["run"] = (action, context) => mortal(site.membership).run!(action, context);
  const dying: Runtime = {
    ...runtime,
    lock: mortal(runtime.lock),
    queue: mortal(runtime.queue),
    journal: mortal(runtime.journal),
    sites: { admit: async () => ({ connect: () => mortal(site.kubernetes) }) },
    engines: { redisSentinel: { ...engine, membership: { ...site.membership, run } } },
  };
  return { dying, died: () => left < 0 };
}

describe.each(backendNames)("in the %s backend", (name) => {
  test.each([
    ["one queue", ["cluster-changed"] as const],
    ["all four queues", functionNames],
  ])("1,000 events that wait in %s cause at most 3 passes", async (_, targets) => {
    const backend = await openBackend(name);
    const { runtime, key, passes } = rigOn(backend);
    const events = Array.from({ length: 1000 }, (_, i) => newEvent(targets[i % targets.length]!, key, {}));
    await backend.queue.send(events);

    let received = 0;
    backend.deliverTo(watchedHandlers(allHandlers(runtime), () => (received += 1)));
    await vi.waitUntil(() => received >= 1000, longWait);
    await backend.drain();

    expect(passes.length).toBeLessThanOrEqual(3);
    expect(passes.at(-1)?.result).toBeDefined();
    expect((await backend.lock.read(key)).pending).toEqual({});
  });

  test("50 contenders never overlap, and each one's concerns get a pass that began after it", async () => {
    const { runtime, key, site } = rigOn(await openBackend(name));
    const sent = interceptSends(runtime);
    await deliver(runtime, [newEvent("cluster-changed", key, {})]);
    const actual = { membership: 0, services: 0 };
    const seen = { ...actual };
    let [inside, most] = [0, 0];
    site.services.observe = async () => (seen.services = actual.services);
    site.membership.observe = async () => {
      seen.membership = actual.membership;
      most = Math.max(most, ++inside);
      await runtime.lock.read(key).then(() => setImmediate());
      return --inside;
    };

    const contenders: Promise<string[]>[] = [];
    for (let index = 0; index < 50; index++) {
      const to = index % 7 === 0 && index < 45 ? "statefulset-replaced" : "pod-deleted";
      for (const concern of routes[to].concerns) if (concern !== "retention") actual[concern] += 1;
      contenders.push(deliver(runtime, [newEvent(to, key, {})]));
      await setImmediate();
    }
    const failed = (await Promise.all(contenders)).flat();
    for (const { event } of sent) await deliver(runtime, [event]);

    expect({ failed, most, seen }).toEqual({ failed: [], most: 1, seen: actual });
  });

  test("a contender is acknowledged at once, and the holder goes round for it", async () => {
    const rig = rigOn(await openBackend(name));
    const { runtime, key, passes } = rig;
    const { entered, leave } = holdFirstPass(rig);
    const holder = deliver(runtime, [newEvent("pod-deleted", key, {})]);
    await entered;

    const contender = newEvent("statefulset-replaced", key, {});
    expect(await deliver(runtime, [contender])).toEqual([]);
    leave();
    await holder;

    expect(passes.map(({ concerns }) => concerns.length)).toEqual([1, 3]);
    expect(passes[1]!.triggers.map(({ id }) => id)).toContain(contender.id);
  });

  test("a holder that is short of time hands a contender's work over", async () => {
    const rig = rigOn(await openBackend(name));
    const { runtime, key, passes } = rig;
    const sent = interceptSends(runtime);
    const { entered, leave } = holdFirstPass(rig);
    const holder = deliver(runtime, [newEvent("pod-deleted", key, {})], { remainingMs: 21_000 });
    await entered;
    const contender = newEvent("sentinel-evicted", key, {});
    await deliver(runtime, [contender]);
    leave();

    expect(await holder).toEqual([]);
    expect({ passes: passes.length, sent }).toMatchObject({ passes: 1, sent: [{ delayMs: 0 }] });
    await deliver(runtime, [sent[0]!.event]);
    expect(passes[1]!.triggers.map(({ id }) => id)).toContain(contender.id);
  });

  test("a function killed after any step leaves work that its returning message finishes", async () => {
    const backend = await openBackend(name);
    vi.useFakeTimers({ toFake: ["Date"] });
    let steps = 0;
    for (let died = true; died; steps++) {
      const rig = rigOn(backend);
      const { runtime, key, site } = rig;
      interceptSends(runtime);
      site.membership.plan = () => (site.ran.length > 0 ? healthy : broken(repair("mend")));
      const [event, sentAt] = [newEvent("pod-deleted", key, {}), queueNow()];
      const doomed = killedAfter(steps, rig);

      await deliver(doomed.dying, [event], { sentAt });
      died = doomed.died();
      vi.setSystemTime(Date.now() + visibilityMs);

      expect(await deliver(runtime, [event], { sentAt, receives: 2 })).toEqual([]);
      const { owner, pending } = await backend.lock.read(key);
      expect({ steps, ran: site.ran, owner, pending }).toEqual({ steps, ran: ["mend"], pending: {} });
    }
    expect(steps).toBeGreaterThan(8);
  });

  test("a function that was frozen after it answered takes no lock when it thaws", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const backend = await openBackend(name);
    const { runtime, key, passes } = rigOn(backend);
    interceptSends(runtime);
    runtime.lock = {
      ...backend.lock,
      raise: (...args) =>
        backend.lock.raise(...args).finally(() => vi.setSystemTime(Date.now() + visibilityMs)),
    };
    const event = newEvent("pod-deleted", key, {});

    expect(await deliver(runtime, [event])).toEqual([event.id]);

    expect(passes).toEqual([]);
    const { pending, begunAt } = await backend.lock.read(key);
    expect({ pending, begunAt }).toEqual({ pending: { membership: 1 }, begunAt: {} });
  });

  test("an event from before a pass that covered its concerns needs none", async () => {
    const { runtime, key, passes } = rigOn(await openBackend(name));
    const sentAt = queueNow() - 5000;
    await deliver(runtime, [newEvent("pod-deleted", key, {})]);

    await deliver(runtime, [newEvent("sentinel-evicted", key, {})], { sentAt });
    expect(passes).toHaveLength(1);
    await deliver(runtime, [newEvent("statefulset-replaced", key, {})], { sentAt });
    expect(passes).toHaveLength(2);
  });

  test("a fresh event never waits for the skew allowance, however wrong its site's clock", async () => {
    const { runtime, key, passes } = rigOn({ ...(await openBackend(name)), clockSkewMs: 3_600_000 });

    for (const hours of [0, -1, 1])
      await deliver(runtime, [newEvent("pod-deleted", key, {}, Date.now() + hours * 3_600_000)]);

    expect(passes).toHaveLength(3);
  });

  test("an event stamped just before a pass began is not skipped", async () => {
    const { runtime, key, passes } = rigOn({ ...(await openBackend(name)), clockSkewMs: 250 });
    await deliver(runtime, [newEvent("pod-deleted", key, {})]);
    const begunAt = (await runtime.lock.read(key)).begunAt.membership!;

    await deliver(runtime, [newEvent("pod-deleted", key, {})], { sentAt: begunAt - 100 });

    expect(passes).toHaveLength(2);
  });

  test("a pass that fails frees the lock, fails its message and asks for another", async () => {
    const { runtime, key, site } = rigOn(await openBackend(name));
    const sent = interceptSends(runtime);
    site.kubernetes.get = () => Promise.reject(new Error("connection reset"));
    const event = newEvent("pod-deleted", key, {});

    expect(await deliver(runtime, [event])).toEqual([event.id]);
    expect((await runtime.lock.read(key)).owner).toBeUndefined();
    // The recheck fails too, but is acknowledged since it has a successor.
    expect(await deliver(runtime, [sent[0]!.event])).toEqual([]);
    expect(sent.map(({ event }) => event.data?.hops)).toEqual([1, 2]);
  });
});
