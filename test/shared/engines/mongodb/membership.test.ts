import { describe, expect, test } from "vitest";
import { claims, pods, statefulSets } from "../../../../shared/kubernetes/resources.ts";
import { arbiter, blankSite, healthySite, hostOf } from "./site.ts";

const reconfigured = (times: number) => Array.from({ length: times }, () => "db-0 replSetReconfig");

describe("with a primary", () => {
  test("adds the pods of a scale-up one at a time, under names like the others'", async () => {
    const site = blankSite();
    site.form(undefined, (pod) => `${pod}.db:27017`);
    site.scale(5);

    await site.pass();
    expect(site.listed()).toHaveLength(4);
    expect(await site.run(15)).toEqual([]);

    expect([site.wire.sent, site.listed()[4]!.host]).toEqual([reconfigured(2), "db-4.db:27017"]);
    expect([site.isWhole(), site.membership().state]).toEqual([true, "Healthy"]);
  });

  test("needs one approval for all of a scale-up, in approve mode", async () => {
    const site = await healthySite();
    site.edit({ mode: "approve" });
    site.scale(5);
    await site.run(2);
    expect(site.wire.sent).toEqual([]);

    site.approve();
    await site.run(15);

    expect([site.isWhole(), site.membership().state]).toEqual([true, "Healthy"]);
  });

  test("gives the eighth member no vote", async () => {
    const site = await healthySite({ replicas: 7 });
    site.scale(8);

    await site.run(10);

    expect([site.listed()[7], site.membership().state]).toMatchObject([{ votes: 0, priority: 0 }, "Healthy"]);
  });

  test("asks before it adds a server that holds collections of its own", async () => {
    const site = await healthySite();
    site.scale(4);
    Object.assign(site.db.at("db-3").volume, { hasData: true, password: site.db.at("db-0").volume.password });

    await site.run(3);

    expect([site.wire.sent, site.risks()]).toEqual([[], expect.stringMatching(/deletes .* on db-3/)]);
  });

  test("bitnami/charts#3073: removes the members that were scaled away, and takes them back later", async () => {
    const site = await healthySite({ replicas: 5 });
    site.scale(3);
    expect(await site.run(5)).toEqual([]);
    expect([site.wire.sent, site.isWhole()]).toEqual([reconfigured(2), true]);

    site.scale(5);
    expect(await site.run(10)).toEqual([]);
    expect([site.isWhole(), site.membership().state]).toEqual([true, "Healthy"]);
  });

  test("keeps a leaving member's vote while the majority needs it", async () => {
    const site = await healthySite();
    site.db.kill("db-1");
    site.kubernetes.put(statefulSets, { metadata: { name: "db" }, spec: { replicas: 2 } });

    await site.run(3);

    expect(site.findingCodes()).toEqual(["MemberScaledAway", "MemberUnreachable"]);
    expect([site.wire.sent, site.membership().failing]).toEqual([[], undefined]);
  });

  test("leaves the configuration as it is while the set is scaled to zero, pod by pod", async () => {
    const site = await healthySite({ replicas: 4 });
    site.kubernetes.put(statefulSets, { metadata: { name: "db" }, spec: { replicas: 0 } });

    for (const pod of site.wantedPods().toReversed()) {
      site.deletePod(pod);
      await site.run(12, 4);
    }

    expect([site.wire.sent, site.membership().state]).toEqual([[], "ScaledToZero"]);
  });

  test("removes no member that is only down, or that is none of the pods", async () => {
    const site = await healthySite({ replicas: 4 });
    const { config } = site.db.at("db-0").volume;
    config!.members.push({ ...config!.members[0]!, _id: 9, host: "db-5.db.other.svc.cluster.local:27017" });
    site.deletePod("db-3");

    await site.run(5);

    expect([site.wire.sent, site.findingCodes()]).toEqual([[], ["OutsideMemberDown", "MemberNotRunning"]]);
  });

  test("takes no member of another Kubernetes cluster for a pod that was scaled away", async () => {
    const site = await healthySite();
    site.listed().push({ ...site.listed()[0]!, _id: 9, host: "db-3.db.shop.svc.dr.local:27017" });

    await site.run(3);

    expect([site.wire.sent, site.findingCodes()]).toEqual([[], ["OutsideMemberDown"]]);
  });

  test("removes no member that the primary still sees at work after its pod has gone", async () => {
    const site = await healthySite({ replicas: 4 });
    site.scale(3);
    site.db.start("db-3");

    await site.run(3);

    expect(site.wire.sent).toEqual([]);
  });

  test("removes nobody while a scale to zero leaves only a member that cannot lead", async () => {
    const site = await healthySite();
    site.listed().push({ ...site.listed()[0]!, _id: 9, priority: 0, host: hostOf("db-hidden-0") });
    site.runPod("db-hidden-0");
    const template = { metadata: { labels: { app: "db" } } };
    site.kubernetes.put(statefulSets, { metadata: { name: "db-hidden" }, spec: { replicas: 1, template } });
    site.kubernetes.put(statefulSets, { metadata: { name: "db" }, spec: { replicas: 0 } });

    await site.run(6);

    expect(site.wire.sent).toEqual([]);
  });

  test("asks before it removes a member that is set up never to lead", async () => {
    const site = await healthySite({ replicas: 4 });
    site.listed()[3]!.priority = 0;
    site.scale(3);

    await site.run(3);

    expect([site.wire.sent, site.risks()]).toEqual([[], expect.stringContaining("as an ordinary member")]);
  });

  test("does not add a chart's hidden pod as an ordinary member", async () => {
    const site = await healthySite();
    site.scale(4);
    site.kubernetes.put(pods, {
      metadata: { name: "db-3", labels: { "app.kubernetes.io/component": "hidden" } },
    });

    await site.run(3);

    expect([site.wire.sent, site.message("MemberNotListed")]).toEqual([
      [],
      expect.stringContaining("hidden"),
    ]);
  });

  test("reports a secondary that has not heard of its removal", async () => {
    const site = await healthySite({ replicas: 4 });
    site.db.at("db-3").side = 1;
    const { volume } = site.db.at("db-0");
    volume.config = { ...volume.config!, version: 2, members: site.listed().slice(0, 3) };

    await site.run(2);

    expect([site.wire.sent, site.findingCodes()]).toEqual([[], ["MemberNotListed"]]);
  });

  test("adds no blank pod that may be a member under an outside name", async () => {
    const site = await healthySite();
    site.db.at("db-0").volume.config!.members[2]!.host = "mongo-c.example.com:27017";
    site.loseVolume("db-2");

    await site.run(3);

    expect([site.wire.sent, site.message("MemberNotListed")]).toEqual([
      [],
      expect.stringContaining("mongo-c.example.com"),
    ]);
  });

  test("follows a rolling change of Service without force", async () => {
    const site = await healthySite();
    for (const pod of ["db-2", "db-1", "db-0"]) {
      site.moveToService("peers", [pod]);
      expect(await site.run(15)).toEqual([]);
    }

    expect(site.listed().map(({ host }) => host)).toEqual(
      site.wantedPods().map((pod) => hostOf(pod, "peers")),
    );
    expect([site.isWhole(), site.wire.sent.join()]).toEqual([true, expect.not.stringContaining("force")]);
  });

  test.each(["db-2.mongo.example.com", "db-2.db.staging.svc", "db-2", "legacy-c"])(
    "asks before it replaces the name %s, which may be another server's",
    async (name) => {
      const site = await healthySite();
      site.db.at("db-0").volume.config!.members[2]!.host = `${name}:27017`;

      await site.run(3);

      expect([site.wire.sent, site.risks()]).toEqual([[], expect.stringContaining("Nothing proves")]);
    },
  );

  test("mongodb-kubernetes-operator#933: reports an unlisted arbiter, and leaves the write concern to a person", async () => {
    const site = blankSite({ replicas: 2, hasArbiter: true });
    site.form(["db-0", "db-1"]);

    await site.run(3);

    expect([site.wire.sent, site.message("MemberNotListed")]).toEqual([
      [],
      expect.stringContaining("setDefaultRWConcern"),
    ]);
  });

  test("sends nothing if the configuration changed after it was read", async () => {
    const site = await healthySite();
    site.scale(4);
    site.afterPlanning(() => {
      const { volume } = site.db.at("db-0");
      volume.config = { ...volume.config!, version: volume.config!.version + 1 };
    });

    const { reports } = await site.pass();

    expect([site.wire.sent, reports[0]!.outcomes]).toMatchObject([[], [{ result: "stale" }]]);
  });
});

