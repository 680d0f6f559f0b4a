import { expect, test } from "vitest";
import { all, healthySite, type Site, writes } from "./site.ts";

function restoreBackup({ db }: Site, range: string) {
  db.kill(...all);
  for (const pod of all) db.at(pod).executed = writes(range);
}

test("a group that something else starts from a backup is reported once", async () => {
  const site = await healthySite();
  restoreBackup(site, "1-6");
  site.db.regroup(all);

  await site.run(3);

  expect(site.losses()).toMatchObject([
    { severity: "critical", message: expect.stringMatching(/lacks 4 transactions .*:7-10/) },
  ]);
  expect(site.pages()).toEqual(["DataLost"]);
});

test("a group is not started unasked from volumes that have gone back in time", async () => {
  const site = await healthySite();
  restoreBackup(site, "1-6");

  await site.run(5);

  expect([site.sent(), site.message("DataLost")]).toEqual([[], expect.stringContaining(writes("7-10"))]);
});

test("what an approved bootstrap leaves out is reported, though the group uses those numbers again at once", async () => {
  const site = await healthySite();
  site.db.commit(writes("11-12"), "db-1", "db-2");
  site.db.kill(...all);
  site.db.at("db-0").answers = false;
  await site.pass();
  site.db.at("db-0").answers = true;
  for (const pod of ["db-1", "db-2"]) site.db.wipe(pod);
  site.keepDataOf("db-0");
  await site.pass();

  site.approve();
  await site.run(1);
  site.db.commit(writes("11-99"), ...site.db.groups()[0]!);
  await site.run(14);

  expect(site.losses()).toMatchObject([{ message: expect.stringContaining(writes("11-12")) }]);
});

test("what the side that is given up had committed is reported", async () => {
  const site = await healthySite();
  site.db.restart("db-0");
  site.db.regroup(["db-0"]);
  site.db.commit(writes("11-13"), "db-0");
  site.keepDataOf("db-2");
  await site.run(3);

  site.approve();
  await site.run(3);

  expect(site.losses()).toMatchObject([{ message: expect.stringContaining(writes("11-13")) }]);
});

test.each([
  [
    "the others cannot be seen",
    (site: Site) => (site.db.at("db-1").answers = site.db.at("db-2").answers = false),
  ],
  [
    "it still certifies what they committed before they left",
    (site: Site) => [
      site.db.restart("db-1"),
      site.db.restart("db-2"),
      (site.db.at("db-0").certifying = true),
    ],
  ],
])("a member that lags is no loss while %s", async (_when, fault) => {
  const site = await healthySite();
  site.db.commit(writes("11"), "db-1", "db-2");
  site.advance(3_600_000);
  await site.pass();
  fault(site);

  await site.run(3);

  expect([site.memory().committed?.gtids, site.losses()]).toEqual([writes("1-11"), []]);
});

test("a busy group's transactions are recorded every five minutes, and not in each pass", async () => {
  const site = await healthySite();
  await site.pass();
  site.kubernetes.writes.length = 0;

  for (let minute = 1; minute <= 11; minute++) {
    site.advance(60_000);
    site.db.commit(writes(String(10 + minute)), ...all);
    await site.pass();
  }

  expect([site.kubernetes.writes.length, site.memory().committed?.gtids]).toEqual([2, writes("1-20")]);
});
