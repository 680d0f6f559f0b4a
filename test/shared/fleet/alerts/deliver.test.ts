import { describe, expect, test, vi } from "vitest";
import { alertOnPass } from "../../../../shared/fleet/alerts/attention.ts";
import { forgetDelivered } from "../../../../shared/fleet/alerts/deliver.ts";
import { alertSchema } from "../../../../shared/fleet/alerts/episodes.ts";
import { memoryRecords } from "../../../../shared/fleet/records.ts";
import { statefulClusters } from "../../../../shared/kubernetes/resources.ts";
import type { FinishedPass } from "../../../../shared/reconcile/pass.ts";
import { broken, healthy, repair, scriptedSite } from "../../reconcile/scripted.ts";
import { backendNames, longWait } from "../../runtime/backends.ts";
import { gate } from "../../runtime/rig.ts";
import { alertsOn, recordsIn } from "./rig.ts";
import { sinkServer } from "./sink-server.ts";

const firing = (name: string) => `firing paris/shop/${name} needs a person`;
const resolved = (name: string) => `resolved paris/shop/${name} needs a person`;

describe.each(backendNames)("in the %s backend", (backend) => {
  test("tells a sink once and resolves once, however many senders race, and keeps nothing", async () => {
    const sink = await sinkServer();
    const rig = alertsOn(await recordsIn(backend), sink.as("hook"));
    const race = () => Promise.all([rig.deliver(), rig.deliver(), rig.deliver()]);

    await Promise.all([rig.raise("a"), rig.raise("a")]);
    await race();
    await rig.raise("a", "It is torn in a new way.");
    await race();
    await rig.resolve("a");
    await rig.resolve("a");
    await race();

    expect(sink.heard()).toEqual([firing("a"), resolved("a")]);
    expect(await rig.dependencies.records("alert", alertSchema).all()).toEqual([]);
  });

  test("backs off from a sink that is down, then tells it everything in order", async () => {
    const [down, up] = [await sinkServer(), await sinkServer()];
    const rig = alertsOn(await recordsIn(backend), down.as("down"), up.as("up"));
    down.answer = () => 503;
    await rig.raise("z");
    await rig.raise("a");
    await rig.resolve("z");
    await rig.raise("z");
    const all = [firing("z"), firing("a"), resolved("z"), firing("z")];
    rig.deliveryDelays.length = 0;

    for (let tries = 1; tries <= 3; tries++) {
      await rig.deliver();
      await rig.deliver();
      expect(down.tried).toHaveLength(tries);
      expect(up.heard()).toEqual(all);
      rig.advance(rig.deliveryDelays.at(-1)!);
    }
    down.answer = () => 200;
    await rig.deliver();

    expect(rig.deliveryDelays).toEqual([1250, 2250, 4250]);
    expect(down.heard()).toEqual(all);
    expect(rig.logged.join()).toContain("Could not alert down");
    expect(rig.logged.join()).not.toMatch(/s3cret|127\.0\.0\.1|whsec/);
  });

  test("a sink that hangs holds up no other, and hears what came meanwhile", async () => {
    const [stuck, up] = [await sinkServer(), await sinkServer()];
    const rig = alertsOn(await recordsIn(backend), stuck.as("stuck"), up.as("up"));
    const { open, opened } = gate();
    stuck.answer = () => opened.then(() => 200);
    await rig.raise("a");
    const first = rig.deliver();
    await vi.waitUntil(() => stuck.tried.length === 1, longWait);

    await rig.raise("b");
    await rig.deliver();
    await vi.waitUntil(() => up.accepted.length === 2, longWait);
    expect(stuck.heard()).toEqual([]);
    open();
    await first;

    expect(stuck.heard()).toEqual([firing("a"), firing("b")]);
  });
});

test("waits as long as Retry-After says", async () => {
  const sink = await sinkServer();
  const rig = alertsOn(memoryRecords(), sink.as("hook"));
  Object.assign(sink, { answer: () => 429, headers: { "retry-after": "30" } });
  await rig.raise("a");
  await rig.deliver();

  expect(rig.deliveryDelays.at(-1)).toBe(30_250);
});

test("a notice that a sink refuses holds up no other, and is tried again", async () => {
  const sink = await sinkServer();
  const rig = alertsOn(memoryRecords(), sink.as("hook"));
  sink.answer = ({ body }) => (body.data.name === "a" ? 400 : 200);
  await rig.raise("a");
  await rig.raise("b");
  await rig.deliver();
  expect(sink.heard()).toEqual([firing("b")]);

  sink.answer = () => 200;
  rig.advance(5 * 60_000);
  await rig.deliver();
  expect(sink.heard()).toEqual([firing("b"), firing("a")]);
});

