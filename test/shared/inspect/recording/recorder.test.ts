import { expect, test } from "vitest";
import * as z from "zod";
import type { Entry } from "../../../../shared/inspect/recording/format.ts";
import { startRecorder } from "../../../../shared/inspect/recording/recorder.ts";
import { stepsOf } from "../../../../shared/inspect/timeline/timeline.ts";
import { newEvent } from "../../../../shared/model/event.ts";
import { broken, engineSpec, repair, scriptedSite } from "../../reconcile/scripted.ts";

function recording() {
  const site = scriptedSite({ mode: "heal" });
  const entries: Entry[] = [];
  const warnings: string[] = [];
  const engines = { redisSentinel: { spec: z.unknown(), pods: () => [], membership: site.membership } };
  const recorder = startRecorder({
    ...site,
    engines,
    write: (entry) => entries.push(entry),
    warn: (message) => warnings.push(message),
  });
  const take = (reason: string) =>
    recorder.take(newEvent("cluster-changed", site.key, { reason }, site.now()));
  return { site, entries, warnings, take };
}

test("a cluster in heal mode is recorded, and nothing is written to it or run on it", async () => {
  const { site, entries, take } = recording();
  site.plans({ ...broken(repair("mend")), memory: { formed: true } });

  await take("Started");

  expect(stepsOf(entries)).toMatchObject([
    { kind: "event", event: { reason: "Started" } },
    { kind: "pass", state: "Torn", actions: [{ verb: "mend", result: "held" }] },
  ]);
  expect(entries[1]).toMatchObject({ snapshot: { spec: { mode: "heal", ...engineSpec } } });
  expect([site.kubernetes.writes, site.ran]).toEqual([[], []]);
});

test("a quiet cluster adds nothing, and a fault that only a resync finds is recorded", async () => {
  const { site, entries, take } = recording();
  await take("Resync");
  await take("Resync");
  site.plans(broken());
  await take("Resync");

  expect(stepsOf(entries)).toMatchObject([{ state: "Healthy" }, { state: "Torn" }]);
});

test("a burst of events is all recorded, and costs two looks", async () => {
  const { site, entries, take } = recording();
  let looks = 0;
  site.membership.observe = async () => (looks += 1);

  await Promise.all(Array.from({ length: 50 }, () => take("Ready")));

  expect(entries.filter(({ kind }) => kind === "event")).toHaveLength(50);
  expect(looks).toBe(2);
});

test("a cluster that cannot be seen is warned of once, and recorded when it can", async () => {
  const { site, entries, warnings, take } = recording();
  site.kubernetes.before = () => Promise.reject(new Error("forbidden"));
  await take("Resync");
  await take("Resync");
  site.kubernetes.before = undefined;
  await take("Resync");

  expect(warnings).toEqual(["Could not record test/shop/cache: forbidden"]);
  expect(entries).toHaveLength(1);
});
