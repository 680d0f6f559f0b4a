import { describe, expect, test } from "vitest";
import { all, healthySite, writes } from "./site.ts";

async function withStrayWrite() {
  const site = await healthySite();
  site.db.restart("db-0");
  const stray = `${site.db.at("db-0").uuid}:1`;
  site.db.commit(stray, "db-0");
  await site.run(5);
  return { ...site, stray };
}

describe("errant transactions", () => {
  test("are reported and recorded, and the member is cloned only after approval", async () => {
    const site = await withStrayWrite();
    expect([site.sent(), site.message("MemberDiverged")]).toEqual([[], expect.stringContaining(site.stray)]);
    expect(site.memory().forks).toMatchObject([{ pod: "db-0", extra: site.stray }]);

    site.db.commit(writes("11-20"), "db-1", "db-2");
    site.approve();
    await site.run(18);

    expect([site.sent(), site.db.groups(), site.findingCodes()]).toEqual([
      ["clone db-0", "join db-0"],
      [all],
      [],
    ]);
    expect(site.db.at("db-0").executed).toBe(writes("1-20"));
  });

  test("that grow make the approval lapse", async () => {
    const site = await withStrayWrite();
    site.approve();
    site.db.commit(`${site.stray}-2`, "db-0");

    await site.run(5);

    expect([site.sent(), site.findingCodes()]).toEqual([[], ["MemberDiverged", "ApprovalNeeded"]]);
  });

  test("that a person has applied to the group no longer keep the member out", async () => {
    const site = await withStrayWrite();
    site.db.commit(site.stray, "db-1", "db-2");

    await site.run(7);

    expect([site.sent(), site.db.groups()]).toEqual([["join db-0"], [all]]);
  });

  test("are forgotten when the volume is replaced", async () => {
    const site = await withStrayWrite();
    site.db.wipe("db-0");

    await site.run(7);

    expect(site.db.groups()).toEqual([all]);
  });

  test("do not make their member the one to bootstrap from", async () => {
    const site = await withStrayWrite();
    site.db.kill(...all);

    await site.run(8);

    expect([site.sent("bootstrap"), site.db.groups()]).toEqual([["bootstrap db-1"], [["db-1", "db-2"]]]);
  });

  test("under the group's name still keep the member out once the group has used the same numbers", async () => {
    const site = await healthySite();
    site.db.restart("db-0");
    site.db.commit(writes("11-12"), "db-0");
    await site.pass();
    site.db.commit(writes("11-20"), "db-1", "db-2");

    await site.run(8);

    expect([site.sent(), site.message("MemberDiverged")]).toEqual([
      [],
      expect.stringContaining(writes("11-12")),
    ]);
  });

  test("are not recorded for a commit that the group is still certifying", async () => {
    const site = await healthySite();
    site.db.restart("db-0");
    site.db.commit(writes("11"), "db-0");
    site.db.at("db-1").certifying = site.db.at("db-2").certifying = true;
    await site.run(3);
    expect(site.sent()).toEqual([]);

    site.db.commit(writes("11"), "db-1", "db-2");
    await site.run(7);
    expect(site.db.groups()).toEqual([all]);
  });

  test("can be kept, against a group that something else started on an empty member", async () => {
    const site = await healthySite();
    site.db.kill(...all);
    site.db.wipe("db-0");
    site.db.regroup(["db-0"]);
    await site.run(2);

    site.keepDataOf("db-1");
    await site.pass();
    expect(site.pendingSteps()).toEqual(["stop db-0"]);
    site.approve();
    await site.run(8);

    expect([site.sent("bootstrap"), site.db.at("db-0").executed]).toEqual([
      ["bootstrap db-1"],
      writes("1-10"),
    ]);
  });
});

test("an applier error is quoted, never retried, and mended by an approved clone", async () => {
  const site = await healthySite();
  site.db.restart("db-2");
  Object.assign(site.db.at("db-2"), { state: "ERROR", applierError: "error 1062: Duplicate entry" });

  await site.run(30);
  expect([site.sent(), site.message("ApplierFailed")]).toEqual([
    ["stop db-2"],
    expect.stringContaining("error 1062"),
  ]);

  site.approve();
  await site.run(18);
  expect(site.db.groups()).toEqual([all]);
});

describe("a split", () => {
  /** Each side takes one write, so their GTIDs are equal and their rows are not. */
  async function split() {
    const site = await healthySite();
    site.db.restart("db-0");
    site.db.regroup(["db-0"]);
    site.db.commit(writes("11"), ...all);
    return site;
  }

  test("is confirmed by a second look, and escalated (apecloud/kubeblocks#9265)", async () => {
    const site = await split();

    await site.pass();
    expect(site.findingCodes()).toEqual(["SplitSuspected"]);
    await site.run(5);
    expect([site.db.statements, site.message("SplitBrain")]).toEqual([
      [],
      expect.stringContaining("[db-0] and [db-1, db-2]"),
    ]);
  });

  test("is dropped if the second look shows one group", async () => {
    const site = await split();
    await site.pass();
    site.db.regroup(all);

    await site.pass();

    expect(site.membership().state).toBe("Healthy");
  });

  test.each([1, 2])(
    "seen %i times is remembered after a side restarts, and equal GTIDs merge nothing",
    async (looks) => {
      const site = await split();
      await site.run(looks);
      site.db.restart("db-0");

      await site.run(10);

      expect([site.sent(), site.findingCodes()]).toEqual([[], ["SplitBrain"]]);
    },
  );

  test("ends when a person picks a side, and approves first that and then each clone", async () => {
    const site = await split();
    site.keepDataOf("db-2");
    await site.run(5);
    expect([site.sent(), site.message("ApprovalNeeded")]).toEqual([
      [],
      expect.stringContaining("Writes that only db-0 took will be lost"),
    ]);

    site.approve();
    await site.run(10);
    expect([site.sent(), site.db.groups()]).toEqual([["stop db-0"], [["db-1", "db-2"]]]);

    site.approve();
    await site.run(18);
    expect([site.sent(), site.db.groups()]).toEqual([["stop db-0", "clone db-0", "join db-0"], [all]]);
  });
});

test.each([
  ["would clone over them", writes("1-5")],
  ["would mix them with the group's", ""],
])("a member whose tables have no GTIDs is not joined where that %s", async (_harm, purged) => {
  const site = await healthySite();
  site.db.wipe("db-0");
  site.db.at("db-0").hasTables = true;
  for (const pod of ["db-1", "db-2"]) site.db.at(pod).purged = purged;

  await site.run(7);
  expect([site.sent(), site.findingCodes()]).toEqual([[], ["MemberNotBlank", "ApprovalNeeded"]]);

  site.approve();
  await site.run(18);
  expect([site.sent(), site.db.groups()]).toEqual([["clone db-0", "join db-0"], [all]]);
});

test("a blank member that is given tables after the pass looked is not joined", async () => {
  const site = await healthySite();
  site.db.wipe("db-0");
  site.kubernetes.before = ({ verb }) => {
    if (verb === "status") site.db.at("db-0").hasTables = true;
  };

  await site.run(7);

  expect(site.sent()).toEqual([]);
});

test("a keepDataOf that names no member is reported", async () => {
  const site = await withStrayWrite();
  site.keepDataOf("db0");

  await site.pass();

  expect(site.message("KeepDataOfUnknown")).toMatch(/db0.*db-0, db-1, db-2/);
});
