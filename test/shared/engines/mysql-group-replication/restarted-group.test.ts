import { describe, expect, test } from "vitest";
import { all, healthySite, type Site, writes } from "./site.ts";

// A group that someone else starts from a stale member gives the numbers that it lacks to other writes. By their GTIDs,
// the members that were ahead then seem to be behind, and MySQL lets them join.

const others = ["db-1", "db-2"];

function setOthersAnswering({ db }: Site, answers: boolean) {
  for (const pod of others) db.at(pod).answers = answers;
}

/** db-0 drops out, and the other two commit ten more before they end. */
async function outageWithStaleSurvivor({ seen }: { seen: boolean }) {
  const site = await healthySite();
  site.db.restart("db-0");
  site.db.commit(writes("11-20"), ...others);
  site.db.kill(...others);
  setOthersAnswering(site, false);
  if (seen) await site.run(2);
  return site;
}

async function startFrom(site: Site, pod: string) {
  site.db.regroup([pod]);
  site.db.commit(writes("1-50"), pod);
  await site.run(2);
  setOthersAnswering(site, true);
}

test("keeps out the members that were ahead of the one that a group was started from, and pages at once", async () => {
  const site = await outageWithStaleSurvivor({ seen: true });
  await startFrom(site, "db-0");

  expect(await site.pagesIn(20)).toContain("MemberDiverged");
  expect(site.sent("join")).toEqual([]);
  expect(site.message("MemberDiverged")).toContain(writes("11-20"));
});

test("keeps them out if it never saw what the group was started from, and pages unless someone joins them", async () => {
  const site = await outageWithStaleSurvivor({ seen: false });
  await startFrom(site, "db-0");

  expect(await site.pagesIn(60, 5)).toEqual([]);
  expect(await site.pagesIn(80, 5)).toContain("MemberDiverged");
  expect(site.sent("join")).toEqual([]);
  expect(site.message("MemberDiverged")).toContain("cannot tell");
});

test("reports the commits that it had seen as lost, though the new group has used their numbers", async () => {
  const site = await healthySite();
  site.db.restart("db-0");
  site.db.commit(writes("11-20"), ...others);
  site.db.kill(...others);
  site.edit({ paused: true });
  await site.run(2);
  setOthersAnswering(site, false);

  await startFrom(site, "db-0");

  expect(site.losses().map(({ message }) => message)).toEqual([expect.stringContaining(writes("11-20"))]);
});

test("rejoins the others to a group that was started from the most complete member", async () => {
  const site = await healthySite();
  site.db.commit(writes("11-20"), ...all);
  site.db.kill(...all);
  setOthersAnswering(site, false);
  await site.run(2);
  await startFrom(site, "db-0");

  expect(await site.pagesIn(30)).toEqual([]);
  expect(site.db.groups()).toEqual([all]);
});

describe("when the members were not all seen before the start", () => {
  /** `stale` lacks ten commits that the others have, and every server has stopped. */
  async function outage(stale: string, unseen?: string) {
    const site = await healthySite();
    const ahead = all.filter((pod) => pod !== stale);
    site.db.restart(stale);
    site.db.commit(writes("11-20"), ...ahead);
    site.db.kill(...ahead);
    site.edit({ paused: true });
    if (unseen) site.db.at(unseen).answers = false;
    await site.run(2);
    if (unseen) site.db.at(unseen).answers = true;
    site.edit({ paused: false });
    return site;
  }

  function start({ db }: Site, ...members: string[]) {
    db.regroup(members);
    db.commit(writes("1-50"), ...members);
  }

  test("joins nobody to a group whose founder it did not see", async () => {
    const site = await outage("db-0", "db-0");
    start(site, "db-0");

    expect(await site.pagesIn(140, 5)).toContain("MemberDiverged");
    expect(site.sent("join")).toEqual([]);
  });

  test("reports no loss for a stale member that has joined a founder that it did not see", async () => {
    const site = await outage("db-1", "db-0");
    start(site, "db-0", "db-1");

    expect(await site.pagesIn(30, 5)).toEqual([]);
  });

  test("reports the loss when a member that was ahead has joined a stale primary by itself", async () => {
    const site = await outage("db-0");
    site.db.singlePrimary = "db-0";
    start(site, "db-0", "db-1");

    expect(await site.pagesIn(30, 5)).toEqual(expect.arrayContaining(["DataLost", "MemberDiverged"]));
    expect(site.sent("join")).toEqual([]);
  });
});

describe("a member that the group was started without", () => {
  /** db-0 and db-1 are a new group, and db-2 does not answer. */
  async function startedWithoutOne(ahead?: string) {
    const site = await healthySite();
    if (ahead) site.db.commit(writes(ahead), "db-2");
    site.db.kill(...all);
    site.db.at("db-2").answers = false;
    await site.run(2);
    site.db.regroup(["db-0", "db-1"]);
    await site.run(2);
    return site;
  }

  /** No pass sees db-2 join the group and outlast the others. */
  function joinUnseenAndCommit({ db }: Site) {
    db.commit(writes("11-20"), "db-2");
    db.at("db-2").answers = true;
  }

  test("holds the next start back, and pages, once it has commits that the others lack", async () => {
    const site = await startedWithoutOne();
    site.db.kill("db-0", "db-1");
    joinUnseenAndCommit(site);

    expect(await site.pagesIn(30)).toContain("MemberDiverged");
    expect(site.message("MemberDiverged")).toContain("Keep its data");
    expect(site.message("BootstrapBlocked")).toContain(writes("11-20"));
    expect(site.sent("bootstrap")).toEqual([]);
  });

  test("holds a forced quorum back too", async () => {
    const site = await startedWithoutOne();
    site.db.kill("db-1");
    joinUnseenAndCommit(site);

    expect(await site.pagesIn(30)).toContain("MemberDiverged");
    expect(site.sent("force-quorum", "bootstrap")).toEqual([]);
  });

  test("gives the group those commits once a person names it", async () => {
    const site = await startedWithoutOne();
    site.db.kill("db-0", "db-1");
    joinUnseenAndCommit(site);
    site.keepDataOf("db-2");
    await site.run(2);
    site.approve();
    await site.run(10);

    expect(site.sent("bootstrap")).toEqual(["bootstrap db-2"]);
  });

  test("holds nothing back with what it was seen to have while the group served", async () => {
    const site = await startedWithoutOne("11-20");
    site.db.at("db-2").answers = true;
    await site.run(2);
    site.db.kill("db-0", "db-1");
    await site.run(30);

    expect(site.db.groups()).toEqual([["db-0", "db-1"]]);
  });

  test("holds nothing back with the commits that a person has chosen to leave out", async () => {
    const site = await healthySite();
    site.db.commit(writes("11-20"), "db-2");
    site.db.commit("bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb:1", "db-0");
    site.db.kill(...all);
    site.keepDataOf("db-0");
    await site.run(2);
    site.approve();
    await site.pass();
    expect(site.sent("bootstrap")).toEqual(["bootstrap db-0"]);

    site.db.kill("db-0");
    await site.run(2);

    expect(site.message("BootstrapBlocked")).toBeUndefined();
    expect(site.message("MemberDiverged")).toContain("never committed");
  });
});
