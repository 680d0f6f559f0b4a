import { describe, expect, test } from "vitest";
import { KubernetesError } from "../../../../shared/base/errors.ts";
import { pods, statefulClusters, statefulSets } from "../../../../shared/kubernetes/resources.ts";
import { all, blankSite, healthySite, writes } from "./site.ts";

describe("forming", () => {
  test("blank members become one group, and keep a recovery channel that they have", async () => {
    const site = blankSite();
    site.db.at("db-1").hasRecoveryUser = true;

    await site.run(14);

    expect([site.sent(), site.db.groups()]).toEqual([["bootstrap db-0", "join db-1", "join db-2"], [all]]);
    expect(site.db.statements.filter(({ sql }) => sql.startsWith("CHANGE")).map(({ pod }) => pod)).toEqual([
      "db-0",
      "db-2",
    ]);
    expect(Object.keys(site.memory())).toEqual(["formed", "rejoins"]);
  });

  test("waits for every member, and leaves the rest writable for their own setup", async () => {
    const site = blankSite();
    site.kubernetes.remove(pods, "db-2");

    await site.run(5);

    expect([site.db.statements, site.message("BootstrapBlocked")]).toEqual([
      [],
      expect.stringContaining("db-2 (the pod does not exist)"),
    ]);
  });

  test("waits while it is unknown how many members there should be", async () => {
    const site = blankSite();
    site.kubernetes.remove(pods, "db-2");
    site.failLists("StatefulSet");

    await site.run(5);

    expect([site.db.statements, site.message("BootstrapBlocked")]).toEqual([
      [],
      expect.stringContaining("StatefulSets"),
    ]);
  });

  test("from tables that have no GTIDs has the blank members cloned, and overwrites no other tables", async () => {
    const site = blankSite();
    site.db.at("db-1").hasTables = site.db.at("db-2").hasTables = true;
    site.keepDataOf("db-1");
    await site.pass();

    site.approve();
    await site.run(3);
    expect(site.db.at("db-1").purged).not.toBe("");
    await site.run(14);

    expect([site.db.groups(), site.pendingSteps()]).toEqual([[["db-0", "db-1"]], ["clone db-2"]]);
  });

  test.each([{ hasTables: true }, { executed: "11111111-1111-1111-1111-111111111111:1-5" }])(
    "waits for a person when a server has %o",
    async (data) => {
      const site = blankSite();
      Object.assign(site.db.at("db-1"), data);

      await site.run(5);
      expect([site.db.statements, site.findingCodes()]).toEqual([[], ["NotBlank"]]);

      site.keepDataOf("db-1");
      await site.run(2);
      expect(site.sent()).toEqual([]);
      site.approve();
      await site.run(14);
      expect([site.sent("bootstrap"), site.db.groups(), site.findingCodes()]).toEqual([
        ["bootstrap db-1"],
        [all],
        ["KeepDataOfSet"],
      ]);
    },
  );
});

describe("a StatefulCluster that is restored without its status", () => {
  test("does not form a used cluster afresh, unless a person says so", async () => {
    const site = await healthySite();
    site.advance(60_000);
    for (const pod of all) site.replacePodAndVolume(pod);
    site.kubernetes.put(statefulClusters, { metadata: { name: site.key.name }, status: null });

    await site.run(5);
    expect([site.sent(), site.pages()]).toEqual([[], ["HistoryUnknown"]]);

    site.keepDataOf("db-0");
    await site.pass();
    site.approve();
    await site.run(14);
    expect(site.db.groups()).toEqual([all]);
  });

  test("is told from one that adopts a StatefulSet whose first pods are still blank", async () => {
    const site = blankSite();
    site.advance(3_600_000);

    await site.run(14);

    expect(site.db.groups()).toEqual([all]);
  });

  test("is told from one that saw them blank before they were replaced", async () => {
    const site = blankSite();
    site.db.at("db-2").answers = false;
    await site.pass();
    site.advance(60_000);
    for (const pod of all) site.replacePodAndVolume(pod);

    await site.run(14);

    expect(site.db.groups()).toEqual([all]);
  });
});

