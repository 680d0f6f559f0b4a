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