test("repeats an alert to Alertmanager alone, with its latest message", async () => {
  const [manager, hook] = [await sinkServer(), await sinkServer()];
  const rig = alertsOn(
    memoryRecords(),
    { name: "am", type: "alertmanager", url: manager.url },
    hook.as("hook"),
  );
  await rig.raise("a", "one");
  await rig.deliver();
  await rig.raise("a", "two");
  await rig.deliver();
  rig.advance(2 * 60_000);
  await rig.deliver();

  expect(manager.accepted.map(({ body }) => body[0].annotations.description)).toEqual(["one", "two"]);
  expect(hook.accepted).toHaveLength(1);
});

test("hands over what it has no time for", async () => {
  const sink = await sinkServer();
  const rig = alertsOn(memoryRecords(), sink.as("hook"));
  sink.answer = () => (rig.advance(19_000), 200);
  await rig.raise("a");
  await rig.raise("b");
  rig.deliveryDelays.length = 0;
  await rig.deliver();

  expect([sink.heard(), rig.deliveryDelays]).toEqual([[firing("a")], [0]]);
});

test("keeps a bounded record while a sink is down, and still closes the incident that it opened", async () => {
  const sink = await sinkServer();
  const rig = alertsOn(memoryRecords(), sink.as("hook"));
  await rig.raise("a");
  await rig.deliver();
  for (let flaps = 0; flaps < 50; flaps++) await rig.resolve("a").then(() => rig.raise("a"));
  await rig.resolve("a");
  expect((await rig.dependencies.records("alert", alertSchema).all())[0]!.episodes).toHaveLength(10);

  rig.advance(48 * 3_600_000);
  await forgetDelivered(rig.dependencies, rig.config);
  await rig.deliver();

  expect(sink.heard()).toEqual([firing("a"), resolved("a")]);
});

describe("after a pass", () => {
  async function waitingForApproval() {
    const [sink, site] = [await sinkServer(), scriptedSite({ mode: "approve" })];
    let rig = alertsOn(memoryRecords(), sink.as("hook"));
    async function pass(failed = false) {
      await alertOnPass(rig.alerts, {
        key: site.key,
        result: failed ? undefined : await site.pass(),
      } as FinishedPass);
      await rig.deliver();
      return sink.heard().map((line) => line.split(" ")[0]);
    }
    expect(await pass()).toEqual([]);
    site.plans(broken(repair("mend")));
    expect(await pass()).toEqual([]);
    site.advance(120_000);
    expect(await pass()).toEqual(["firing"]);
    return { site, sink, pass, restart: () => (rig = alertsOn(memoryRecords(), sink.as("hook"))) };
  }

  test("the alert stands through further passes and a failed one, until the cluster is whole", async () => {
    const { site, sink, pass } = await waitingForApproval();
    expect(sink.accepted[0]!.body.data).toMatchObject({
      code: "ApprovalNeeded",
      severity: "critical",
      advice: expect.stringContaining("reknit approve"),
    });

    expect([await pass(), await pass(true)]).toEqual([["firing"], ["firing"]]);
    site.plans(healthy);
    expect([await pass(), await pass()].at(-1)).toEqual(["firing", "resolved"]);
  });

  test("a person's answer resolves it at once, though the cluster is not yet whole", async () => {
    const { site, pass } = await waitingForApproval();
    site.edit({ approvedPlan: site.pendingPlan()!.id });

    expect(await pass()).toEqual(["firing", "resolved"]);
  });

  test("a pass that saw the cluster whole before the fault, and ends late, does not resolve it", async () => {
    const [sink, site] = [await sinkServer(), scriptedSite()];
    const rig = alertsOn(memoryRecords(), sink.as("hook"));
    await site.pass();
    const late = { key: site.key, result: await site.pass() } as FinishedPass;
    const since = "2026-01-01T00:00:00Z";
    await rig.alerts.set(
      { kind: "NeedsAttention", ...site.key },
      { code: "Torn", message: "It is torn.", since },
    );

    await alertOnPass(rig.alerts, late);
    await rig.deliver();

    expect(sink.heard().map((line) => line.split(" ")[0])).toEqual(["firing"]);
  });

  test("deleting the cluster resolves it", async () => {
    const { site, pass } = await waitingForApproval();
    site.kubernetes.remove(statefulClusters, site.key.name);

    expect(await pass()).toEqual(["firing", "resolved"]);
  });

  test("a process that first sees the cluster mending still resolves it, once it is whole", async () => {
    const { site, pass, restart } = await waitingForApproval();
    restart();
    site.plans(broken());
    expect(await pass()).toEqual(["firing"]);
    site.plans(healthy);

    expect(await pass()).toEqual(["firing", "resolved"]);
  });

  test("a process with no memory of the alert still resolves it", async () => {
    const { site, sink, pass, restart } = await waitingForApproval();
    restart();
    site.plans(healthy);

    expect(await pass()).toEqual(["firing", "resolved"]);
    expect(sink.accepted[1]!.body.data.key).toBe(sink.accepted[0]!.body.data.key);
  });
});