describe("a total outage", () => {
  test("ends on the member that holds everything, counting what it received and has not applied", async () => {
    const site = await healthySite();
    site.db.commit(writes("11-12"), "db-0");
    site.db.at("db-2").received = writes("9-13:batch:1");
    site.db.kill(...all);

    await site.run(14);

    expect([site.sent("bootstrap"), site.db.groups()]).toEqual([["bootstrap db-2"], [all]]);
    expect(site.db.at("db-0").executed).toBe(`${writes("1-13")},${writes("batch:1")}`);
  });

  test("is healed for a group that Reknit never saw running", async () => {
    const site = blankSite();
    site.db.commit(writes("1-5"), ...all);
    site.db.commit(writes("6"), "db-1");

    await site.run(14);

    expect([site.sent("bootstrap"), site.db.groups()]).toEqual([["bootstrap db-1"], [all]]);
  });

  test("is never ended by the highest count, unless a person names that member and approves", async () => {
    const site = await healthySite();
    site.db.commit(writes("11-99"), "db-0");
    site.db.commit(writes("batch:1"), "db-1");
    site.db.kill(...all);

    await site.run(5);
    expect([site.sent(), site.message("NoCompleteMember")]).toEqual([
      [],
      expect.stringContaining(`db-0 lacks ${writes("batch:1")}`),
    ]);

    site.keepDataOf("db-0");
    await site.pass();
    site.approve();
    await site.run(14);
    expect([site.db.groups(), site.message("MemberDiverged")]).toEqual([
      [["db-0", "db-2"]],
      expect.stringContaining("db-1"),
    ]);
  });

  test("under ordered startup waits for all pods, and says how to get them (oracle/mysql-operator#157)", async () => {
    const site = await healthySite();
    site.db.commit(writes("11"), "db-2");
    site.db.kill(...all);
    for (const pod of ["db-1", "db-2"]) site.kubernetes.remove(pods, pod);

    await site.run(5);
    expect([site.sent(), site.message("BootstrapBlocked")]).toEqual([
      [],
      expect.stringMatching(/db-1.*db-2.*podManagementPolicy: Parallel/),
    ]);

    all.forEach(site.runPod);
    await site.run(14);
    expect([site.sent("bootstrap"), site.db.groups()]).toEqual([["bootstrap db-2"], [all]]);
  });

  test("is not ended by scaling in past a member that was in the last group", async () => {
    const site = await healthySite();
    site.db.kill(...all);
    site.kubernetes.put(statefulSets, { metadata: { name: "db" }, spec: { replicas: 2 } });
    site.kubernetes.remove(pods, "db-2");

    await site.run(5);

    expect([site.sent(), site.message("BootstrapBlocked")]).toEqual([
      [],
      expect.stringContaining("db-2.db:3306"),
    ]);
  });

  test("with one volume lost is healed, but not while its old server may run on a silent node", async () => {
    const site = await healthySite();
    site.db.kill(...all);
    site.db.wipe("db-0");
    site.setNodeReady("Unknown");

    await site.run(5);
    expect([site.sent(), site.message("BootstrapBlocked")]).toEqual([
      [],
      expect.stringContaining("db-0 (its earlier server may still run"),
    ]);

    site.setNodeReady("True");
    await site.run(14);
    expect([site.sent("bootstrap"), site.db.groups()]).toEqual([["bootstrap db-1"], [all]]);
  });

  test.each([[["db-0", "db-1"]], [all]])("with the volumes of %s lost waits for a person", async (wiped) => {
    const site = await healthySite();
    site.db.kill(...all);
    for (const pod of wiped) site.db.wipe(pod);

    await site.run(5);

    expect([site.sent(), site.findingCodes()]).toEqual([[], ["DataLost"]]);
  });

  test("with most volumes lost waits for a person, though Reknit never saw the group", async () => {
    const site = blankSite();
    site.db.commit(writes("1-5"), "db-1");

    await site.run(5);

    expect([site.sent(), site.message("DataLost")]).toEqual([[], expect.stringContaining("db-0, db-2")]);
  });

  test("by scaling to zero is not blamed on the selector", async () => {
    const site = await healthySite();
    site.kubernetes.put(statefulSets, { metadata: { name: "db" }, spec: { replicas: 0 } });
    for (const pod of all) site.kubernetes.remove(pods, pod);

    await site.pass();

    expect([site.membership().state, site.findingCodes()]).toEqual(["ScaledToZero", []]);
  });

  test("of a group that was never written to is healed", async () => {
    const site = blankSite();
    await site.run(14);
    site.db.kill(...all);

    await site.run(14);

    expect(site.db.groups()).toEqual([all]);
  });

  test("stops a member in ERROR before it bootstraps it", async () => {
    const site = await healthySite();
    site.db.kill(...all);
    site.db.at("db-0").state = "ERROR";

    await site.run(3);

    expect(site.sent().slice(0, 2)).toEqual(["stop db-0", "bootstrap db-0"]);
  });

  test("takes the approval of that STOP for no approval of the bootstrap", async () => {
    const site = await healthySite();
    site.edit({ mode: "approve" });
    site.db.kill(...all);
    for (const pod of all) site.db.at(pod).superReadOnly = true;
    site.db.at("db-0").state = "ERROR";
    await site.pass();

    site.approve();
    await site.run(5);

    expect([site.sent(), site.pendingSteps()]).toEqual([
      ["stop db-0"],
      ["bootstrap db-0", "join db-1", "join db-2"],
    ]);
  });

  test("does not start from a new volume that has tables and no GTIDs", async () => {
    const site = blankSite();
    await site.run(14);
    site.db.kill(...all);
    site.db.wipe("db-0");
    site.db.at("db-0").hasTables = true;

    await site.run(14);

    expect([site.db.groups(), site.findingCodes()]).toEqual([
      [["db-1", "db-2"]],
      ["MemberNotBlank", "ApprovalNeeded"],
    ]);
  });

  test.each(["Node", "StatefulSet", "Deployment"])("is healed while no %s can be listed", async (kind) => {
    const site = await healthySite();
    site.db.kill(...all);
    site.failLists(kind);

    await site.run(14);

    expect(site.db.groups()).toEqual([all]);
  });

  test("waits for a member that was outside the last group, although no StatefulSet shows that it exists", async () => {
    const site = await healthySite();
    site.db.kill("db-2");
    site.kubernetes.remove(pods, "db-2");
    await site.run(30);
    expect(site.memory().formed?.members).toHaveLength(2);
    site.db.kill(...all);
    site.failLists("StatefulSet");

    await site.run(5);

    expect([site.sent("bootstrap"), site.message("BootstrapBlocked")]).toEqual([
      [],
      expect.stringContaining("db-2"),
    ]);
  });

  test("pages no loss at once for the commits of a member that only a StatefulSet would show", async () => {
    const site = await healthySite();
    site.db.commit(writes("11-20"), "db-2");
    site.db.kill(...all);
    site.edit({ paused: true });
    await site.run(2);
    site.kubernetes.remove(pods, "db-2");
    site.failLists("StatefulSet");

    expect(await site.pagesIn(30)).toEqual([]);
  });

  test("waits while any member's START is under way", async () => {
    const site = await healthySite();
    site.db.kill(...all);
    site.db.at("db-2").activity = "start";

    await site.run(5);

    expect([site.sent(), site.membership().state]).toEqual([[], "Settling"]);
  });

  test("of an InnoDB Cluster needs approval, since its operator may act too", async () => {
    const site = await healthySite();
    site.db.at("db-1").shellManaged = true;
    site.db.kill(...all);

    await site.run(5);

    expect([site.sent(), site.message("ApprovalNeeded")]).toEqual([
      [],
      expect.stringContaining("rebootClusterFromCompleteOutage"),
    ]);
  });
});

