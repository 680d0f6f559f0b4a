import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { serverPods, statefulCluster } from "../../lab/oceanbase/manifests.ts";
import { outcomesIn } from "../../outcomes.ts";
import { type Reknit, startReknit } from "../harness/reknit.ts";
import { openSandbox, type Sandbox } from "../harness/sandbox.ts";
import { formThroughFaults, healthy, incidentSite, type Site, untilStatus } from "./site.ts";

// One cluster's life: each test goes on from the one before.
describe("an OceanBase cluster of stand-ins", () => {
  let lab: Sandbox;
  let site: Site;
  let reknit: Reknit;

  beforeAll(async () => {
    lab = await openSandbox("oceanbase");
    site = await incidentSite(lab, "observe");
    reknit = await startReknit(lab, { backend: "aws" });
  });

  afterAll(async () => {
    await reknit?.stop();
    await lab?.remove();
  });

  const outcomes = async () => outcomesIn(await reknit.journal());

  test("stays unformed while Reknit only observes, which says why", async () => {
    await untilStatus(site, [
      "NotFormed",
      "zone1-0 has an agent",
      "zone2-0 has an agent",
      "has no IP yet",
      "ServiceMissing",
    ]);

    expect((await lab.pods(serverPods)).map(({ ready }) => ready)).toEqual([false, false, false]);
    expect(await site.control("zone1", "/ledger")).toEqual([]);
    expect(await outcomes()).toEqual([]);
  });

  test("is bootstrapped once, through the faults of the operator's log", async () => {
    await lab.apply(statefulCluster("heal"));
    await formThroughFaults(site);

    const service = await lab.core.readNamespacedService({ namespace: lab.namespace, name: "svc-ob-test" });
    expect(service.spec).toMatchObject({ selector: { app: "sapp-ob-test" }, ports: [{ port: 2881 }] });
  });

  test("has a server started again after its container restarts", async () => {
    await site.control("zone2", "/crash");
    await lab.untilValue(
      "the restarted pod is ready",
      () => lab.pods(serverPods),
      (pods) => pods[1]!.restarts === 1 && pods[1]!.ready,
    );
    await untilStatus(site, [healthy]);

    expect(await site.control("zone2", "/ledger")).toMatchObject([
      { statement: expect.stringContaining('"zoneName":"zone2"') },
    ]);
  });

  test("has a server replaced when its pod comes back empty at a new address, adding before deleting", async () => {
    const old = (await site.addresses())[2];
    await site.deleteClaim("zone3");
    await site.recreate(["zone3"]);
    await lab.readyPods(serverPods, 3);
    await lab.until("the old server is deleted", async () => (await site.received("DELETE")).length > 0);
    await untilStatus(site, [healthy]);

    expect(await site.received(" SERVER '").then((all) => all.slice(1))).toEqual([
      {
        statement: `ALTER SYSTEM ADD SERVER '${(await site.addresses())[2]}' ZONE 'zone3'`,
        at: expect.any(Number),
      },
      { statement: `ALTER SYSTEM DELETE SERVER '${old}'`, at: expect.any(Number) },
    ]);
    expect((await outcomes()).map(({ verb }) => verb)).not.toContain("delete");
  });
});
