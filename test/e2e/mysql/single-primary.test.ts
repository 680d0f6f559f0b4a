import { expect, onTestFinished, test } from "vitest";
import { pageAfterMs } from "../../../shared/model/plan.ts";
import { mysqlServer } from "../../lab/images/catalog.ts";
import { isOlderThan } from "../../lab/images/servers.ts";
import { ask, askColumn, connectAsRoot, viewFrom } from "../../lab/mysql/ask.ts";
import { killServers } from "../../lab/mysql/faults.ts";
import { memberPods, passwords } from "../../lab/mysql/manifests.ts";
import { sharedGroup } from "./group.ts";
import { testLosses } from "./losses.ts";
import { testRisks } from "./risks.ts";

// This group is reached over TLS, with the certificate that the server makes for itself. Its sql_mode has
// NO_BACKSLASH_ESCAPES, so the recovery password arrives whole only if Reknit allows for that.
const group = sharedGroup("single-primary", { tls: { insecureSkipVerify: true } });

test("forms a group from blank pods", () => group.expectWhole());

testLosses(group);

const showsHeartbeat = !isOlderThan(mysqlServer, "8.1");

test.runIf(!showsHeartbeat)("does not take a server that shows no heartbeat for a hung one", async () => {
  const server = await group.read("db-0");

  expect(server).toMatchObject({ state: "ONLINE", heartbeatStopped: false, commitsWait: false });
  expect(server.lastAgreed).toBeUndefined();
});

test.runIf(showsHeartbeat)("sees the heartbeat of a group that nobody writes to", async () => {
  await group.whileNobodyWrites(async () => {
    const beats = new Set<string | undefined>();
    await group.lab().until("a secondary has agreed on three heartbeats", async () => {
      const [primary] = await group.primaries();
      const server = await group.read(memberPods.find((pod) => pod !== primary)!);
      return beats.add(server.lastAgreed).size > 3;
    });
    expect(beats).not.toContain(undefined);
    expect(await group.read("db-0")).toMatchObject({ heartbeatStopped: false, commitsWait: false });
  });
});

test("notices a read-only primary with no event and no resync, on a session that it has kept", async () => {
  const lab = group.lab();
  const [primary] = (await group.primaries()) as [string];
  await group.stopHealing();
  await group.startHealing(86_400_000);
  onTestFinished(async () => {
    await group.stopHealing();
    await group.startHealing();
  });
  const count = async (sql: string) => Number((await askColumn(lab, primary, sql))[0]);
  const logins =
    "SELECT SUM(COUNT_STAR - SUM_ERRORS) FROM performance_schema.events_statements_summary_global_by_event_name WHERE EVENT_NAME = 'statement/com/Change user'";
  await lab.until("a session waits between two polls", () =>
    count(
      "SELECT COUNT(*) FROM performance_schema.events_statements_current WHERE SQL_TEXT LIKE 'SELECT CONCAT_WS(_ _, @@read_only%'",
    ),
  );
  const before = await count(logins);

  await ask(lab, primary, "SET GLOBAL super_read_only = ON");

  await group.untilFinding("NoWritableMember", new RegExp(`${primary} has super_read_only=ON`));
  await ask(lab, primary, "SET GLOBAL read_only = OFF");
  await group.expectWhole();
  expect(await count(logins)).toBeGreaterThan(before);
});

test("notices a primary that is read-only, and then one whose writes hang while all are ONLINE", async () => {
  const lab = group.lab();
  const [primary] = (await group.primaries()) as [string];

  await ask(lab, primary, "SET GLOBAL super_read_only = ON");
  await group.untilFinding("NoWritableMember", new RegExp(`${primary} has super_read_only=ON`));
  const since = await group.unwritableSince();
  expect(since).toBeDefined();
  await ask(lab, primary, "SET GLOBAL transaction_read_only = ON");
  await group.approve("make-writable", primary);
  await group.expectWhole();

  const backup = await connectAsRoot(lab, primary);
  await backup.query("FLUSH TABLES WITH READ LOCK");
  await group.untilFinding("WritesHang", new RegExp(`${primary}.*connection ${backup.threadId} holds`));
  await lab.until("a commit is seen waiting", async () => (await group.read(primary)).commitsWait);
  expect(await group.unwritableSince()).not.toBeOneOf([undefined, since]);
  backup.destroy();

  await group.expectWhole();
  // On a busy machine a member can be expelled meanwhile, so a STOP alone proves nothing.
  expect([await group.reported("GroupHung"), await group.sent("bootstrap")]).toEqual([[], []]);
});