describe("a bootstrap", () => {
  async function outage() {
    const site = await healthySite();
    site.db.kill(...all);
    for (const pod of all) site.db.at(pod).superReadOnly = true;
    return site;
  }

  test("is recorded before it is sent, and the record is settled once the group stands", async () => {
    const site = await outage();
    const intents: unknown[] = [];
    site.db.before = (_pod, sql) => {
      if (sql.startsWith("START")) intents.push(site.memory().intent);
    };

    await site.run(2);

    expect(intents).toMatchObject([
      { command: "bootstrap", pod: "db-0", process: site.db.at("db-0").process },
      undefined,
    ]);
  });

  test("is not sent if the record cannot be written", async () => {
    const site = await outage();
    site.kubernetes.before = ({ verb }) => {
      if (verb === "status") throw new KubernetesError(409, "the object has been modified");
    };

    await site.pass().catch(() => undefined);

    expect(site.db.statements).toEqual([]);
  });

  test("that may still be on its way keeps another member from being chosen", async () => {
    const site = await outage();
    site.db.before = () => {
      throw new Error("the server closed the connection");
    };
    await site.pass();
    site.db.before = undefined;
    site.db.commit(writes("11"), "db-1");

    await site.run(30);
    expect(site.sent("bootstrap")).toEqual(["bootstrap db-0"]);
    expect(site.findingCodes()).toContain("EarlierCommandPending");
    await site.run(14);
    expect([site.sent("bootstrap"), site.db.groups()]).toEqual([["bootstrap db-0", "bootstrap db-1"], [all]]);
  });

  test.each([
    ["has started a group", (site: Awaited<ReturnType<typeof outage>>) => site.db.regroup(["db-2"])],
    ["has taken a write", (site: Awaited<ReturnType<typeof outage>>) => site.db.commit(writes("11"), "db-2")],
    [
      "has begun a START",
      (site: Awaited<ReturnType<typeof outage>>) => void (site.db.at("db-2").activity = "start"),
    ],
  ])("is called off if another member %s since the pass looked", async (_change, change) => {
    const site = await outage();
    site.kubernetes.before = ({ verb }) => {
      if (verb === "status") change(site);
    };

    const { outcomes } = await site.pass();

    expect(outcomes.at(-1)).toMatchObject({ verb: "bootstrap", result: "stale" });
    expect(site.db.statements).toEqual([]);
  });

  test("leaves bootstrap mode off when it succeeds with nobody listening", async () => {
    const site = await outage();
    await site.pass();
    site.advance(1000);

    expect([site.db.groups(), site.db.at("db-0").bootstrapMode]).toEqual([[["db-0"]], false]);
  });

  test("leaves bootstrap mode off when START fails", async () => {
    const site = await outage();
    site.db.at("db-0").nameResolves = false;

    await site.pass();

    expect([site.message("ActionFailed"), site.db.at("db-0").bootstrapMode]).toEqual([
      expect.stringContaining("3096"),
      false,
    ]);
  });

  test("that is cut off with bootstrap mode on has it ended by the next pass, with no wait for approval", async () => {
    const site = await outage();
    site.db.before = (pod) => {
      if (site.db.at(pod).bootstrapMode) throw new Error("the server closed the connection");
    };
    await site.pass();
    expect(site.db.at("db-0").bootstrapMode).toBe(true);
    site.db.before = undefined;
    site.edit({ mode: "approve", actAfter: "1h" });

    await site.pass();

    expect(site.db.at("db-0").bootstrapMode).toBe(false);
  });
});

test("a group is started again after each crash of the others, but not for ever if something keeps stopping it", async () => {
  const site = await healthySite();
  const stop = async (pod: string) =>
    (await site.db.open(undefined as never, pod)).query("STOP GROUP_REPLICATION");

  for (let crash = 0; crash < 4; crash++) {
    for (const pod of ["db-1", "db-2"]) site.db.restart(pod);
    await stop("db-0");
    await site.run(40);
    expect(site.db.groups()).toEqual([all]);
  }
  expect(site.sent("bootstrap")).toEqual(Array(4).fill("bootstrap db-0"));

  for (let round = 0; round < 3; round++) {
    for (const pod of all) await stop(pod);
    await site.run(40);
  }
  expect(site.sent("bootstrap")).toHaveLength(6);
  expect(site.message("RepairKeepsBeingUndone")).toContain("db-0");
});
