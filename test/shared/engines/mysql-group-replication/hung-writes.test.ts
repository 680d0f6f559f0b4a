import { expect, test } from "vitest";
import { all, healthySite, type Site, writes } from "./site.ts";

/** db-1 crashes and restarts, and the other two never expel it. */
async function jammedSite({ hangs = true, showsHeartbeat = true } = {}) {
  const site = await healthySite();
  site.db.showsHeartbeat = showsHeartbeat;
  if (!showsHeartbeat) for (const pod of all) site.db.at(pod).lastAgreed = undefined;
  site.db.jam("db-0", hangs);
  site.db.kill("db-1");
  return site;
}

test("stops a group that hangs behind its majority, and starts it again from the member that holds most", async () => {
  const site = await jammedSite();
  site.db.commit(writes("11"), "db-1");

  await site.run(44);
  expect(site.sent()).toEqual([]);

  expect(await site.pagesIn(70)).toEqual([]);
  expect(site.sent()).toEqual(["stop db-0", "stop db-2", "bootstrap db-1", "join db-0", "join db-2"]);
  expect([site.db.groups(), site.membership().state]).toEqual([[all], "Healthy"]);
  expect(site.memory().stall).toBeUndefined();
});

test.each([true, false])(
  "stops a survivor whose view goes on showing a member that has left (heartbeat: %s)",
  async (showsHeartbeat) => {
    const site = await jammedSite({ showsHeartbeat });
    site.db.at("db-0").staleView = site.db.viewOf("db-0");
    site.db.restart("db-2");

    expect(await site.pagesIn(70)).toEqual([]);

    expect([site.sent("stop"), site.db.groups()]).toEqual([["stop db-0"], [all]]);
  },
);

test("cuts an auto-rejoin short when there is no group to rejoin", async () => {
  const site = await healthySite();
  site.db.kill(...all);
  Object.assign(site.db.at("db-2"), { state: "ERROR", activity: "auto-rejoin" });

  expect(await site.pagesIn(50)).toEqual([]);

  expect([site.sent("stop"), site.db.groups()]).toEqual([["stop db-2"], [all]]);
});

test("leaves an idle group alone while its heartbeat goes on, and asks for a person", async () => {
  const site = await jammedSite({ hangs: false });

  expect(await site.pagesIn(120, 5)).toEqual([]);
  await site.run(2);

  expect([site.pages(), site.sent()]).toEqual([["ExpulsionPending"], []]);
  expect(site.message("ExpulsionPending")).toContain("db-1");
});

test("leaves a group with no heartbeat to show alone while it commits", async () => {
  const site = await jammedSite({ hangs: false, showsHeartbeat: false });

  for (let write = 11; write < 20; write++) {
    site.db.commit(writes(String(write)), "db-0", "db-2");
    await site.pagesIn(15, 5);
  }

  expect([site.pages(), site.sent()]).toEqual([["ExpulsionPending"], []]);
});

test("asks before it stops a group that may only be idle", async () => {
  const site = await jammedSite({ showsHeartbeat: false });

  expect(await site.pagesIn(120, 5)).toEqual([]);
  await site.run(2);
  expect([site.pages(), site.sent()]).toEqual([["ExpulsionPending"], []]);
  expect(site.message("ApprovalNeeded")).toContain("hung or only idle");

  site.approve();
  await site.run(60);
  expect(site.db.groups()).toEqual([all]);
});

test("asks before it stops an InnoDB Cluster", async () => {
  const site = await jammedSite();
  site.db.at("db-0").shellManaged = true;

  await site.run(50);

  expect([site.pendingSteps(), site.sent()]).toEqual([["stop db-0", "stop db-2"], []]);
});

test.each([
  ["a member does not answer", (site: Site) => (site.db.at("db-1").answers = false)],
  ["a member has lost its volume", (site: Site) => site.db.wipe("db-1")],
  [
    "no member holds every commit",
    (site: Site) => [site.db.commit(writes("11"), "db-0"), site.db.commit(writes("12"), "db-2")],
  ],
])("stops nobody, and asks for a person, if %s", async (_why, fault) => {
  const site = await jammedSite();
  fault(site);

  await site.pagesIn(125, 5);

  expect([site.pages(), site.sent()]).toEqual([expect.arrayContaining(["ExpulsionPending"]), []]);
});

test("asks for a person if a stale view cannot be ended", async () => {
  const site = await jammedSite();
  site.db.at("db-0").staleView = site.db.viewOf("db-0");
  site.db.restart("db-2");
  site.db.at("db-1").answers = false;

  expect(await site.pagesIn(120, 5)).toEqual([]);
  await site.run(2);

  expect([site.pages(), site.sent()]).toEqual([expect.arrayContaining(["ViewStale", "WritesDown"]), []]);
});

