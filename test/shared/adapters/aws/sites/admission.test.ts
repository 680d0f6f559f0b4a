import { expect, test } from "vitest";
import { listDeadLetters } from "../../../../../shared/adapters/aws/dead-letters.ts";
import { registeredSites, siteCacheMs } from "../../../../../shared/adapters/aws/sites/admission.ts";
import { Refused } from "../../../../../shared/fleet/sites/site.ts";
import { newEvent } from "../../../../../shared/model/event.ts";
import { reconcileOn } from "../../../../../shared/runtime/handler.ts";
import { metered } from "../../../../../shared/runtime/meter.ts";
import { openAws } from "../../../runtime/backends.ts";
import { rigOn } from "../../../runtime/rig.ts";
import { forwarderId, siteRecord } from "./records.ts";

const [ownId, operatorId, lyonId] = [
  "AROAFUNCTION000000001",
  "AROAOPERATOR000000001",
  "AIDALYON0000000000001",
];

function fleet() {
  const records = new Map([
    ["paris", siteRecord("paris", { operators: [{ id: operatorId }] })],
    ["lyon", siteRecord("lyon", { sender: { id: lyonId } })],
  ]);
  const table = { reads: 0, down: false, now: 0 };
  const sites = registeredSites({
    registry: {
      async get(name) {
        if (table.down) throw new Error("Throttled.");
        table.reads += 1;
        return structuredClone(records.get(name));
      },
    },
    tokens: () => Promise.reject(new Error("Admitting needs no token.")),
    ownRoleIds: [ownId],
    now: () => table.now,
  });
  return { records, table, sites };
}

test.each([
  ["paris", `${forwarderId}:eks-prod-reknit-1`],
  ["paris", `${operatorId}:on-call@example.com`],
  ["lyon", lyonId],
  ["lyon", `${ownId}:reknit-pod-deleted`],
])("%s takes events from %s", async (site, sender) => {
  await expect(fleet().sites.admit(site, sender)).resolves.toHaveProperty("connect");
});

test.each([
  ["another site's forwarder", "lyon", `${forwarderId}:pod`],
  ["another site's operator", "lyon", `${operatorId}:on-call`],
  ["a session named after the forwarder", "paris", `AROASTRANGER000000001:${forwarderId}`],
  ["an id that only starts alike", "paris", `${forwarderId}X:pod`],
  ["an empty sender", "paris", ""],
  ["no sender", "paris", undefined],
  ["Reknit itself, for an unknown site", "oslo", `${ownId}:reknit-sweep`],
])("refuses %s, with a cold cache or a warm one", async (_, site, sender) => {
  const { sites } = fleet();
  await expect(sites.admit(site, sender)).rejects.toThrow(Refused);
  await sites.open(site);
  await expect(sites.admit(site, sender)).rejects.toThrow(Refused);
});

test("a removed site is served from the cache only briefly", async () => {
  const { sites, records, table } = fleet();
  await sites.admit("lyon", lyonId);
  records.delete("lyon");

  await sites.admit("lyon", lyonId);
  expect(table.reads).toBe(1);
  table.now += siteCacheMs;
  await expect(sites.admit("lyon", lyonId)).rejects.toThrow(/Unknown site "lyon"/);
  expect(await sites.open("lyon")).toBeUndefined();
});

test("a new site or sender is let in at once", async () => {
  const { sites, records } = fleet();
  await sites.admit("lyon", lyonId);
  await expect(sites.admit("oslo", forwarderId)).rejects.toThrow(Refused);

  for (const name of ["lyon", "oslo"]) {
    records.set(name, siteRecord(name));
    await expect(sites.admit(name, forwarderId)).resolves.toHaveProperty("connect");
  }
});

test("a site keeps its token and connections until its record changes", async () => {
  const { sites, records, table } = fleet();
  const first = await sites.open("paris");

  table.now += siteCacheMs;
  expect(await sites.open("paris")).toBe(first);
  records.set("paris", siteRecord("paris", { server: { url: "https://127.0.0.1:10" } }));
  table.now += siteCacheMs;
  expect(await sites.open("paris")).not.toBe(first);
});

test("a table that is down is a reason to try again, not to refuse", async () => {
  const { sites, table } = fleet();
  table.down = true;

  expect(await sites.admit("lyon", lyonId).catch((error) => error)).not.toBeInstanceOf(Refused);
});

test("a stranger's event runs no pass: it is a dead letter with its reason, logged and counted", async () => {
  const backend = await openAws();
  const { runtime, passes, logged } = rigOn(backend);
  let refusals = 0;
  const meter = { pass() {}, lockWait() {}, refusal: () => void (refusals += 1) };
  const handler = reconcileOn("pod-deleted", metered({ ...runtime, sites: fleet().sites }, meter));
  const event = newEvent("pod-deleted", { site: "paris", namespace: "shop", name: "cache" }, {});
  const record = { messageId: "m", body: JSON.stringify(event), attributes: { SenderId: lyonId } };

  const answer = await handler({ Records: [record] }, { getRemainingTimeInMillis: () => 30_000 });

  expect([answer.batchItemFailures, passes, refusals]).toEqual([[], [], 1]);
  expect(logged).toMatchObject([{ eventIds: [event.id] }]);
  expect((await listDeadLetters(backend.aws.queues, { functions: ["pod-deleted"] })).letters).toMatchObject([
    { event: { id: event.id }, reason: `${lyonId} may not send for site "paris".` },
  ]);
});
