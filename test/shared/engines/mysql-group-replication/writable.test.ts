import { expect, test } from "vitest";
import { all, healthySite, type Site } from "./site.ts";

const everyMember = (change: object) => (site: Site) =>
  all.map((pod) => Object.assign(site.db.at(pod), change));

test.each([
  ["one member is out", true, (site: Site) => site.db.restart("db-0")],
  ["the majority is lost", false, (site: Site) => site.db.kill("db-0", "db-1")],
  ["every member has restarted", false, (site: Site) => site.db.kill(...all)],
  ["nobody answers", false, everyMember({ answers: false })],
  ["every primary is super_read_only", false, everyMember({ superReadOnly: true })],
  ["every primary is in offline_mode", false, everyMember({ offlineMode: "set-by-user" })],
])("when %s, writable is %s", async (_fault, writable, fault) => {
  const site = await healthySite();
  expect(site.plan().writable).toBe(true);

  fault(site);
  await site.pass();

  expect(site.plan()).toMatchObject({ writable, ready: false });
});

test.each([
  [{ superReadOnly: true }, "super_read_only"],
  [{ readOnly: true }, "read_only"],
  [{ offlineMode: "set-by-user" }, "offline_mode"],
])("a single primary with %o pages, and is left as it is (oracle/mysql-operator#257)", async (set, name) => {
  const site = await healthySite();
  site.db.singlePrimary = "db-1";
  Object.assign(site.db.at("db-1"), set);

  expect(await site.pagesIn(150, 30)).toContain("NoWritableMember");
  expect(site.message("NoWritableMember")).toContain(`db-1 has ${name}=ON`);
  expect([site.plan().writable, site.db.statements]).toEqual([false, []]);
});

test("a read-only primary that replicates from another cluster is healthy", async () => {
  const site = await healthySite();
  site.db.singlePrimary = "db-1";
  Object.assign(site.db.at("db-1"), { superReadOnly: true, replicates: true });

  await site.run(2);

  expect(site.plan()).toMatchObject({ writable: true, ready: true });
});