test("asks for a person if an auto-rejoin goes on while a member cannot be seen", async () => {
  const site = await healthySite();
  site.db.kill(...all);
  site.db.at("db-2").activity = "auto-rejoin";
  site.db.at("db-1").answers = false;

  expect(await site.pagesIn(120, 5)).toEqual([]);
  await site.run(2);

  expect([site.pages(), site.sent()]).toEqual([expect.arrayContaining(["MemberBusy", "WritesDown"]), []]);
});

test("goes on asking for a person if it may only observe, though the lost member keeps restarting", async () => {
  const site = await jammedSite();
  site.edit({ mode: "observe" });

  for (const expected of [false, true, true]) {
    await site.pagesIn(70, 5);
    expect([site.pages().includes("WritesDown"), site.membership().state]).toEqual([expected, "Hung"]);
    site.db.kill("db-1");
  }

  expect(site.sent()).toEqual([]);
});

test("leaves a group to come back by itself from a stall of half a minute, as real ones do", async () => {
  const site = await healthySite();
  const unjam = site.db.jam("db-0", true);
  site.db.kill("db-1");

  await site.run(35);
  unjam();
  await site.run(30);

  expect([site.sent(), site.db.groups().flat().toSorted()]).toEqual([["join db-1"], all]);
});

test("its own attempts to join another member do not put off the stop", async () => {
  const five = [...all, "db-3", "db-4"];
  const site = await healthySite(five);
  site.db.restart("db-4");
  site.db.jam("db-0", true);
  site.db.kill("db-1");

  await site.run(150);

  expect([site.sent("stop"), site.db.groups()]).toEqual([["stop db-0", "stop db-2", "stop db-3"], [five]]);
});

test("an idle group that has only let a diverged member in is not hung", async () => {
  const site = await healthySite();
  site.db.showsHeartbeat = false;
  for (const pod of all) site.db.at(pod).lastAgreed = undefined;
  site.db.restart("db-1");
  site.db.commit(writes("11"), "db-1");
  await site.run(3);
  site.db.regroup(all);

  await site.run(70);

  expect(site.membership().pendingPlan?.actions).toMatchObject([{ verb: "stop", target: { name: "db-1" } }]);
});

test("says why members fall silent while they stop, and asks for a person if one stays so", async () => {
  const site = await jammedSite();
  await site.run(50);
  expect(site.message("MemberBusy")).toMatch(/db-0 was told to stop/);

  site.db.at("db-0").pending!.until = Infinity;
  expect(await site.pagesIn(70, 5)).toEqual([]);

  expect(await site.pagesIn(50, 5)).toContain("WritesDown");
  expect(site.findingCodes()).toContain("BootstrapBlocked");
});

test("a member that has stopped is not excused when it falls silent again", async () => {
  const site = await jammedSite();
  await site.run(114);
  expect(site.db.groups()).toEqual([all]);

  site.db.kill("db-0", "db-1");
  // It times out, as one that is frozen does.
  site.db.at("db-0").activity = "force";
  await site.run(20);

  expect([site.membership().state, site.message("MemberBusy")]).toEqual(["QuorumLost", undefined]);
});

test("stops no more members once the group agrees again", async () => {
  const site = await jammedSite();
  site.db.before = (_pod, sql) => sql.startsWith("STOP") && (site.db.at("db-2").lastAgreed = "just now");

  await site.run(46);

  expect(site.sent("stop")).toEqual(["stop db-0"]);
});

test("notices a group that hangs while every member is ONLINE, and starts it again", async () => {
  const site = await healthySite();
  site.db.jam("db-0", true);
  site.advance(30_000);

  await site.pass();
  expect([site.plan().writable, site.findingCodes()]).toEqual([false, ["WritesHang"]]);

  expect(await site.pagesIn(100)).toEqual([]);
  expect([site.sent("stop").length, site.db.takesWrites("db-0"), site.db.groups()]).toEqual([3, true, [all]]);
});

test("only reports such a group in observe mode", async () => {
  const site = await healthySite();
  site.edit({ mode: "observe" });
  site.db.jam("db-0", true);

  expect(await site.pagesIn(150, 10)).toContain("WritesHang");
  expect(site.db.statements).toEqual([]);
});

test("stops nobody for commits that wait while the heartbeat goes on, and asks for a person", async () => {
  const site = await healthySite();
  site.db.singlePrimary = "db-0";
  site.db.at("db-0").commitsWait = true;

  expect(await site.pagesIn(120, 20)).toEqual([]);
  expect(await site.pagesIn(1)).toContain("WritesHang");
  expect([site.plan().writable, site.db.statements]).toEqual([false, []]);
});

test("an outage counts the ten seconds that it takes for a silent heartbeat to show", async () => {
  const site = await healthySite();
  site.db.jam("db-0", true);
  site.advance(60_000);

  await site.pass();

  expect(Date.parse(site.membership().unwritableSince!)).toBe(site.now() - 10_000);
});
