import { describe, expect, test } from "vitest";
import { SqlError } from "../../../../shared/engine-kit/sql/client.ts";
import { pods, services } from "../../../../shared/kubernetes/resources.ts";
import { all, healthySite, password, writes } from "./site.ts";

describe("first-member-cannot-rejoin (oracle/mysql-operator#242)", () => {
  test.each(all)("%s joins through the members that are online, never through itself", async (pod) => {
    const site = await healthySite();
    site.db.restart(pod);
    site.db.at(pod).seeds = [`${pod}.db:33061`];

    await site.run(7);

    expect(site.db.at(pod).seeds).toEqual(
      all.filter((name) => name !== pod).map((name) => `${name}.db:33061`),
    );
    expect([site.sent(), site.db.groups(), site.findingCodes()]).toEqual([[`join ${pod}`], [all], []]);
  });

  test("a name that does not resolve is explained, and tried again until it does", async () => {
    const site = await healthySite();
    site.db.restart("db-0");
    site.db.at("db-0").nameResolves = false;

    await site.run(40);
    expect(site.message("NameNotResolving")).toMatch(/MY-011735.*local_node.*publishNotReadyAddresses/);
    expect(site.sent().length).toBeLessThan(15);

    site.db.at("db-0").nameResolves = true;
    await site.run(30);
    expect([site.db.groups(), site.sent("bootstrap")]).toEqual([[all], []]);
  });

  test("a standalone member with old InnoDB Cluster metadata is rejoined, with its recovery channel untouched", async () => {
    const site = await healthySite();
    for (const pod of all) site.db.at(pod).shellManaged = true;
    site.db.restart("db-0");
    site.db.commit(writes("11-20"), "db-1", "db-2");

    await site.run(7);

    expect(site.db.groups()).toEqual([all]);
    expect(site.db.statements.filter(({ sql }) => sql.startsWith("CHANGE"))).toEqual([]);
  });

  test("no second group is bootstrapped while the others cannot be seen, and the outsider takes no writes", async () => {
    const site = await healthySite();
    site.db.restart("db-0");
    site.db.at("db-1").answers = site.db.at("db-2").answers = false;

    await site.run(40);

    expect([site.sent(), site.db.groups()]).toEqual([[], [["db-1", "db-2"]]]);
    expect(site.message("BootstrapBlocked")).toMatch(
      /cannot see db-1 \(port 3306 refuses connections\), db-2/,
    );
    expect(site.db.at("db-0").superReadOnly).toBe(true);
  });

  test("in observe mode it is reported as writable and outside the group", async () => {
    const site = await healthySite();
    site.edit({ mode: "observe" });
    site.db.restart("db-0");

    await site.run(10);

    expect(site.findingCodes()).toEqual(["MemberWritable", "MemberOutsideGroup", "ObserveOnly"]);
  });
});

test("every member of a whole multi-primary group is a primary", async () => {
  const site = await healthySite();

  expect(site.membership().members).toMatchObject(
    all.map((name) => ({ name, role: "primary", health: "ok" })),
  );
});

test("the governing Service is created, and one that hides unready pods is a finding", async () => {
  const site = await healthySite();
  expect(site.kubernetes.all(services)).toMatchObject([
    { spec: { clusterIP: "None", publishNotReadyAddresses: true } },
  ]);

  site.kubernetes.put(services, { metadata: { name: "db" }, spec: { publishNotReadyAddresses: false } });
  await site.pass();
  expect(site.findingCodes()).toEqual(["ServiceHidesUnreadyPods"]);
});

test("stale saved seeds are rewritten before START (percona/percona-server-mysql-operator#1142)", async () => {
  const site = await healthySite();
  site.db.restart("db-1");
  site.db.at("db-1").seeds = ["gone-0.old:33061"];

  await site.run(7);

  expect(site.db.groups()).toEqual([all]);
});

test("a restarted old primary joins the live group (apecloud/kubeblocks#9265)", async () => {
  const site = await healthySite();
  site.db.restart("db-0");
  site.db.at("db-0").bootstrapMode = true;

  await site.run(8);

  expect([site.sent(), site.db.groups()]).toEqual([["end-bootstrap-mode db-0", "join db-0"], [all]]);
});

