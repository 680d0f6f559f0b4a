import { describe, expect, test } from "vitest";
import { outOfServiceTaint } from "../../../../shared/kubernetes/node-state.ts";
import { pods } from "../../../../shared/kubernetes/resources.ts";
import { blankSite, healthySite, hostOf, type Site } from "./site.ts";

const forced = (site: Site) => site.wire.sent.filter((command) => command.endsWith("force"));

function expectWholeWithEveryWrite(site: Site) {
  expect([site.isWhole(), site.membership().state]).toEqual([true, "Healthy"]);
  expect(site.db.lackedBy(site.primary()!)).toEqual([]);
}

/** These members miss a write that the others acknowledge. */
function leaveBehind(site: Site, ...behind: string[]) {
  for (const pod of behind) site.db.at(pod).lags = true;
  site.elapse(1);
  site.db.write();
}

/** Scales down so fast that no member can be removed in time. */
function scaleAtOnce(site: Site, replicas: number) {
  site.scale(replicas);
  site.elapse(11);
}

describe("members that are REMOVED", () => {
  test("get their new names by one forced configuration, with the same ids", async () => {
    const site = await healthySite();
    leaveBehind(site, "db-1");
    site.moveToService("peers");
    site.db.at("db-1").lags = false;

    expect(await site.run(15)).toEqual([]);

    expect(site.wire.sent).toEqual(["db-0 replSetReconfig force"]);
    expect(site.listed()).toMatchObject(
      site.wantedPods().map((pod, _id) => ({ _id, host: hostOf(pod, "peers") })),
    );
    expectWholeWithEveryWrite(site);
  });

  test("are mended when only a majority has new names", async () => {
    const site = await healthySite();
    site.moveToService("peers", ["db-0", "db-1"]);

    await site.run(15);

    expectWholeWithEveryWrite(site);
  });

  test("find themselves again if no name resolved as they started", async () => {
    const site = await healthySite();
    for (const pod of site.wantedPods()) {
      site.db.start(pod);
      site.db.at(pod).lostItself = true;
    }

    await site.run(15);

    expectWholeWithEveryWrite(site);
  });

  test("wait for approval while one of them does not run", async () => {
    const site = await healthySite();
    site.moveToService("peers");
    site.deletePod("db-2");

    expect(await site.run(140, 10)).toContain("MembersRemoved");
    expect([forced(site), site.risks()]).toEqual([
      [],
      expect.stringContaining("cannot see the data of db-2"),
    ]);

    site.approve();
    await site.run(15);
    site.control();
    await site.run(5);
    expectWholeWithEveryWrite(site);
  });

  test("bitnami/charts#2461: a member that restarts under another name is listed under it", async () => {
    const site = await healthySite();
    site.moveToService("short", ["db-0"]);
    site.edit({ mode: "approve" });
    await site.run(15);
    expect(site.message("MemberMisnamed")).toContain(hostOf("db-0"));

    site.approve();
    await site.run(3);

    expectWholeWithEveryWrite(site);
  });

  test("bitnami/charts#8692: old pod addresses give way to stable names once approved", async () => {
    const site = blankSite();
    site.form(undefined, (pod) => `${site.db.at(pod).ip}:27017`);
    await site.pass();
    expect(site.membership().state).toBe("Healthy");
    for (const [index, pod] of site.wantedPods().entries()) {
      site.db.start(pod);
      site.db.at(pod).ip = `10.0.1.${index}`;
    }
    await site.run(3);
    expect([forced(site), site.risks()]).toEqual([[], expect.stringContaining("Nothing proves")]);

    site.approve();
    await site.run(15);

    expect(site.listed().map(({ host }) => host)).toEqual(site.wantedPods().map((pod) => hostOf(pod)));
    expectWholeWithEveryWrite(site);
  });
});

