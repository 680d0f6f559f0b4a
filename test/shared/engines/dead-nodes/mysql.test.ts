import { describe, expect, test } from "vitest";
import { pods } from "../../../../shared/kubernetes/resources.ts";
import { healthySite, type Site, writes } from "../mysql-group-replication/site.ts";
import { onSilentNode, proofs } from "./nodes.ts";

function powerOff(site: Site, ...members: string[]) {
  for (const pod of members) {
    site.db.kill(pod);
    site.db.at(pod).answers = false;
    onSilentNode(site.kubernetes, pod);
  }
}

/** The node of db-0 has gone silent, and the group has gone on without it. */
async function oneNodeLost() {
  const site = await healthySite();
  powerOff(site, "db-0");
  await site.run(15);
  site.db.commit(writes("11"), "db-1", "db-2");
  return site;
}

test("a quorum is forced only on approval while a member's node is only NotReady", async () => {
  const site = await oneNodeLost();
  site.db.kill("db-2");
  await site.run(20);

  expect([site.sent(), site.pendingSteps()]).toEqual([[], ["force-quorum db-1"]]);
  expect(site.message("NodeNotReady")).toContain("kubectl taint node db-0");
  expect(await site.pagesIn(150, 10)).toContain("WritesDown");
});

test("no group is started while a member's node is only NotReady, though its pod was force-deleted", async () => {
  const site = await oneNodeLost();
  site.kubernetes.remove(pods, "db-0");
  site.db.kill("db-1", "db-2");
  await site.run(20);

  expect(site.sent()).toEqual([]);
  expect(site.message("NodeNotReady")).toContain("Node db-0 is not Ready");
});

describe.each(proofs)("with a node that is %s", (_name, prove) => {
  test.each([
    ["still says Running", false],
    ["has gone", true],
  ])("a lost quorum is restored unasked, when the member's pod %s", async (_pod, gone) => {
    const site = await oneNodeLost();
    site.db.kill("db-2");
    prove(site.kubernetes, "db-0");
    if (gone) site.kubernetes.remove(pods, "db-0");
    await site.pass();
    expect(site.sent()).toEqual(["force-quorum db-1"]);

    await site.run(20);
    expect(site.db.groups()).toEqual([["db-1", "db-2"]]);
  });

  test("a group that had gone on without that member is started again, and takes it back later", async () => {
    const site = await oneNodeLost();
    prove(site.kubernetes, "db-0");
    await site.pass();
    site.db.kill("db-1", "db-2");
    await site.run(15);
    expect(site.db.groups()).toEqual([["db-1", "db-2"]]);

    site.kubernetes.setNode("db-0", { ready: true });
    site.db.at("db-0").answers = true;
    await site.run(15);
    expect([site.db.groups(), site.losses()]).toEqual([[["db-0", "db-1", "db-2"]], []]);
  });

  test("a survivor that hangs once it is forced is stopped, and the group starts again", async () => {
    const site = await oneNodeLost();
    site.db.kill("db-2");
    prove(site.kubernetes, "db-0");
    while (site.db.groups().length === 0) await site.run(1);
    site.db.jam("db-1", true);

    await site.run(200);

    expect(site.sent("force-quorum", "stop", "bootstrap")).toEqual([
      "force-quorum db-1",
      "stop db-1",
      "bootstrap db-1",
    ]);
    expect([site.db.groups(), site.db.takesWrites("db-1")]).toEqual([[["db-1", "db-2"]], true]);
  });

  test("a group that hangs with that member in its view is not stopped, since it could not start again", async () => {
    const site = await healthySite();
    site.db.jam("db-1", true);
    site.db.at("db-1").staleView = site.db.viewOf("db-1");
    site.db.restart("db-2");
    powerOff(site, "db-0");
    prove(site.kubernetes, "db-0");

    expect(await site.pagesIn(150, 5)).toContain("WritesDown");
    expect(site.sent()).toEqual([]);
  });

  test("a survivor is not forced unasked, since the dead majority may hold commits that it lacks", async () => {
    const site = await healthySite();
    site.db.commit(writes("11"), "db-0", "db-1");
    powerOff(site, "db-0", "db-1");
    for (const node of ["db-0", "db-1"]) prove(site.kubernetes, node);
    await site.run(5);

    expect([site.sent(), site.pendingSteps()]).toEqual([[], ["force-quorum db-2"]]);
    expect(site.message("QuorumBlocked")).toContain(
      "the last commits may be only on db-0 (its node is dead)",
    );
  });

  test("a member that has restarted does not vouch for the dead one's last commits", async () => {
    const site = await healthySite();
    // db-1 had accepted it too, but only in memory.
    site.db.commit(writes("11"), "db-0");
    powerOff(site, "db-0");
    site.db.kill("db-1");
    prove(site.kubernetes, "db-0");
    await site.run(5);

    expect([site.sent(), site.pendingSteps()]).toEqual([[], ["force-quorum db-2"]]);
  });

  test("a survivor that a restarted member is ahead of leaves, so that a group can start from that one", async () => {
    const site = await healthySite();
    site.db.commit(writes("11"), "db-0", "db-1");
    powerOff(site, "db-0");
    site.db.kill("db-1");
    prove(site.kubernetes, "db-0");
    await site.run(5);

    expect(site.sent()).toEqual(["stop db-2"]);
    expect(site.message("BootstrapBlocked")).toContain("its last writes may be only on db-0");
  });

  test("no group is started without a member that may have been the last to take writes", async () => {
    const site = await healthySite();
    for (const pod of ["db-1", "db-2"]) site.db.restart(pod);
    site.db.commit(writes("11"), "db-0");
    powerOff(site, "db-0");
    prove(site.kubernetes, "db-0");
    await site.run(5);

    expect(site.sent()).toEqual([]);
    expect(site.message("BootstrapBlocked")).toContain("its last writes may be only on db-0");
  });

  test("no group is started without a member that may have rejoined and gone on alone before it died", async () => {
    const site = await oneNodeLost();
    site.db.regroup(["db-0", "db-1", "db-2"]);
    for (const pod of ["db-1", "db-2"]) site.db.restart(pod);
    site.db.commit(writes("11-12"), "db-0");
    powerOff(site, "db-0");
    prove(site.kubernetes, "db-0");
    await site.run(5);

    expect(site.sent()).toEqual([]);
    expect(site.message("BootstrapBlocked")).toContain("its last writes may be only on db-0");
  });

  test("a group is started again if its last survivor showed that the dead member had not rejoined", async () => {
    const site = await oneNodeLost();
    site.db.commit(writes("12"), "db-2");
    site.db.kill("db-2");
    await site.run(5);
    prove(site.kubernetes, "db-0");
    await site.run(20);

    expect(site.sent().slice(0, 2)).toEqual(["stop db-1", "bootstrap db-2"]);
  });

  test("a member that has since started on another node is unseen again", async () => {
    const site = await oneNodeLost();
    prove(site.kubernetes, "db-0");
    site.kubernetes.setNode("other");
    site.kubernetes.put(pods, { metadata: { name: "db-0" }, spec: { nodeName: "other" } });
    await site.pass();
    site.kubernetes.remove(pods, "db-0");
    site.db.kill("db-2");
    await site.run(5);

    expect(site.sent()).toEqual([]);
  });
});
