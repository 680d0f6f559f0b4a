import { expect, test } from "vitest";
import { SqlError } from "../../../../shared/engine-kit/sql/client.ts";
import { all, healthySite, type Site, writes } from "./site.ts";

function hide({ db }: Site, pod: string) {
  db.at(pod).answers = false;
}

function partition({ db }: Site) {
  for (const pod of all) {
    const { uuid } = db.at(pod);
    db.at(pod).staleView = db
      .viewOf(pod)
      .map((peer) => (peer.uuid === uuid ? peer : { ...peer, state: "UNREACHABLE" }));
  }
}

test.each<[string, (site: Site) => unknown]>([
  ["QuorumBlocked", (site) => [site.db.kill("db-0", "db-1"), hide(site, "db-1")]],
  ["Partitioned", partition],
  [
    "NoCompleteMember",
    (site) => {
      site.db.commit(writes("11"), "db-0", "db-1");
      site.db.commit(writes("12"), "db-1", "db-2");
      site.db.kill(...all);
      hide(site, "db-1");
    },
  ],
  ["ExpulsionPending", (site) => [site.db.jam("db-0", false), site.db.kill("db-1")]],
  [
    "RecoveryFailing",
    ({ db }) => Object.assign(db.at("db-1"), { state: "RECOVERING", recoveryError: "error 2003: No donor" }),
  ],
  ["MemberNotConfigured", ({ db }) => [db.restart("db-0"), (db.at("db-0").settings = undefined)]],
  ["BootstrapModeOn", (site) => [site.edit({ actAfter: "1h" }), (site.db.at("db-0").bootstrapMode = true)]],
  ["NoGroup", (site) => [(site.db.at("db-0").shellManaged = true), site.db.kill(...all)]],
])("%s pages nobody for two minutes, and somebody then", async (code, fault) => {
  const site = await healthySite();
  fault(site);

  expect([await site.pagesIn(120, 17), site.findingCodes()]).toEqual([[], expect.arrayContaining([code])]);
  expect(await site.pagesIn(1)).toContain(code);
});

test.each<[string, (site: Site) => void]>([
  ["at once", (site) => all.forEach((pod) => (site.db.at(pod).nameResolves = false))],
  [
    "with another error",
    (site) => {
      site.db.before = (_pod, sql) => {
        if (sql.startsWith("START")) throw new SqlError(3092, "The server is not configured properly.");
      };
    },
  ],
])(
  "a total outage whose START fails %s pages, and goes on paging until a client can write",
  async (_how, fault) => {
    const site = await healthySite();
    site.db.kill(...all);
    fault(site);

    expect(await site.pagesIn(120, 5)).toEqual([]);
    await site.run(2);
    for (let seconds = 0; seconds < 200; seconds += 10) {
      await site.pass();
      expect(site.pages()).toContain("WritesDown");
      site.advance(10_000);
    }

    site.db.before = undefined;
    for (const pod of all) site.db.at(pod).nameResolves = true;
    site.advance(300_000);
    await site.run(20);
    expect([site.db.groups(), site.pages()]).toEqual([[all], []]);
  },
);

test("a member whose START keeps failing gives way to one that holds as much", async () => {
  const site = await healthySite();
  site.db.kill(...all);
  site.db.at("db-0").nameResolves = false;

  await site.pagesIn(110, 2);

  expect(site.db.groups()).toEqual([["db-1", "db-2"]]);
});

test("a join that keeps failing after Reknit has stopped listening pages", async () => {
  const site = await healthySite();
  site.db.restart("db-0");
  site.db.before = (pod, sql) => {
    if (sql.startsWith("START")) site.db.at(pod).seeds = [];
  };

  expect(await site.pagesIn(170, 5)).toEqual([]);
  expect(await site.pagesIn(40, 5)).toEqual(["JoinFailing"]);
  expect(site.plan().writable).toBe(true);
});