describe("a lost majority", () => {
  test("is waited for while its pods are only down, and pages", async () => {
    const site = await healthySite();
    site.deletePod("db-0");
    site.db.kill("db-1");

    expect(await site.run(140, 10)).toEqual(expect.arrayContaining(["NoPrimary", "WritesDown"]));

    expect([site.wire.sent, site.risks()]).toEqual([[], undefined]);
  });

  test("helm/charts#5353: is forced after four became two, since every majority write reached one of them", async () => {
    const site = await healthySite({ replicas: 4 });
    leaveBehind(site, "db-1");
    scaleAtOnce(site, 2);

    expect(await site.run(12)).toEqual([]);
    site.db.at("db-1").lags = false;
    await site.run(2);

    expect(forced(site)).toEqual(["db-0 replSetReconfig force"]);
    expectWholeWithEveryWrite(site);
  });

  test("is not forced after three became one, and scaling back up loses nothing", async () => {
    const site = await healthySite();
    scaleAtOnce(site, 1);

    expect(await site.run(140, 10)).toContain("QuorumLost");
    expect([forced(site), site.message("QuorumLost")]).toEqual([
      [],
      expect.stringContaining("Scaling back up"),
    ]);

    site.scale(3);
    await site.run(15);
    expectWholeWithEveryWrite(site);
  });

  test("is not forced while the survivors that are behind could elect one of themselves", async () => {
    const site = await healthySite({ replicas: 6 });
    leaveBehind(site, "db-1", "db-2");
    scaleAtOnce(site, 3);
    await site.run(3);
    expect(forced(site)).toEqual([]);

    site.db.at("db-1").lags = false;
    await site.run(3);
    expect(forced(site)).toHaveLength(1);
  });

  test("is not forced on the word of a survivor whose volume is newer than its last write", async () => {
    const site = await healthySite({ replicas: 4 });
    scaleAtOnce(site, 2);
    site.loseVolume("db-1");
    site.elapse(5);

    await site.run(3);

    expect([site.db.stateOf(site.db.at("db-1")), forced(site)]).toEqual(["SECONDARY", []]);
  });

  test("is not forced if a survivor stores a write after the plan", async () => {
    const site = await healthySite({ replicas: 4 });
    scaleAtOnce(site, 2);
    site.afterPlanning(() => site.db.at("db-1").volume.oplog.push({ id: 999, term: 1, seconds: 2e9 }));

    await site.pass();

    expect(forced(site)).toEqual([]);
  });

  test("is forced once approved, and those that return with other writes are kept out", async () => {
    const site = await healthySite();
    site.db.kill("db-0");
    site.elapse(11);
    site.db.write();
    site.scale(1);
    site.db.start("db-0");
    await site.run(2);
    expect(site.risks()).toMatch(/only on db-1, db-2, and would be lost. Do not start/);

    site.approve();
    await site.run(3);
    expect([site.primary(), site.membership().state]).toEqual(["db-0", "Healthy"]);

    site.scale(3);
    expect(await site.run(140, 10)).toContain("MemberDiverged");
    expect([site.listed().length, site.db.at("db-1").rollbacks]).toEqual([1, 0]);
    expect(site.risks()).toContain("deletes the data of db-1");
  });

  test.each([3, 2])(
    "of %i on dead nodes is forced only once approved, and on silent nodes never",
    async (replicas) => {
      const site = await healthySite({ replicas });
      const lost = site.wantedPods().slice(0, -1);
      for (const pod of lost) {
        site.db.kill(pod);
        site.kubernetes.setNode(pod, { ready: false });
      }
      await site.run(12);
      expect([site.risks(), site.findingCodes()]).toEqual([
        undefined,
        expect.arrayContaining(["NodeNotReady"]),
      ]);

      for (const pod of lost) site.kubernetes.setNode(pod, { taints: [outOfServiceTaint] });
      await site.run(2);
      expect(forced(site)).toEqual([]);
      site.approve();
      await site.run(3);

      expect(site.primary()).toBe(`db-${replicas - 1}`);
    },
  );

  test("mongodb-kubernetes-operator#136: under an operator, it pages and advises bringing the members back", async () => {
    const site = await healthySite();
    site.kubernetes.put(pods, {
      metadata: { name: "db-0" },
      spec: { containers: [{ name: "mongodb-agent" }] },
    });
    scaleAtOnce(site, 1);

    expect(await site.run(140, 10)).toContain("QuorumLost");

    expect([site.wire.sent, site.risks(), site.findingCodes()]).toEqual([
      [],
      undefined,
      expect.arrayContaining(["LeftToOperator"]),
    ]);
  });
});

test("a configuration that was forced proves nothing, so a second scale-down on top of it needs approval", async () => {
  const site = await healthySite();
  site.scale(4);
  await site.run(30);
  scaleAtOnce(site, 2);
  await site.run(1);
  site.scale(1);

  await site.run(15);

  expect(site.wire.sent.filter((command) => command.endsWith("force"))).toHaveLength(1);
});

test("the loss of every volume of a forced configuration pages, although it had no primary yet", async () => {
  const site = await healthySite({ replicas: 4 });
  scaleAtOnce(site, 2);
  await site.pass();
  await site.pass();
  expect([forced(site).length, site.primary()]).toEqual([1, undefined]);

  for (const pod of site.wantedPods()) site.loseVolume(pod);

  expect(await site.run(1)).toEqual(["DataLost"]);
});