test("names a secondary that a backup holds up and a primary with no connection left, with the previous password", async () => {
  const lab = group.lab();
  const [primary] = (await group.primaries()) as [string];
  const secondary = memberPods.find((pod) => pod !== primary)!;
  const storePassword = (reknit: string) =>
    lab.kubectl("patch", "secret", "db", `--patch=${JSON.stringify({ stringData: { reknit } })}`);
  const [backup, holder] = [await connectAsRoot(lab, secondary), await connectAsRoot(lab, primary)];

  await storePassword("not set on any server yet");
  await backup.query("FLUSH TABLES WITH READ LOCK");
  await group.untilFinding(
    "MemberNotApplying",
    new RegExp(`${secondary}.*connection ${backup.threadId} holds`),
  );
  await group.untilFinding("PasswordRotating", /previous one: db-0, db-1, db-2/);
  backup.destroy();
  await storePassword(passwords.reknit);

  await holder.query("SET GLOBAL max_connections = 1");
  await group.untilFinding("TooManyConnections", new RegExp(primary));
  await holder.query("SET GLOBAL max_connections = 151").finally(() => holder.destroy());

  await group.expectWhole();
});

test("pages for a total outage whose START keeps failing, until a client can write again", async () => {
  const lab = group.lab();
  const onAll = (sql: string) => Promise.all(memberPods.map((pod) => ask(lab, pod, sql)));
  await group.edit({ paused: true });
  for (const pod of memberPods)
    await ask(lab, pod, "STOP GROUP_REPLICATION; SET GLOBAL binlog_format = 'STATEMENT'");
  await group.edit({ paused: false });
  await group.untilFinding("ActionFailed", /start the group from .*error 3092/);

  await group.backdateOutage(pageAfterMs);
  await group.untilFinding("WritesDown", /error 3092/);

  await onAll("SET GLOBAL binlog_format = 'ROW'");
  await group.expectWhole();
});

test("cuts short the auto-rejoin of a survivor that has no group to rejoin", async () => {
  const lab = group.lab();
  const [primary] = await group.primaries();
  const survivor = memberPods.find((pod) => pod !== primary)!;
  const others = memberPods.filter((pod) => pod !== survivor);
  const giveUpAfter = (seconds: number) =>
    ask(lab, survivor, `SET GLOBAL group_replication_unreachable_majority_timeout = ${seconds}`);
  await group.edit({ paused: true });
  await giveUpAfter(1);
  await killServers(lab, others);
  await group.untilFinding("GroupHung", new RegExp(`STOP GROUP_REPLICATION on ${survivor}\\.`));
  await lab.until("it has left", async () => (await group.read(survivor)).activity === "auto-rejoin");
  await giveUpAfter(0);

  await group.edit({ paused: false });

  await group.expectWhole();
  expect([await group.sent("stop"), (await group.sent("bootstrap")).length]).toEqual([
    expect.arrayContaining([survivor]),
    1,
  ]);
});