describe("a set with an arbiter", () => {
  test("takes away a dead secondary's vote once approved, and restores it in two steps", async () => {
    const site = await healthySite({ replicas: 2, hasArbiter: true });
    site.db.kill("db-1");
    expect(await site.run(140, 10)).toEqual(expect.arrayContaining(["MajorityWritesHang", "ApprovalNeeded"]));
    expect([site.wire.sent, site.pages()]).toEqual([[], expect.not.arrayContaining(["WritesDown"])]);

    site.approve();
    const before = site.db.acknowledged.size;
    await site.run(3);
    expect([site.listed()[1], site.db.acknowledged.size - before]).toMatchObject([
      { votes: 0, priority: 0 },
      3,
    ]);

    site.db.start("db-1");
    await site.run(5);
    expect([site.listed()[1], site.wire.sent]).toMatchObject([{ votes: 1, priority: 1 }, reconfigured(3)]);
    expect([site.listed()[1]!.tags, site.membership().state]).toEqual([{}, "Healthy"]);
  });

  test("offers to remove an arbiter whose StatefulSet has been deleted", async () => {
    const site = await healthySite({ hasArbiter: true });
    site.kubernetes.remove(statefulSets, "db-arbiter");
    site.deletePod(arbiter);
    await site.run(2);
    expect(site.wire.sent).toEqual([]);

    site.approve();
    await site.run(2);

    expect([site.listed().length, site.membership().state]).toEqual([3, "Healthy"]);
    expect(site.db.defaults).toEqual({ w: 1 });
  });

  test("offers to take a vote away before any other change that needs approval", async () => {
    const site = await healthySite({ replicas: 2, hasArbiter: true });
    site.listed()[1]!.host = "db-1.mongo.example.com:27017";

    await site.pass();

    expect(site.risks()).toContain("one copy fewer");
  });

  test("pages nobody while its data members are scaled to zero", async () => {
    const site = await healthySite({ replicas: 2, hasArbiter: true });
    site.scale(0);

    expect([await site.run(140, 20), site.membership().state]).toEqual([[], "ScaledToZero"]);
  });

  test("does not claim that there is no primary when only the arbiter lets Reknit in", async () => {
    const site = await healthySite({ replicas: 2, hasArbiter: true });
    for (const pod of ["db-0", "db-1"]) site.db.at(pod).volume.password = "other";

    await site.pass();

    expect(new Set(site.findingCodes())).toEqual(new Set(["AccessDenied"]));
  });

  test("gives a second data member its priority only after its vote", async () => {
    const site = await healthySite({ replicas: 1, hasArbiter: true });
    site.scale(2);

    await site.run(10);

    expect([site.listed()[2], site.membership().state]).toMatchObject([{ priority: 1 }, "Healthy"]);
    expect(site.membership().members).toContainEqual(
      expect.objectContaining({ name: arbiter, role: "arbiter", health: "ok" }),
    );
  });
});