test("one isolated member is no outage: the majority is trusted (percona/percona-server-mysql-operator#1478)", async () => {
  const site = await healthySite();
  site.db.regroup(["db-0", "db-1"]);

  await site.run(30);
  expect([site.sent(), site.findingCodes()]).toEqual([[], ["MemberCutOff"]]);

  Object.assign(site.db.at("db-2"), { state: "ERROR", group: undefined });
  await site.run(8);
  expect([site.sent(), site.db.groups()]).toEqual([["stop db-2", "join db-2"], [all]]);
  expect(site.kubernetes.writes.filter(({ verb }) => verb === "delete")).toEqual([]);
});

test("a thawed member's stale view of a whole group is not believed", async () => {
  const site = await healthySite();
  site.db.at("db-0").staleView = site.db.viewOf("db-0");
  site.db.regroup(["db-1", "db-2"]);

  await site.run(3);

  expect([site.membership().state, site.findingCodes()]).toEqual(["Degraded", ["MemberCutOff"]]);
});

test("members join one at a time, and a START that is under way is not doubled", async () => {
  const site = await healthySite();
  site.db.restart("db-0");
  site.db.restart("db-2");

  await site.run(4);
  expect([site.sent(), site.message("MemberBusy")]).toEqual([
    ["join db-0"],
    expect.stringContaining("db-0 is starting"),
  ]);
  await site.run(8);
  expect([site.sent(), site.db.groups()]).toEqual([["join db-0", "join db-2"], [all]]);
});

test("a member that cannot join does not starve another", async () => {
  const site = await healthySite();
  site.db.restart("db-0");
  site.db.restart("db-2");
  site.db.at("db-0").nameResolves = false;

  await site.run(8);

  expect(site.db.groups()).toEqual([["db-1", "db-2"]]);
});

test("a killed member is started only once the group has expelled its earlier process", async () => {
  const site = await healthySite();
  site.db.kill("db-1");

  await site.run(10);
  expect([site.sent(), site.message("MemberOutsideGroup")]).toEqual([
    [],
    expect.stringContaining("expelled"),
  ]);
  await site.run(7);
  expect(site.db.groups()).toEqual([all]);
});

test("a member that cannot be queried is waited for, and so is a terminating one", async () => {
  const site = await healthySite();
  site.db.at("db-1").answers = false;
  site.kubernetes.put(pods, { metadata: { name: "db-2", deletionTimestamp: "2026-01-01T00:00:00Z" } });

  await site.run(5);

  expect([site.sent(), site.findingCodes()]).toEqual([[], ["MemberUnreachable", "MemberNotRunning"]]);
});

test("a server that does not listen yet is asked again within a fraction of a second", async () => {
  const site = await healthySite();
  site.db.at("db-1").answers = false;

  expect((await site.pass()).lookAgainMs).toBe(200);
});

test("a member that rejoins by itself is left to it", async () => {
  const site = await healthySite();
  site.db.restart("db-1");
  Object.assign(site.db.at("db-1"), { state: "ERROR", activity: "auto-rejoin" });

  await site.run(5);

  expect([site.db.statements, site.findingCodes()]).toEqual([[], ["MemberBusy"]]);
});

test("a recovering member is waited for, and its recovery error is quoted", async () => {
  const site = await healthySite();
  Object.assign(site.db.at("db-1"), { state: "RECOVERING", recoveryError: "error 1045: Access denied" });

  await site.run(5);

  expect([site.db.statements, site.message("RecoveryFailing")]).toEqual([
    [],
    expect.stringContaining("error 1045"),
  ]);
});

test("offline_mode is cleared only if the plugin set it", async () => {
  const site = await healthySite();
  site.db.at("db-0").offlineMode = "set-by-user";
  site.db.at("db-1").offlineMode = "set-by-plugin";

  await site.run(3);

  expect([site.sent(), site.membership().ready]).toEqual([["end-offline-mode db-1"], true]);
});