test("quotes an applier error and does not retry it, then clears offline_mode once a person has mended the row", async () => {
  const lab = group.lab();
  const [primary] = await group.primaries();
  const pod = memberPods.find((name) => name !== primary)!;
  const unlogged = (sql: string) =>
    `SET sql_log_bin = 0; SET GLOBAL super_read_only = OFF; ${sql}; SET GLOBAL super_read_only = ON`;
  // This is the default only since MySQL 8.4.
  await ask(lab, pod, "SET GLOBAL group_replication_exit_state_action = OFFLINE_MODE");
  await ask(lab, pod, unlogged("INSERT INTO shop.orders VALUES (-2, 'in the way')"));
  await ask(lab, primary!, "INSERT INTO shop.orders VALUES (-2, 'replicated')");

  await group.untilFinding("ApplierFailed", /error 1062/);
  await group.untilFinding("ApprovalNeeded", new RegExp(`replace the data of ${pod}`));
  expect(await group.sent("join")).toEqual([]);
  expect(await askColumn(lab, pod, "SELECT @@offline_mode")).toEqual(["1"]);

  await group.edit({ paused: true });
  await ask(lab, pod, `${unlogged("DELETE FROM shop.orders WHERE id = -2")}; START GROUP_REPLICATION`);
  await group.edit({ paused: false });

  await group.expectWhole();
  expect(await askColumn(lab, pod, "SELECT @@offline_mode")).toEqual(["0"]);
});

test("keeps a diverged member out and read-only, and clones it only after approval", async () => {
  const lab = group.lab();
  const [primary] = await group.primaries();
  const pod = memberPods.find((name) => name !== primary)!;
  const strayRow = () => askColumn(lab, pod, "SELECT pod FROM shop.orders WHERE id = -1");
  await group.edit({ paused: true });
  await ask(
    lab,
    pod,
    "STOP GROUP_REPLICATION; SET GLOBAL read_only = OFF; INSERT INTO shop.orders VALUES (-1, 'stray')",
  );
  await group.edit({ paused: false });

  await group.untilFinding(
    "MemberDiverged",
    new RegExp(`${pod} holds transactions that the group never committed \\(.*:1\\)`),
  );
  await group.untilFinding("ApprovalNeeded", new RegExp(`replace the data of ${pod}`));
  await lab.until("it is read-only", async () =>
    (await askColumn(lab, pod, "SELECT @@super_read_only")).includes("1"),
  );
  expect([await strayRow(), await viewFrom(lab, pod)]).toEqual([["stray"], []]);
  expect([await group.sent("clone"), await group.sent("join")]).toEqual([[], []]);

  await group.approve("clone", pod);

  await group.expectWhole();
  expect(await strayRow()).toEqual([]);
});

// It comes late, so that the other tests run without the audit's grants.
testRisks(group);

// Last, because it leaves the group broken.
test("keeps out the members that were ahead of the one that someone starts the group from", async () => {
  const lab = group.lab();
  const [primary] = await group.primaries();
  const [stale, other] = memberPods.filter((name) => name !== primary) as [string, string];
  await group.whileNobodyWrites(async () => {
    await group.edit({ paused: true });
    await ask(lab, stale, "STOP GROUP_REPLICATION");
    await ask(lab, primary!, "INSERT INTO shop.orders VALUES (-20, 'ahead')");
    for (const pod of [other, primary!]) await ask(lab, pod, "STOP GROUP_REPLICATION");
    await lab.until(
      "Reknit has seen the outage",
      async () => (await group.status()).concerns?.[0]?.state === "Outage",
    );

    await ask(
      lab,
      stale,
      "SET GLOBAL group_replication_bootstrap_group = ON; START GROUP_REPLICATION; SET GLOBAL group_replication_bootstrap_group = OFF",
    );
    for (const id of [-21, -22, -23, -24, -25])
      await lab.until("the new group takes a write", () =>
        ask(lab, stale, `INSERT INTO shop.orders VALUES (${id}, 'new')`),
      );
    await group.edit({ paused: false });

    await group.untilFinding("MemberDiverged", new RegExp(`Pod ${primary} holds transactions`));
    await group.untilFinding("DataLost", /gone backwards/);
  });

  expect([await group.sent("join"), await viewFrom(lab, primary!)]).toEqual([[], []]);
  expect(await askColumn(lab, primary!, "SELECT pod FROM shop.orders WHERE id = -20")).toEqual(["ahead"]);
});