describe("mongodb-kubernetes-operator#268: a member that is too stale", () => {
  async function staleSite() {
    const site = await healthySite();
    site.db.at("db-2").tooStale = true;
    await site.run(2);
    return site;
  }
  const deleted = ({ kubernetes }: Awaited<ReturnType<typeof staleSite>>) =>
    kubernetes.writes.filter(({ verb }) => verb === "delete").map(({ name }) => name);

  test("pages, and gets an empty volume once approved", async () => {
    const site = await staleSite();
    expect(await site.run(140, 10)).toContain("MemberTooStale");
    expect(deleted(site)).toEqual([]);

    site.approve();
    await site.pass();
    site.control();
    await site.run(10);

    expect([deleted(site), site.isWhole(), site.db.lackedBy("db-2")]).toEqual([
      ["data-db-2", "db-2"],
      true,
      [],
    ]);
  });

  test("keeps its volume while the others are no majority", async () => {
    const site = await staleSite();
    site.db.kill("db-1");

    await site.pass();

    expect([site.findingCodes(), site.risks()]).toEqual([
      expect.arrayContaining(["MemberTooStale"]),
      undefined,
    ]);
  });

  test("keeps its volume if the primary is lost after the plan", async () => {
    const site = await staleSite();
    site.approve();
    site.afterPlanning(() => site.db.start("db-0"));

    await site.pass();

    expect(deleted(site)).toEqual([]);
  });

  test.each([
    ["loses its pod too if a pass died after deleting its claim", true, ["data-db-2", "db-2"]],
    ["keeps its pod if someone else deleted its claim", false, []],
  ])("%s", async (_what, isApproved, expected) => {
    const site = await staleSite();
    if (isApproved) {
      site.approve();
      site.kubernetes.before = ({ verb, kind }) => {
        if (verb === "delete" && kind === "Pod") throw new Error("connection reset");
      };
      await site.pass();
      site.kubernetes.before = undefined;
    }
    site.kubernetes.put(claims, {
      metadata: { name: "data-db-2", deletionTimestamp: "2026-01-01T00:00:00Z" },
    });

    await site.pass();

    expect(deleted(site)).toEqual(expected);
  });

  test("is not deleted if nothing would make its pod again", async () => {
    const site = await staleSite();
    site.kubernetes.put(pods, { metadata: { name: "db-2", ownerReferences: [] } });

    await site.pass();

    expect(site.risks()).toBeUndefined();
  });
});
