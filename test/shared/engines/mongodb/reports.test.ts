import { describe, expect, test } from "vitest";
import { pods, secrets, statefulSets } from "../../../../shared/kubernetes/resources.ts";
import { audited } from "../risks.ts";
import { blankSite, healthySite, type Site } from "./site.ts";

test("a failover that MongoDB handles pages nobody", async () => {
  const site = await healthySite();
  site.db.start("db-0");

  expect(await site.run(15)).toEqual([]);

  expect([site.wire.sent, site.membership().state]).toEqual([[], "Healthy"]);
});

describe("bitnami/charts#5752: pod 0 loses its disk and starts a second set", () => {
  async function splitSite() {
    const site = await healthySite();
    site.loseVolume("db-0");
    site.form(["db-0"]);
    return site;
  }

  test("pages at once, names both sides, and is whole again once pod 0 is blank", async () => {
    const site = await splitSite();

    expect(await site.run(1)).toEqual(["TwoSets"]);
    expect(site.message("TwoSets")).toMatch(/db-0 in rs0 \(set-\d+\); db-1, db-2 in rs0/);

    site.loseVolume("db-0");
    await site.run(10);
    expect([site.wire.sent, site.membership().state, site.status().losses]).toEqual([
      [],
      "Healthy",
      undefined,
    ]);
  });

  test("is noticed while the members of the first set are away", async () => {
    const site = await splitSite();
    site.deletePod("db-1");
    site.deletePod("db-2");

    expect([await site.run(1), site.status().losses]).toEqual([["TwoSets"], undefined]);
  });

  test("still stands when the first set has been scaled away, since its volumes are there", async () => {
    const site = await splitSite();
    site.scale(1);

    expect([await site.run(1), site.message("TwoSets")]).toEqual([
      ["TwoSets"],
      expect.stringContaining("data-db-1, data-db-2"),
    ]);
  });

  test("is a loss if the second set is all that is left", async () => {
    const site = await splitSite();
    site.loseVolume("db-1");
    site.loseVolume("db-2");

    expect(await site.run(15)).toEqual(["DataLost"]);
  });
});

test("changes nothing while a replaced primary has yet to step down, and then reports its rollback once", async () => {
  const site = await healthySite();
  site.db.at("db-0").side = 1;
  site.db.write();
  site.db.runForPrimary(site.db.at("db-1"));
  site.scale(4);
  await site.pass();
  expect([site.membership().state, site.wire.sent]).toEqual(["TwoPrimaries", []]);

  site.db.at("db-0").side = 0;
  expect(await site.run(15)).toEqual([]);
  expect(site.status().losses).toMatchObject([
    { severity: "warning", message: expect.stringMatching(/^db-0 has rolled back/) },
  ]);

  site.acknowledge();
  await site.run(2);
  expect(site.findingCodes()).toEqual([]);
});

test("does not call writes down when only Reknit cannot reach the primary", async () => {
  const site = await healthySite();
  site.db.at("db-0").answers = false;

  expect([await site.run(140, 10), site.membership().state]).toEqual([[], "PrimaryUnseen"]);
});

test("under a primary that it cannot ask, still reports a stale member and remembers the set", async () => {
  const site = blankSite();
  site.form();
  site.db.at("db-0").answers = false;
  site.db.at("db-2").tooStale = true;
  await site.pass();
  expect(site.findingCodes()).toContain("MemberTooStale");

  site.db.at("db-0").answers = true;
  for (const pod of site.wantedPods()) site.loseVolume(pod);
  await site.pass();
  expect([site.wire.sent, site.risks()]).toEqual([[], expect.stringContaining("were a set before")]);
});

test("pages when the secondaries answer the primary and store nothing", async () => {
  const site = await healthySite();
  for (const pod of ["db-1", "db-2"]) site.db.at(pod).lags = true;

  expect(await site.run(220, 10)).toEqual(expect.arrayContaining(["MajorityWritesHang", "WritesDown"]));
});

test("a new primary is not healthy until a majority has stored one of its writes", async () => {
  const site = await healthySite();
  for (const pod of ["db-0", "db-2"]) site.db.at(pod).lags = true;
  site.db.runForPrimary(site.db.at("db-1"));
  site.elapse(1);
  site.db.write();

  await site.pass();

  expect([site.primary(), site.findingCodes()]).toEqual(["db-1", ["MajorityWritesHang"]]);
});

