import { expect, test } from "vitest";
import { all, healthySite, writes } from "./site.ts";

test("after two abrupt deaths the survivor is forced, and only then do the rest join (percona/percona-server-mysql-operator#725)", async () => {
  const site = await healthySite();
  site.db.kill("db-0", "db-1");
  const intents: unknown[] = [];
  site.db.before = (_pod, sql) => {
    if (sql.endsWith("force_members = ?")) intents.push(site.memory().intent);
  };

  await site.run(18);

  expect([site.sent(), site.db.groups()]).toEqual([["force-quorum db-2", "join db-0", "join db-1"], [all]]);
  expect(intents).toMatchObject([{ command: "force-quorum", pod: "db-2" }]);
  expect(Object.keys(site.memory())).toEqual(["formed", "committed", "rejoins"]);
});

test("a survivor is forced each time that the others crash, however often", async () => {
  const site = await healthySite();

  for (let crash = 0; crash < 5; crash++) {
    site.db.kill("db-0", "db-1");
    expect([await site.pagesIn(40), site.db.groups()]).toEqual([[], [all]]);
  }

  expect(site.sent("force-quorum")).toHaveLength(5);
});

test("a survivor that is silent while it is forced raises no alarm", async () => {
  const site = await healthySite();
  site.db.kill("db-0", "db-1");

  await site.run(3);

  expect([site.membership().state, site.findingCodes()]).toEqual(["Settling", ["MemberBusy"]]);
});

test("two survivors of five are both kept", async () => {
  const five = [...all, "db-3", "db-4"];
  const site = await healthySite(five);
  site.db.kill(...all);

  await site.run(23);

  expect(site.db.statements.find(({ sql }) => sql.endsWith("force_members = ?"))?.parameters).toEqual([
    "db-3.db:33061,db-4.db:33061",
  ]);
  expect(site.db.groups()).toEqual([five]);
});

test("nothing is joined or forced while the survivor has not noticed the deaths", async () => {
  const site = await healthySite();
  site.db.at("db-2").staleView = site.db.viewOf("db-2");
  site.db.kill("db-0", "db-1");

  await site.run(5);

  expect([site.sent(), site.membership().state]).toEqual([[], "Settling"]);
});

test("a member that cannot be seen blocks a forced quorum, and is named", async () => {
  const site = await healthySite();
  site.db.kill("db-0", "db-1");
  site.db.at("db-1").answers = false;

  await site.run(40);
  expect([site.sent(), site.message("QuorumBlocked")]).toEqual([
    [],
    expect.stringContaining("cannot see db-1 (port 3306 refuses connections)"),
  ]);

  site.db.at("db-1").answers = true;
  await site.run(18);
  expect(site.db.groups()).toEqual([all]);
});

test("a wiped member blocks it too while its old server may run on a silent node", async () => {
  const site = await healthySite();
  site.db.kill("db-0");
  site.db.wipe("db-1", false);
  site.setNodeReady("Unknown");

  await site.run(5);

  expect([site.sent(), site.message("QuorumBlocked")]).toEqual([
    [],
    expect.stringContaining("cannot see db-1"),
  ]);
});

test.each([
  { held: "nothing more", own: "1-10", groups: [all] },
  { held: "writes whose numbers the group has since used", own: "11-12", groups: [["db-0", "db-2"]] },
])("forced past an unseen member on approval, it comes back holding $held", async ({ own, groups }) => {
  const site = await healthySite();
  site.db.kill("db-0", "db-1");
  site.db.commit(writes(own), "db-1");
  site.db.at("db-1").answers = false;
  await site.run(2);
  site.approve();
  await site.run(12);
  site.db.commit(writes("11-20"), "db-0", "db-2");

  site.db.at("db-1").answers = true;
  await site.run(8);

  expect(site.db.groups()).toEqual(groups);
});

test("if those that were forced past have carried on, that is a split, even once the forced side is down", async () => {
  const site = await healthySite();
  site.db.regroup(["db-0", "db-1"]);
  site.db.at("db-0").answers = site.db.at("db-1").answers = false;
  await site.run(2);
  site.approve();
  await site.run(7);
  site.db.kill("db-2");

  site.db.at("db-0").answers = site.db.at("db-1").answers = true;
  await site.run(20);

  expect([site.sent(), site.findingCodes()]).toEqual([["force-quorum db-2"], ["SplitBrain"]]);
});

test("a survivor that missed a commit is not forced: the group starts again from the member that has it", async () => {
  const site = await healthySite();
  site.db.commit(writes("11"), "db-1");
  site.db.kill("db-0", "db-1");

  await site.run(15);

  expect(site.sent()).toEqual(["stop db-2", "bootstrap db-1", "join db-0", "join db-2"]);
  expect(site.db.at("db-2").executed).toBe(writes("1-11"));
});

test("a member with a write of its own makes a forced quorum wait for approval", async () => {
  const site = await healthySite();
  site.db.kill("db-0", "db-1");
  site.db.commit(`${site.db.at("db-0").uuid}:1`, "db-0");

  await site.run(5);

  expect([site.sent(), site.pages()]).toEqual([[], ["QuorumBlocked", "ApprovalNeeded"]]);
});

test("members that all run and cannot reach each other are not forced", async () => {
  const site = await healthySite();
  for (const pod of all) {
    const { uuid } = site.db.at(pod);
    site.db.at(pod).staleView = site.db
      .viewOf(pod)
      .map((peer) => (peer.uuid === uuid ? peer : { ...peer, state: "UNREACHABLE" }));
  }

  await site.run(5);

  expect([site.sent(), site.findingCodes()]).toEqual([[], ["Partitioned"]]);
});

test("force_members that was left set is cleared before a START", async () => {
  const site = await healthySite();
  site.db.restart("db-0");
  site.db.at("db-0").forcedMembers = "db-0.db:33061";

  await site.run(8);

  expect([site.sent(), site.db.groups()]).toEqual([["clear-forced-members db-0", "join db-0"], [all]]);
});
