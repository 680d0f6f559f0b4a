import { describe, expect, onTestFinished, test, vi } from "vitest";
import { dynamoRecords } from "../../../shared/adapters/aws/records.ts";
import { KubernetesError } from "../../../shared/base/errors.ts";
import { silent } from "../../../shared/base/log.ts";
import { memoryRecords, type RecordStore } from "../../../shared/fleet/records.ts";
import { down, siteOutages } from "../../../shared/fleet/sites/outage.ts";
import { statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { newEvent } from "../../../shared/model/event.ts";
import { allHandlers } from "../../../shared/runtime/handler.ts";
import type { Backend, Runtime } from "../../../shared/runtime/runtime.ts";
import { slow } from "../../../shared/runtime/site-isolation.ts";
import { kubernetesModel } from "../../models/kubernetes.ts";
import { backendNames, openAws, openBackend, longWait } from "./backends.ts";
import { deliver, gate, interceptSends } from "./rig.ts";

const keyOf = (site: string, index = 0) => ({ site, namespace: "shop", name: `c${index}` });
const event = (site: string, index = 0, reason = "Deleted") =>
  newEvent("cluster-changed", keyOf(site, index), { reason });
const range = (count: number) => [...Array(count).keys()];
const refuse = () => Promise.reject(new Error("connect ECONNREFUSED"));

/** Two sites, `ill` and `well`, each with these clusters. */
function twoSites(backend: Backend, records: RecordStore, clusters: number) {
  const sites = { ill: kubernetesModel(), well: kubernetesModel() };
  for (const site of Object.values(sites))
    for (const index of range(clusters))
      site.put(statefulClusters, { metadata: { name: `c${index}` }, spec: {} });
  const runtime: Runtime = {
    ...backend,
    records,
    log: silent,
    sites: { admit: async (name) => ({ connect: () => sites[name as "ill"] }) },
  };
  const reported = (name: keyof typeof sites) =>
    sites[name].all(statefulClusters).filter(({ status }) => status.observedGeneration).length;
  return { ...sites, runtime, reported, outage: () => siteOutages(records).get("ill") };
}

async function open(name: (typeof backendNames)[number], clusters: number) {
  const aws = name === "aws" ? await openAws() : undefined;
  const backend = aws ?? (await openBackend(name));
  return {
    backend,
    ...twoSites(backend, aws ? dynamoRecords(aws.aws.table) : memoryRecords(), clusters),
  };
}

function virtualClock() {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  return (ms: number) => void vi.setSystemTime(Date.now() + ms);
}

describe.each(backendNames)("in the %s backend", (name) => {
  test("a site that is known to be down gets no pass, and every cluster is looked at when it is back", async () => {
    const { backend, ill, runtime, reported, outage } = await open(name, 12);
    const hang = gate();
    onTestFinished(hang.open);
    await siteOutages(runtime.records!).change("ill", () => down(undefined, "ill", "refused", 0));
    const calls: string[] = [];
    ill.before = ({ verb }) => (calls.push(verb), hang.opened);
    const warn = vi.fn<(message: string) => void>();
    backend.deliverTo(allHandlers({ ...runtime, log: { ...silent, warn } }));
    await backend.queue.send([event("ill")]);
    await vi.waitUntil(() => calls.length > 0, longWait);

    await backend.queue.send(range(11).map((index) => event("ill", index)));
    await backend.queue.send([event("well")]);
    await vi.waitUntil(() => reported("well") === 1, longWait);
    expect(new Set(calls)).toEqual(new Set(["list"]));

    ill.before = undefined;
    hang.open();
    await vi.waitUntil(() => reported("ill") === 12, longWait);
    expect(await outage()).toBeUndefined();
    // Only a message that fails can become a dead letter.
    await backend.drain();
    expect(warn.mock.calls.filter(([message]) => message.startsWith("A message failed"))).toEqual([]);
  });

  test("a slow site gets a few passes at once, its changes and stale clusters wait, and one quick answer ends that", async () => {
    const { ill, runtime, reported, outage } = await open(name, 12);
    const [advance, sent, hang] = [virtualClock(), interceptSends(runtime), gate()];
    ill.before = ({ verb }) => (verb === "get" ? advance(slow.afterMs + 1) : undefined);
    await deliver(runtime, [event("ill", 11)]);
    expect(await outage()).toMatchObject({ state: "slow" });

    let running = 0;
    ill.before = () => ((running += 1), hang.opened);
    const held = deliver(
      runtime,
      range(slow.tasks).map((index) => event("ill", index)),
    );
    await vi.waitUntil(() => running === slow.tasks, longWait);
    const failed = await deliver(runtime, [
      event("ill", 8),
      event("ill", 9, "Resync"),
      event("ill", 10, "Sweep"),
      event("well"),
    ]);

    expect([failed, running, reported("well")]).toEqual([[], slow.tasks, 1]);
    expect(sent.map(({ event: { subject }, delayMs }) => `${subject} ${delayMs}`).toSorted()).toEqual([
      `shop/c10 ${slow.deferMs}`,
      `shop/c8 ${slow.deferMs}`,
    ]);
    hang.open();
    await held;
    expect(await outage()).toBeUndefined();
  });
});

test("in one process, a site that hangs with more clusters than invocations holds up no other", async () => {
  const { backend, ill, runtime, reported } = await open("embedded", 100);
  const hang = gate();
  onTestFinished(hang.open);
  ill.before = () => hang.opened;
  backend.deliverTo(allHandlers(runtime));

  await backend.queue.send([...range(100).map((index) => event("ill", index)), event("well")]);

  await vi.waitUntil(() => reported("well") === 1, { ...longWait, timeout: 20_000 });
  expect(reported("ill")).toBe(0);
});

test("a down site's messages are acknowledged, and its tries grow further apart", async () => {
  const { ill, runtime } = await open("embedded", 1);
  const [advance, sent] = [virtualClock(), interceptSends(runtime)];
  ill.before = refuse;

  for (const _ of range(8)) {
    expect(await deliver(runtime, [event("ill")])).toEqual([]);
    advance(20_000);
  }

  const waits = sent.filter((one) => one.event.data?.reason === "SiteRetry").map(({ delayMs }) => delayMs);
  expect(waits).toEqual([1250, 5250, 10_250, 15_250, 15_250, 15_250, 15_250, 15_250]);
});

test("of a crowd of invocations, one tries a site that is down", async () => {
  const { ill, runtime } = await open("aws", 1);
  const advance = virtualClock();
  interceptSends(runtime);
  ill.before = refuse;
  await deliver(runtime, [event("ill")]);
  advance(2000);
  const calls = vi.fn<typeof refuse>(refuse);
  ill.before = calls;

  await Promise.all(range(10).map((index) => deliver(runtime, [event("ill", index)])));

  expect(calls).toHaveBeenCalledOnce();
});

test.each([403, 429, 500])(
  "a %i about one cluster fails its message, and leaves its site up",
  async (status) => {
    const { ill, runtime, outage } = await open("embedded", 1);
    interceptSends(runtime);
    ill.before = () => Promise.reject(new KubernetesError(status, "no"));

    expect(await deliver(runtime, [event("ill")])).toHaveLength(1);
    expect(await outage()).toBeUndefined();
  },
);
