import fc from "fast-check";
import { expect, test } from "vitest";
import {
  formatGtids,
  isSubset,
  parseGtids,
  subtract,
} from "../../../shared/engines/mysql-group-replication/gtid-set.ts";
import { mysqlServer } from "../../lab/images/catalog.ts";
import { isOlderThan } from "../../lab/images/servers.ts";
import { ask, askColumn, connectAsRoot, viewFrom } from "../../lab/mysql/ask.ts";
import { replacePod } from "../../lab/mysql/faults.ts";
import { governingService } from "../../lab/mysql/manifests.ts";
import { gtidText, untaggedGtidText } from "../../shared/engines/mysql-group-replication/gtid-text.ts";
import { sharedGroup } from "./group.ts";
import { testLosses } from "./losses.ts";

const group = sharedGroup("multi-primary");

test("forms a group from blank pods, and creates their governing Service", async () => {
  await group.expectWhole();
  const { spec } = await group
    .lab()
    .core.readNamespacedService({ namespace: group.lab().namespace, name: "db" });
  expect(spec).toMatchObject(governingService.spec);
});

test("GTID set arithmetic agrees with the server's", async ({ onTestFinished }) => {
  const server = await connectAsRoot(group.lab(), "db-0");
  onTestFinished(() => server.destroy());
  const text = isOlderThan(mysqlServer, "8.3") ? untaggedGtidText : gtidText;

  await fc.assert(
    fc.asyncProperty(text, text, async (a, b) => {
      const difference = formatGtids(subtract(parseGtids(a), parseGtids(b)));
      const [rows] = await server.query(
        `SELECT GTID_SUBSET(:a, :b) AS subset, GTID_SUBTRACT(:a, :b) AS difference,
          GTID_SUBSET(:ours, GTID_SUBTRACT(:a, :b)) AND GTID_SUBSET(GTID_SUBTRACT(:a, :b), :ours) AS readsOurs`.replace(
          /:(a|b|ours)/g,
          (_, name: "a" | "b" | "ours") => server.escape({ a, b, ours: difference }[name]),
        ),
      );
      const [row] = rows as { subset: number; difference: string; readsOurs: number }[];
      expect(isSubset(parseGtids(a), parseGtids(b))).toBe(row!.subset === 1);
      expect(difference).toBe(formatGtids(parseGtids(String(row!.difference))));
      expect(row!.readsOurs).toBe(1);
    }),
    { numRuns: 200 },
  );
});

testLosses(group);

test("merges no split, and rebuilds the side that a person gives up", async () => {
  const lab = group.lab();
  const strayRow = () => askColumn(lab, "db-2", "SELECT pod FROM shop.orders WHERE id = -1");
  await group.whileNobodyWrites(async () => {
    await group.edit({ paused: true });
    await ask(
      lab,
      "db-2",
      "STOP GROUP_REPLICATION; SET GLOBAL group_replication_bootstrap_group = ON; START GROUP_REPLICATION",
    );
    await lab.until("the second group takes a write", () =>
      ask(lab, "db-2", "INSERT INTO shop.orders VALUES (-1, 'stray')"),
    );
    await group.edit({ paused: false, mysqlGroupReplication: { keepDataOf: "db-0" } });

    await group.untilFinding("SplitBrain", /\[db-0, db-1\] and \[db-2\]/);
    expect(await group.sent("stop")).toEqual([]);
    await group.approve("stop", "db-2");
    await group.untilFinding("ApprovalNeeded", /replace the data of db-2/);
  });
  expect([await strayRow(), await group.sent("join")]).toEqual([["stray"], []]);

  await group.edit({ mysqlGroupReplication: { keepDataOf: null } });
  await group.untilFinding("DataLost", /gone backwards: it lacks \d+ transaction/);
  await group.edit({ acknowledgedLosses: (await group.status()).losses?.map(({ id }) => id) });
  await group.approve("clone", "db-2");

  await group.expectWhole();
  expect(await strayRow()).toEqual([]);
});

// Last, because a Reknit that is started in a test ends with it.
test("first-member-cannot-rejoin: pod 0 stays out with Reknit off, and rejoins with it on", async () => {
  const lab = group.lab();
  await group.stopHealing();
  await ask(lab, "db-0", "SET PERSIST group_replication_start_on_boot = ON");
  // DNS lags behind a new pod by chance. Here it does so until the Service is put right.
  await lab.kubectl("label", "pod", "db-1", "db-2", "named=yes");
  await lab.apply({ ...governingService, spec: { ...governingService.spec, selector: { named: "yes" } } });
  await replacePod(lab, "db-0");
  await lab.until("the plugin fails on its own name", async () => {
    const errors = await askColumn(
      lab,
      "db-0",
      "SELECT DATA FROM performance_schema.error_log WHERE ERROR_CODE = 'MY-011735'",
    );
    return errors.some((line) => line.includes("local_node"));
  });
  await lab.apply(governingService);
  await lab.until("its name resolves", () =>
    lab.exec("db-0", `getent hosts db-0.db || nslookup db-0.db.${lab.namespace}.svc.cluster.local`),
  );

  // If the old pod was killed before it could leave, the group must first expel it.
  await lab.untilValue(
    "the other two go on without it",
    () => viewFrom(lab, "db-1"),
    (view) => view.join() === "db-1 ONLINE PRIMARY,db-2 ONLINE PRIMARY",
  );
  expect(await viewFrom(lab, "db-0")).toEqual([]);

  await group.startHealing();

  await group.expectWhole();
  const [seeds] = await askColumn(lab, "db-0", "SELECT @@group_replication_group_seeds");
  expect(seeds).toMatch(/^(db-[12]\.db:33061,?)+$/);
  expect(await group.sent("bootstrap")).toEqual([]);
  expect(await group.reported("NameNotResolving")).toContainEqual(
    expect.stringMatching(/MY-011735.*local_node/),
  );
});
