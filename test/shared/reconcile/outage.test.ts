import { expect, test } from "vitest";
import { KubernetesError } from "../../../shared/base/errors.ts";
import { unreachableFinding } from "../../../shared/engine-kit/answer.ts";
import { broken, healthy, repair, scriptedSite } from "./scripted.ts";

const down = { ...broken(), writable: false };
const throttled = () => Promise.reject(new KubernetesError(429, "too many requests"));

function outage() {
  const site = scriptedSite();
  site.plans(down);
  async function passAfter(seconds: number, observe: () => Promise<unknown> = async () => ({})) {
    site.advance(seconds * 1000);
    site.membership.observe = observe;
    return site.pass();
  }
  return { ...site, passAfter };
}

test("pages once writes have failed for two minutes, and asks to be woken then", async () => {
  const site = outage();
  await site.passAfter(0);
  const { pageDueMs } = await site.passAfter(100);
  expect([site.attention(), pageDueMs]).toEqual(["NoPersonNeeded", 20_000]);

  expect((await site.passAfter(20)).pageDueMs).toBeUndefined();
  expect(site.attention()).toBe("WritesDown");

  site.plans({ ...healthy, writable: true });
  await site.passAfter(1);
  expect(site.findingCodes()).toEqual([]);
});

test("a failed check restarts neither the outage's clock, a finding's, nor the time to heal", async () => {
  const site = outage();
  await site.passAfter(0);
  const { since } = site.status().findings![0]!;
  await site.passAfter(60, throttled);
  await site.passAfter(60);
  expect(site.status().findings).toMatchObject([{ code: "WritesDown" }, { code: "Torn", since }]);

  await site.passAfter(470, throttled);
  expect(site.attention()).toBe("WritesDown");
  site.plans({ ...healthy, writable: true });
  expect((await site.passAfter(10)).healedAfterMs).toBe(600_000);
});

test("an outage that began while checks failed is timed from the first of them", async () => {
  const site = outage();
  await site.passAfter(0, throttled);

  expect((await site.passAfter(100)).pageDueMs).toBe(20_000);
  await site.passAfter(20);
  expect(site.attention()).toBe("WritesDown");
});

test("a page does not end while writes fail, though its finding does", async () => {
  const site = outage();
  site.plans({ ...down, findings: [{ code: "Split", severity: "critical", message: "Two masters." }] });
  await site.passAfter(0);
  site.plans(down);
  await site.passAfter(5);
  await site.passAfter(5);

  expect(site.attention()).toBe("WritesDown");
});

test("a check that keeps failing pages", async () => {
  const site = outage();
  site.plans(healthy);
  expect((await site.passAfter(0, throttled)).pageDueMs).toBe(120_000);
  await site.passAfter(119, throttled);
  expect(site.attention()).toBe("NoPersonNeeded");
  await site.passAfter(1, throttled);
  expect(site.attention()).toBe("CheckFailed");
});

test("a page that stays open is journalled once", async () => {
  const site = outage();
  for (const seconds of [0, 120, 60, 60]) await site.passAfter(seconds);

  expect(site.entries.filter((entry) => entry.kind === "plan" && !entry.plan.ready)).toHaveLength(1);
});

const turnedAway = (cause: "denied" | "no-secret") => ({
  ...broken(),
  findings: [unreachableFinding("cache-0", { kind: "unreachable", cause, detail: "no" })],
});

test.each([
  ["AccessDenied", turnedAway("denied")],
  ["SecretMissing", turnedAway("no-secret")],
  ["ApprovalNeeded", broken(repair("force", { risk: "A member that may return is left out." }))],
  ["RepairKeepsBeingUndone", broken(repair("mend", { process: "a" }))],
])("%s may pass by itself, so it pages only once it has lasted", async (code, plan) => {
  const site = outage();
  site.plans(plan);
  for (const seconds of [0, 0, 0, 0, 119]) await site.passAfter(seconds);
  expect(site.attention()).toBe("NoPersonNeeded");

  await site.passAfter(1);
  expect(site.attention()).toBe(code);
});

test.each([
  ["pages nobody if the cluster heals by itself", { ...healthy, writable: true }, "NoPersonNeeded"],
  ["pages once it has lasted", broken(repair("failover")), "ApprovalNeeded"],
])("in approve mode, a plan that waits %s", async (_does, later, reason) => {
  const site = scriptedSite({ mode: "approve" });
  site.plans(broken(repair("failover")));
  const { pageDueMs } = await site.pass();
  expect([site.attention(), pageDueMs]).toEqual(["NoPersonNeeded", 120_000]);

  site.advance(120_000);
  site.plans(later);
  await site.pass();

  expect(site.attention()).toBe(reason);
});

test("an outage is timed from its event, if Reknit could not look until much later", async () => {
  const site = outage();
  const time = new Date(site.now()).toISOString();
  site.advance(110_000);

  const { pageDueMs } = await site.pass({ triggers: [{ id: "1", type: "member-changed", time }] });

  expect(pageDueMs).toBe(10_000);
});

test("an outage is timed from when its site went down, though another event had the first pass", async () => {
  const site = outage();
  const time = new Date(site.now()).toISOString();
  await site.passAfter(110);

  const { pageDueMs } = await site.pass({
    triggers: [{ id: "1", type: "changed", reason: "SiteReturned", time }],
  });

  expect(pageDueMs).toBe(10_000);
});
