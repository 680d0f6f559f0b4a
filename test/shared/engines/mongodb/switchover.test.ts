import { expect, test } from "vitest";
import { CommandError } from "../../../../shared/engines/mongodb/client.ts";
import { pods } from "../../../../shared/kubernetes/resources.ts";
import { arbiter, healthySite, type Site } from "./site.ts";

const frozen = ({ db }: Site) => [...db.servers.values()].filter(({ frozenUntil }) => frozenUntil > db.now());

test.each(["db-1", "db-2"])(
  "moves the primary to %s on request, and leaves nobody frozen",
  async (target) => {
    const site = await healthySite();
    const { version } = site.db.at("db-0").volume.config!;
    const { term } = site.db.at("db-0").volume;
    site.askForSwitchover(target);

    await site.pass();
    expect([site.primary(), frozen(site), site.db.lackedBy(target)]).toEqual([target, [], []]);
    expect(site.db.at(target).volume.term, "there is one election").toBe(term + 1);
    await site.pass();

    expect([site.status().switchover?.state, site.db.at(target).volume.config!.version]).toEqual([
      "Done",
      version,
    ]);
  },
);

test.each<[string, (site: Site) => unknown]>([
  ["its node is cordoned", ({ kubernetes }) => kubernetes.setNode("db-0", { cordoned: true })],
  [
    "its pod is terminating",
    ({ kubernetes }) =>
      kubernetes.put(pods, { metadata: { name: "db-0", deletionTimestamp: "2026-01-01T00:00:00Z" } }),
  ],
])("moves the primary to a member that is staying when %s", async (_when, drain) => {
  const site = await healthySite();
  site.kubernetes.setNode("db-1", { cordoned: true });
  drain(site);

  await site.pass();

  expect(site.primary()).toBe("db-2");
});

test.each<[string, string, (site: Site) => unknown]>([
  [arbiter, "is not a secondary", () => {}],
  ["db-1", "has priority 0", (site) => (site.listed()[1]!.priority = 0)],
  ["db-1", "has a lower priority than db-0", (site) => (site.listed()[0]!.priority = 5)],
  [
    "db-1",
    "does not keep up",
    (site) => {
      site.db.at("db-1").lags = true;
      site.elapse(20);
      site.db.write();
    },
  ],
])("refuses %s, which %s", async (target, cause, spoil) => {
  const site = await healthySite({ replicas: 4, hasArbiter: true });
  spoil(site);
  site.askForSwitchover(target);

  await site.pass();

  expect(site.status().switchover).toMatchObject({
    state: "Refused",
    message: expect.stringContaining(cause),
  });
  expect(site.wire.sent).toEqual([]);
});

test("keeps the primary, and thaws the rest, if no secondary catches up", async () => {
  const site = await healthySite();
  site.wire.before = (_pod, name) => {
    if (name === "replSetStepDown") throw new CommandError(262, "No electable secondaries caught up");
  };
  site.askForSwitchover("db-2");

  await site.pass();
  await site.pass();

  expect([site.primary(), frozen(site), site.status().switchover?.state]).toEqual(["db-0", [], "Failed"]);
});

test("gives the role back if the target dies after the primary has stepped down", async () => {
  const site = await healthySite();
  site.wire.before = (_pod, name) => {
    if (name === "replSetStepDown") site.db.kill("db-2");
  };
  site.askForSwitchover("db-2");

  await site.pass();

  expect([site.primary(), site.db.lackedBy("db-0")]).toEqual(["db-0", []]);
});
