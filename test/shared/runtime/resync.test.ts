import { expect, test } from "vitest";
import { localBackend } from "../../../shared/adapters/local/backend.ts";
import { silent } from "../../../shared/base/log.ts";
import { newEvent } from "../../../shared/model/event.ts";
import { bundle } from "../../../shared/model/resync.ts";
import { deliver, gate, interceptSends, queueNow, rigOn } from "./rig.ts";

function rig() {
  const made = rigOn(localBackend(silent));
  interceptSends(made.runtime);
  const resync = (others?: string[], name = "cache") =>
    newEvent("cluster-changed", { ...made.key, name }, { reason: "Resync", resyncMs: 60_000, others });
  return { ...made, resync, passed: () => made.passes.map(({ key }) => key.name).toSorted() };
}

test("the second forwarder's resync causes no pass and no write, and the next round's does", async () => {
  const { runtime, resync, passes, key } = rig();
  await deliver(runtime, [resync()]);
  const lock = await runtime.lock.read(key);

  expect(await deliver(runtime, [resync()], { sentAt: queueNow() + 3000 })).toEqual([]);
  expect(await runtime.lock.read(key)).toEqual(lock);
  expect(passes).toHaveLength(1);

  await deliver(runtime, [resync()], { sentAt: queueNow() + 54_000 });
  expect(passes).toHaveLength(2);
});

test("a change just after a resync has its own pass, and so has a resync just after a change", async () => {
  const { runtime, resync, passes, key } = rig();
  const started = () => newEvent("cluster-changed", key, { reason: "Started", resyncMs: 60_000 });

  for (const events of [[started()], [resync()], [started()], [resync(), started()]])
    await deliver(runtime, events);

  expect(passes).toHaveLength(4);
});

test("a resync that comes back is never taken for served", async () => {
  const { runtime, resync, passes } = rig();
  await deliver(runtime, [resync()]);
  await deliver(runtime, [resync()], { receives: 2 });
  expect(passes).toHaveLength(2);
});

test("a resync that finds the lock held leaves its concerns to the holder", async () => {
  const { runtime, resync, passes, key, site } = rig();
  const [began, slow] = [gate(), gate()];
  site.membership.observe = () => (began.open(), slow.opened);
  const holding = deliver(runtime, [newEvent("pod-deleted", key, {})]);
  await began.opened;

  await deliver(runtime, [resync()]);
  slow.open();
  await holding;

  expect(passes.map(({ concerns }) => concerns.includes("services"))).toEqual([false, true]);
});

test("one message resyncs every cluster that it names, each once", async () => {
  const { runtime, resync, passed } = rig();
  expect(await deliver(runtime, [resync(["shop/a", "shop/b"]), resync(["shop/cache"], "b")])).toEqual([]);
  expect(passed()).toEqual(["a", "b", "cache"]);
});

test("a message fails, and comes back, only for its own subject", async () => {
  const { runtime, resync, site, passes, logged } = rig();
  site.kubernetes.before = ({ name }) => {
    if (name === "ill") throw new Error("It cannot be read.");
  };
  expect(await deliver(runtime, [resync(["shop/ill"])])).toEqual([]);
  expect(logged).toContainEqual(
    expect.objectContaining({ message: "A resync is left to the next", cluster: "test/shop/ill" }),
  );

  passes.length = 0;
  const event = resync(["shop/other"], "ill");
  expect(await deliver(runtime, [event], { receives: 2 })).toEqual([event.id]);
  expect(passes.map(({ key }) => key.name)).toEqual(["ill"]);
});

test("a message that comes back before the next resync would brings its others again", async () => {
  const { runtime, key, passed } = rig();
  const event = newEvent("cluster-changed", key, {
    reason: "Resync",
    resyncMs: 600_000,
    others: ["shop/other"],
  });

  await deliver(runtime, [event], { receives: 2 });

  expect(passed()).toEqual(["cache", "other"]);
});

test("one site's others do not queue behind another's", async () => {
  const { runtime, resync, site, key } = rig();
  runtime.sites = { admit: async () => ({ connect: () => site.kubernetes }) };
  const begun: string[] = [];
  site.kubernetes.before = ({ name = "" }) => void begun.push(name);
  const many = resync([1, 2, 3, 4, 5, 6, 7, 8, 9].map((digit) => `shop/a${digit}`));
  const elsewhere = newEvent(
    "cluster-changed",
    { ...key, site: "far" },
    { reason: "Resync", others: ["shop/b"] },
  );

  await deliver(runtime, [many, elsewhere]);

  expect(begun.slice(0, begun.indexOf("a4"))).toContain("b");
});

test("a backlog's others are taken three at a time, and not at all once time is short", async () => {
  const { runtime, resync, site, passes, passed } = rig();
  const backlog = (prefix: string) =>
    ["a", "b", "c"].map((name) =>
      resync(
        [1, 2, 3, 4, 5, 6, 7, 8, 9].map((digit) => `shop/${prefix}${name}${digit}`),
        prefix + name,
      ),
    );
  let [running, most] = [0, 0];
  site.kubernetes.before = () => void (most = Math.max(most, (running += 1)));
  runtime.afterPass = (pass) => void ((running -= 1), passes.push(pass));

  await deliver(runtime, backlog("late"), { remainingMs: 15_000 });
  expect(passed()).toEqual(["latea", "lateb", "latec"]);

  await deliver(runtime, backlog(""));
  expect(passed()).toHaveLength(33);
  expect(most).toBeLessThanOrEqual(6);
});

test("clusters that hang keep none of a message's others from their resync", async () => {
  const { runtime, resync, site, passed } = rig();
  const lastBegan = gate();
  site.kubernetes.before = ({ name }) => (name === "last" ? lastBegan.open() : lastBegan.opened);

  expect(await deliver(runtime, [resync(["shop/a", "shop/b", "shop/c", "shop/last"])])).toEqual([]);

  expect(passed()).toEqual(["a", "b", "c", "cache", "last"]);
});

test("refuses a message that names another cluster badly", async () => {
  const { runtime, resync, passes, logged } = rig();
  await deliver(runtime, [resync(["shop/.."])]);
  expect(passes).toEqual([]);
  expect(logged[0]?.["message"]).toMatch(/Refused a message/);
});

const keptAndDeleted = [{ name: "a", uid: "1" }];

test("a resync that names a kept StatefulSet shares no message, which would name it for other clusters", () => {
  const { resync } = rig();
  const naming = { ...resync(), data: { reason: "Resync", keptAndDeleted } };

  expect(bundle([naming, resync(undefined, "other")])).toHaveLength(2);
});

test("the deletion of a kept StatefulSet gets a pass though a later one has run, which could not read it", async () => {
  const { runtime, key, passes, site } = rig();
  const sentAt = queueNow() - 5000;
  await deliver(runtime, [newEvent("cluster-changed", key, {})]);
  const heard: unknown[] = [];
  const observe = runtime.engines!["redisSentinel"]!.membership.observe.bind(site.membership);
  runtime.engines!["redisSentinel"]!.membership.observe = (context) => (
    heard.push(context.keptAndDeleted),
    observe(context)
  );
  await deliver(runtime, [newEvent("statefulset-replaced", key, { keptAndDeleted })], { sentAt });

  expect([passes.length, heard]).toEqual([2, [keptAndDeleted]]);
});
