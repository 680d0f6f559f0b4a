import { expect, test } from "vitest";
import { KubernetesError } from "../../../../shared/base/errors.ts";
import { pods } from "../../../../shared/kubernetes/resources.ts";
import { arbiter, blankSite, healthySite, hostOf, password, type Site } from "./site.ts";

function withoutLogins(site: Site) {
  site.wire.hasKeyFile = false;
  site.edit({ mongodb: { members: { credentials: null }, setName: null } });
  return site;
}

test("initiates blank servers once, with all of them, and creates the first user", async () => {
  const site = blankSite();

  expect(await site.run(20)).toEqual([]);

  expect(site.wire.sent).toEqual(["db-0 replSetInitiate", "db-0 createUser"]);
  expect(site.listed().map(({ host }) => host)).toEqual(["db-0", "db-1", "db-2"].map((pod) => hostOf(pod)));
  expect([site.isWhole(), site.membership().state]).toEqual([true, "Healthy"]);
  expect(JSON.stringify([site.entries, site.status()])).not.toContain(password);
});

test("takes the set's name from servers that need no login", async () => {
  const site = withoutLogins(blankSite());

  await site.run(20);

  expect([site.wire.sent, site.membership().state]).toEqual([["db-0 replSetInitiate"], "Healthy"]);
});

test("lists an arbiter's pod as an arbiter, under the cluster's own domain", async () => {
  const site = blankSite({ replicas: 2, hasArbiter: true });
  site.edit({ mongodb: { clusterDomain: "corp.example" } });

  await site.run(20);

  expect(site.listed().at(-1)).toMatchObject({
    host: `${arbiter}.db.shop.svc.corp.example:27017`,
    arbiterOnly: true,
  });
  expect(site.membership().state).toBe("Healthy");
});

test("asks for the set's name if the servers do not tell it", async () => {
  const site = blankSite();
  site.edit({ mongodb: { setName: null } });

  await site.run(3);

  expect([site.wire.sent, site.message("NotInitiated")]).toEqual([
    [],
    expect.stringContaining("spec.mongodb.setName"),
  ]);
});

test("never initiates while a pod that may hold the set is away", async () => {
  const site = blankSite();
  site.form();
  site.deletePod("db-2");
  site.loseVolume("db-0");
  site.loseVolume("db-1");

  expect(await site.run(140, 10)).toContain("InitiationBlocked");
  expect([site.wire.sent, site.risks()]).toEqual([[], undefined]);

  site.control();
  await site.run(20);
  expect([site.isWhole(), site.db.lackedBy(site.primary()!), site.wire.sent]).toEqual([true, [], []]);
});

test("leaves a listed member that lost its volume to copy the data by itself", async () => {
  const site = await healthySite();
  site.loseVolume("db-2");

  expect(await site.run(10)).toEqual([]);

  expect([site.wire.sent, site.membership().state]).toEqual([[], "Healthy"]);
});

test("asks before it initiates beside the volume of a pod that was scaled away", async () => {
  const site = blankSite();
  site.form();
  site.scale(1);
  site.loseVolume("db-0");

  await site.run(3);

  expect([site.wire.sent, site.risks()]).toEqual([[], expect.stringContaining("data-db-1, data-db-2")]);
});

test("asks before it initiates while the claims cannot be read", async () => {
  const site = withoutLogins(blankSite());
  site.kubernetes.before = ({ kind }) => {
    if (kind === "PersistentVolumeClaim") throw new KubernetesError(429, "too many requests");
  };

  await site.run(3);

  expect([site.wire.sent, site.risks()]).toEqual([[], expect.stringContaining("could not be read")]);
});

test("reports the loss of every volume at once, and starts an empty set only once approved", async () => {
  const site = await healthySite();
  for (const pod of site.wantedPods()) site.loseVolume(pod);

  expect(await site.run(3)).toContain("DataLost");
  expect(site.wire.sent).toEqual([]);

  site.approve();
  await site.run(20);
  expect([site.isWhole(), site.status().losses?.length]).toEqual([true, 1]);
});

test("initiates on the one server that used to run alone, so that its data is kept", async () => {
  const site = withoutLogins(blankSite());
  site.db.at("db-1").volume.hasData = true;

  await site.run(20);

  expect(site.wire.sent).toEqual(["db-1 replSetInitiate"]);
});

test("asks before it initiates servers of which two hold collections", async () => {
  const site = withoutLogins(blankSite());
  for (const pod of ["db-0", "db-2"]) site.db.at(pod).volume.hasData = true;

  await site.run(3);

  expect([site.wire.sent, site.risks()]).toEqual([[], expect.stringMatching(/deletes .* on db-2/)]);
});

test("asks before it empties a server that does not tell what is on its older volume", async () => {
  const site = blankSite();
  site.elapse(60);
  site.deletePod("db-1");
  site.control();

  await site.run(3);

  expect([site.wire.sent, site.risks()]).toEqual([[], expect.stringMatching(/deletes .* on db-1/)]);
});

test("leaves initiation to Bitnami's start script", async () => {
  const site = blankSite();
  const labels = { "helm.sh/chart": "mongodb-17.0.2", "app.kubernetes.io/component": "mongodb" };
  site.kubernetes.put(pods, { metadata: { name: "db-0", labels } });

  await site.run(3);

  expect([site.wire.sent, site.message("NotInitiated")]).toEqual([
    [],
    expect.stringContaining("start script"),
  ]);
});

test("creates no user in a set that someone else initiated", async () => {
  const site = blankSite();
  site.form();
  for (const { volume } of site.db.servers.values()) volume.password = undefined;

  expect(await site.run(140, 10)).toContain("NoUsers");
  expect(site.wire.sent).toEqual([]);
});

test.each([1, 30])(
  "the loss of every wanted pod's volume pages %i s after a scale-down that left a claim",
  async (seconds) => {
    const site = await healthySite();
    site.scale(2);
    await site.run(seconds);
    for (const pod of site.wantedPods()) site.loseVolume(pod);

    expect(await site.run(3)).toContain("DataLost");
  },
);

test("the loss of every volume with data pages, although the arbiter does not answer", async () => {
  const site = await healthySite({ replicas: 2, hasArbiter: true });
  site.db.kill(arbiter);
  for (const pod of ["db-0", "db-1"]) site.loseVolume(pod);

  expect(await site.run(1)).toEqual(["DataLost"]);
});

test("a lost volume is no loss of data if the members that were scaled away have every write", async () => {
  const site = await healthySite();
  site.scale(1);
  await site.pass();
  site.loseVolume("db-0");

  expect(await site.run(1)).toEqual([]);
});
