import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { mongodbStatefulSet } from "../../lab/mongodb/manifests.ts";
import { untilReported } from "../harness/findings.ts";
import { podsUpTo, sharedSet } from "./set.ts";

// Two data members and an arbiter, as Bitnami's chart makes by default. Each test goes on from the one before it.

const pods = [...podsUpTo(2), "db-arbiter-0"];
const set = sharedSet({
  name: "mongodb-psa",
  pods,
  // A small oplog is cut short at a checkpoint, so those come every second.
  layout: async () => ({ replicas: 2, flags: "--oplogSize 1 --syncdelay 1" }),
  workloads: (layout) => [
    mongodbStatefulSet(layout),
    mongodbStatefulSet({ ...layout, name: "db-arbiter", replicas: 1 }),
  ],
});

async function roles() {
  const primary = await set.untilWhole(pods);
  return { primary, secondary: podsUpTo(2).find((pod) => pod !== primary)! };
}

test("the arbiter is initiated as one, and the audit names its risks", async () => {
  await set.expectWhole(pods);

  expect((await set.membership())?.members).toContainEqual(
    expect.objectContaining({ name: "db-arbiter-0", role: "arbiter" }),
  );
  await set.lab.untilValue(
    "the risks are listed",
    async () => (await set.status()).risks?.map(({ code }) => code) ?? [],
    (codes) => codes.includes("ArbiterInPlaceOfCopy") && codes.includes("WritesAcknowledgedAlone"),
  );
});

test("a rollback is reported, and pages nobody", async () => {
  const { primary, secondary } = await roles();
  const alone = (await set.clients.of(primary)).db("shop").collection("alone");
  await set.replication(secondary, "stops");
  // The secondary may still take the one batch that it had asked for.
  await set.lab.until("the primary is ahead", async () => {
    await alone.insertOne({}, { writeConcern: { w: 1 } });
    return (await alone.countDocuments()) > 3;
  });
  await set.clients.ask(primary, { replSetStepDown: 10, secondaryCatchUpPeriodSecs: 0, force: true });
  await set.lab.until("the secondary has taken over", async () => {
    await set.clients.ask(secondary, { replSetAbortPrimaryCatchUp: 1 }).catch(() => undefined);
    return (await set.clients.ask(secondary, { hello: 1 })).isWritablePrimary;
  });
  await set.replication(secondary, "resumes");

  await untilReported(set.lab, "db", "WritesLost", `${primary} has rolled back`);
  await set.expectWhole(pods);
});

test("a secondary that is out of work loses its vote, gets an empty volume once too stale, and has its vote back", async () => {
  const { primary, secondary } = await roles();
  const client = await set.clients.of(primary);
  const oldest = async () =>
    (await client
      .db("local")
      .collection("oplog.rs")
      .findOne({}, { projection: { ts: 1 } }))!["ts"];
  await set.clients.ask(secondary, { replSetMaintenance: true });
  await set.replication(secondary, "stops");
  await untilReported(set.lab, "db", "MajorityWritesHang", secondary);
  await set.approve(`set-vote ${secondary}`);
  await set.untilWrites();

  // MongoDB cuts nothing from the oplog that a majority lacks, so this can happen only now.
  await set.lab.until("the primary's oplog has moved past the secondary", async () => {
    await client
      .db("shop")
      .collection("filler")
      .insertOne({ bytes: randomBytes(300_000) }, { writeConcern: { w: 1 } });
    const { optimes } = await set.clients.ask(secondary, { replSetGetStatus: 1 });
    return (await oldest()).greaterThan(optimes.appliedOpTime.ts);
  });
  await set.replication(secondary, "resumes");
  await untilReported(set.lab, "db", "MemberTooStale", secondary);
  await set.approve(`delete ${secondary}`);

  await set.expectWhole(pods);
  const { config } = await set.clients.ask(primary, { replSetGetConfig: 1 });
  expect(config.members.map(({ priority, tags }) => [priority, tags])).toEqual([
    [1, {}],
    [1, {}],
    [0, {}],
  ]);
});

test("an arbiter that is switched off is removed, and the default write concern stays as it was", async () => {
  const { primary } = await roles();
  await set.lab.kubectl("delete", "statefulset", "db-arbiter");

  await untilReported(set.lab, "db", "ApprovalNeeded", "The default write concern stays w: 1");
  const { config } = await set.clients.ask(primary, { replSetGetConfig: 1 });
  await set.approve(`remove-member ${config.members[2].host}`);

  expect(await set.clients.ask(await set.expectWhole(podsUpTo(2)), { getDefaultRWConcern: 1 })).toMatchObject(
    {
      defaultWriteConcern: { w: 1 },
      defaultWriteConcernSource: "global",
    },
  );
});