test("pages for a member that the primary cannot reach, after five minutes", async () => {
  const site = await healthySite();
  site.db.at("db-2").side = 1;

  expect([await site.run(300, 30), await site.run(30, 30)]).toEqual([[], ["MemberNotReplicating"]]);
});

describe("an operator's configuration", () => {
  const marks: Record<string, (site: Site) => void> = {
    "the community operator's agent": ({ kubernetes }) =>
      kubernetes.put(pods, { metadata: { name: "db-0" }, spec: { containers: [{ name: "mongodb-agent" }] } }),
    "Percona's label": ({ kubernetes }) =>
      kubernetes.put(pods, {
        metadata: { name: "db-0", labels: { "app.kubernetes.io/name": "percona-server-mongodb" } },
      }),
    "the StatefulSet's owner": ({ kubernetes }) =>
      kubernetes.put(statefulSets, {
        metadata: { name: "db", ownerReferences: [{ kind: "MongoDB", name: "db", uid: "1" }] },
      }),
    "the spec": (site) => site.edit({ mongodb: { configuredBy: "operator" } }),
  };

  test.each(Object.entries(marks))(
    "is known by %s, and left alone until the spec says otherwise",
    async (_how, mark) => {
      const site = await healthySite();
      mark(site);
      site.scale(4);
      await site.run(3);
      expect([site.wire.sent, site.findingCodes()]).toEqual([[], ["MemberNotListed", "LeftToOperator"]]);

      site.edit({ mongodb: { configuredBy: "reknit" } });
      await site.run(10);
      expect(site.isWhole()).toBe(true);
    },
  );

  test("is not initiated", async () => {
    const site = blankSite();
    marks["Percona's label"]!(site);

    await site.run(3);

    expect(site.wire.sent).toEqual([]);
  });
});

describe("changes nothing, and says why,", () => {
  const cases: Record<string, [string, (site: Site) => unknown]> = {
    "for a router": ["ShardedCluster", ({ db }) => (db.at("db-1").role = "mongos")],
    "for a shard": ["ShardedCluster", ({ db }) => (db.at("db-1").role = "shardsvr")],
    "for servers without --replSet": [
      "NotAReplicaSet",
      ({ db }) => db.servers.forEach((server) => (server.role = "standalone")),
    ],
    "with no credentials": [
      "AccessDenied",
      (site) => site.edit({ mongodb: { members: { credentials: null } } }),
    ],
    "with a missing Secret": ["SecretMissing", ({ kubernetes }) => kubernetes.remove(secrets, "db")],
    "with a wrong password": [
      "AccessDenied",
      ({ db }) => ["db-0", "db-1", "db-2"].map((pod) => (db.at(pod).volume.password = "other")),
    ],
    "with a selector that matches nothing": [
      "NoPods",
      (site) => site.edit({ mongodb: { members: { selector: { matchLabels: { app: "x" } } } } }),
    ],
    "with a field that does not exist": ["InvalidSpec", (site) => site.edit({ mongodb: { replicas: 3 } })],
  };

  test.each(Object.entries(cases))("%s", async (_what, [code, spoil]) => {
    const site = await healthySite();
    site.scale(4);
    spoil(site);

    await site.run(3);

    expect([site.wire.sent, site.findingCodes()]).toEqual([[], expect.arrayContaining([code])]);
  });

  test("with credentials for blank servers that take none", async () => {
    const site = blankSite();
    site.wire.hasKeyFile = false;

    await site.run(3);

    expect([site.wire.sent, site.message("AccessDenied")]).toEqual([[], expect.stringContaining("error 18")]);
  });
});

test("a healthy set with an arbiter has the risks of one, and a set of three copies has not", async () => {
  const psa = await audited(await healthySite({ replicas: 2, hasArbiter: true }));
  const pss = await audited(await healthySite());

  expect(Object.keys(psa).toSorted()).toEqual([
    "ArbiterInPlaceOfCopy",
    "NoDisruptionBudget",
    "WritesAcknowledgedAlone",
  ]);
  expect(Object.keys(pss)).toEqual(["NoDisruptionBudget"]);
});
