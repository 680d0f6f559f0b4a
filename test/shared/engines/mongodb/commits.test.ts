import { expect, test } from "vitest";
import { CommandError } from "../../../../shared/engines/mongodb/client.ts";
import { healthySite, type Site } from "./site.ts";

/** db-2 misses some majority writes, and then is the only member that still has a volume. */
async function leaveOnlyStaleCopy(site: Site) {
  site.db.kill("db-2");
  await site.run(15);
  site.loseVolume("db-0");
  site.loseVolume("db-1");
  site.db.start("db-2");
}

test("a primary that blank members elect pages once, if it lacks majority writes", async () => {
  const site = await healthySite();
  await leaveOnlyStaleCopy(site);

  expect(await site.run(30)).toEqual(["DataLost"]);

  expect(site.db.lackedBy(site.primary()!)).not.toEqual([]);
  expect(site.status().losses).toMatchObject([
    { message: expect.stringMatching(/^The new primary db-\d lacks/) },
  ]);
  site.acknowledge();
  expect(await site.run(15)).toEqual([]);
});

test("the loss pages while the blank members are still copying the data", async () => {
  const site = await healthySite();
  await leaveOnlyStaleCopy(site);
  site.elapse(1);
  for (const pod of ["db-0", "db-1"]) site.db.at(pod).syncing = 3600;

  expect([await site.run(30), site.db.stateOf(site.db.at("db-0"))]).toEqual([["DataLost"], "STARTUP2"]);
});

test("the loss pages although Reknit saw none of it happen", async () => {
  const site = await healthySite();
  await leaveOnlyStaleCopy(site);
  site.elapse(60);

  expect(await site.run(1)).toEqual(["DataLost"]);
});

test("the loss pages although the new primary's oplog could not be read at first", async () => {
  let isSilent = true;
  const site = await healthySite({
    through:
      (dial) =>
      async (...args) => {
        const { client, refusal } = await dial(...args);
        const command = (document: Record<string, unknown>) =>
          isSilent && "find" in document
            ? Promise.reject(new CommandError(11_602, "interrupted"))
            : client.command(document);
        return { client: { command }, refusal };
      },
  });
  await leaveOnlyStaleCopy(site);
  expect(await site.run(30)).toEqual([]);

  isSilent = false;

  expect(await site.run(1)).toEqual(["DataLost"]);
});

test("nothing pages when two volumes are lost, and the third has every write", async () => {
  const site = await healthySite();
  await site.run(15);
  site.loseVolume("db-0");
  site.loseVolume("db-1");

  expect([await site.run(30), site.isWhole()]).toEqual([[], true]);
});

test("nothing pages for a write that has rolled off the new primary's oplog", async () => {
  const site = await healthySite();
  site.elapse(5);
  site.db.write();
  site.db.at("db-1").volume.rolledOver = site.db.at("db-1").volume.oplog.length;
  site.db.runForPrimary(site.db.at("db-1"));

  expect([await site.run(5), site.primary()]).toEqual([[], "db-1"]);
});

test("nothing pages for a replaced primary that is the only one Reknit reaches", async () => {
  const site = await healthySite();
  Object.assign(site.db.at("db-0"), { side: 1, answers: false });
  site.db.runForPrimary(site.db.at("db-1"));
  await site.run(1);
  for (const server of site.db.servers.values()) server.answers = server.name === "db-0";

  await site.run(1);

  expect([site.membership().summary, site.status().losses]).toEqual([
    expect.stringMatching(/^db-0 is the primary/),
    undefined,
  ]);
});

test("a whole set that takes writes has its status renewed only every ten minutes", async () => {
  const site = await healthySite();
  const memories = new Set<string>();

  for (let minute = 0; minute < 25; minute++) {
    await site.run(60, 60);
    memories.add(JSON.stringify(site.status().memory));
  }

  expect(memories.size).toBe(3);
});