describe("a wiped member", () => {
  test("gets the recovery account as parameters, and joins", async () => {
    const site = await healthySite();
    site.db.wipe("db-2");
    for (const pod of ["db-0", "db-1"]) site.db.at(pod).purged = writes("1-5");

    await site.pass();
    expect(site.message("MemberOutsideGroup")).toContain("joining will clone it");
    await site.run(7);

    expect(site.db.groups()).toEqual([all]);
    expect(site.db.statements.filter(({ sql }) => sql.startsWith("CHANGE"))).toMatchObject([
      { pod: "db-2", parameters: ["recovery", password] },
    ]);
    expect(
      JSON.stringify([site.entries, site.status(), site.db.statements.map(({ sql }) => sql)]),
    ).not.toContain("hunter2");
  });

  test.each([
    new SqlError(1064, `syntax error near 'SOURCE_PASSWORD = 'hunter2-o\\'cl'`),
    new SqlError(3056, `The password ${password} is too long`),
  ])("does not leak the password through $message", async (error) => {
    const site = await healthySite();
    site.db.wipe("db-2");
    site.db.before = (_pod, sql) => {
      if (sql.startsWith("CHANGE")) throw error;
    };

    await site.pass();

    expect(site.message("ActionFailed")).toContain(`error ${error.errno}`);
    expect(JSON.stringify([site.entries, site.status()])).not.toContain("hunter2");
  });

  test("of an InnoDB Cluster is left to MySQL Shell", async () => {
    const site = await healthySite();
    site.db.at("db-0").shellManaged = true;
    site.db.wipe("db-2");

    await site.run(5);

    expect([site.sent(), site.findingCodes()]).toEqual([[], ["LeftToMysqlShell"]]);
  });
});

describe("the guard", () => {
  test("does not count joins that fail late as a fight, and quotes their cause", async () => {
    const site = await healthySite();
    site.db.restart("db-0");
    site.db.before = (pod, sql) => {
      if (sql.startsWith("START")) site.db.at(pod).seeds = [];
    };

    for (let round = 0; round < 6; round++) {
      await site.run(2);
      site.advance(61_000);
    }

    expect(site.sent()).toHaveLength(6);
    expect(site.message("MemberBusy")).toContain("MY-011640");
    expect(site.findingCodes()).not.toContain("RepairKeepsBeingUndone");
  });

  test("stops rejoining a process that something keeps taking out", async () => {
    const site = await healthySite();
    const session = await site.db.open(undefined as never, "db-0");

    for (let round = 0; round < 4; round++) {
      await session.query("STOP GROUP_REPLICATION");
      await site.run(8);
    }

    expect(site.sent()).toHaveLength(3);
    expect(site.findingCodes()).toContain("RepairKeepsBeingUndone");
  });

  test("rejoins another member at once while the breaker holds one", async () => {
    const site = await healthySite(["db-0", "db-1", "db-2", "db-3", "db-4"]);
    const session = await site.db.open(undefined as never, "db-0");
    for (let round = 0; round < 4; round++) {
      await session.query("STOP GROUP_REPLICATION");
      await site.run(8);
    }

    site.db.restart("db-2");
    await site.run(8);

    expect(site.db.groups()).toEqual([["db-1", "db-2", "db-3", "db-4"]]);
    expect(site.findingCodes()).toContain("RepairKeepsBeingUndone");
  });

  test("in approve mode takes one approval for a STOP and the join that follows", async () => {
    const site = await healthySite();
    site.edit({ mode: "approve" });
    site.db.restart("db-0");
    Object.assign(site.db.at("db-0"), { state: "ERROR", superReadOnly: true });

    await site.run(3);
    expect([site.sent(), site.pendingSteps()]).toEqual([[], ["stop db-0", "join db-0"]]);
    site.approve();
    await site.run(8);
    expect(site.db.groups()).toEqual([all]);
  });
});

test("a command is not sent to a process that started after the pass looked", async () => {
  const site = await healthySite();
  site.db.restart("db-0");
  site.db.at("db-0").superReadOnly = true;
  site.kubernetes.before = ({ verb }) => {
    if (verb === "status") site.db.restart("db-0");
  };

  const { outcomes } = await site.pass();

  expect(outcomes.at(-1)).toMatchObject({ verb: "join", result: "stale" });
  expect(site.db.statements).toEqual([]);
});

test("a server without Group Replication, such as MOCO's, is reported and left alone", async () => {
  const site = await healthySite();
  site.db.restart("db-0");
  site.db.at("db-0").settings = undefined;

  await site.run(3);

  expect([site.db.statements, site.findingCodes()]).toEqual([[], ["MemberNotConfigured"]]);
});

test("a selector that spans two groups changes nothing", async () => {
  const site = await healthySite();
  site.db.restart("db-0");
  site.db.at("db-0").settings!.groupName = "bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb";

  await site.run(3);

  expect([site.db.statements, site.findingCodes()]).toEqual([[], ["SeveralGroupNames"]]);
});
