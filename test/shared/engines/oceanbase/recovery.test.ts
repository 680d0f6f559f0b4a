import { describe, expect, test } from "vitest";
import { KubernetesError } from "../../../../shared/base/errors.ts";
import { claims, pods, statefulClusters } from "../../../../shared/kubernetes/resources.ts";
import { outcomesIn } from "../../../outcomes.ts";
import { deletions, formedCluster, isReady, type Model, names, terminateClaim } from "./clusters.ts";

const add = (host: number, zone = 3) => `ALTER SYSTEM ADD SERVER '10.0.0.${host}:2882' ZONE 'zone${zone}'`;
const remove = (host: number) => `ALTER SYSTEM DELETE SERVER '10.0.0.${host}:2882'`;

function forget(ob: Model) {
  ob.kubernetes.put(statefulClusters, { metadata: { name: "cache" }, status: null });
}

function rewriteRows(ob: Model, change: (row, pod: string) => object) {
  ob.wire.rows = (sql, rows, pod) =>
    sql.includes("__all_server") ? rows.map((row) => ({ ...row, ...change(row, pod) })) : rows;
}

describe("a restarted container", () => {
  test("has its server started once, and its pod marked ready only when it serves", async () => {
    const ob = await formedCluster();
    ob.restartContainer("ob-2");
    const ready = () => ob.server("ob-2").cable("GET", "/api/ob/readiness", undefined).code === 200;
    ob.entries.length = 0;
    await ob.runPassesFor(20);
    expect(ready()).toBe(false);

    await ob.runPassesFor(40);
    expect(ready()).toBe(true);
    expect(isReady(ob)).toBe(true);
    const verbs = outcomesIn(ob.entries).map(({ verb }) => verb);
    expect(verbs).toEqual(["start", "patch", "mark-ready"]);
  });

  test("is started even when every other one restarted too", async () => {
    const ob = await formedCluster();
    for (const name of names) ob.restartContainer(name);
    await ob.runPassesFor(60);
    expect(isReady(ob)).toBe(true);
    expect(ob.received("ALTER")).toEqual([]);
  });

  test("is started though the claims cannot be listed", async () => {
    const ob = await formedCluster();
    ob.kubernetes.before = ({ kind }) => {
      if (kind === claims.kind) throw new KubernetesError(403, "forbidden");
    };
    ob.restartContainer("ob-2");
    await ob.runPassesFor(60);
    expect(isReady(ob)).toBe(true);
  });

  test("takes a repeated start as done", async () => {
    const ob = await formedCluster();
    ob.restartContainer("ob-2");
    await ob.pass();
    forget(ob);
    await ob.pass();
    expect(ob.findingCodes()).not.toContain("ActionFailed");
    expect(ob.received("START")).toHaveLength(1);
  });
});

describe("a pod that came back empty at a new address", () => {
  test("is started with the live servers, added, and serving before the old server is deleted", async () => {
    const ob = await formedCluster();
    ob.runPod("ob-3", { empty: true });
    await ob.elapse(15);
    await ob.runPassesFor(90, 1);

    const [started, added, deleted] = ob.ledger;
    expect(ob.received("ALTER")).toEqual([add(4), remove(3)]);
    expect(started!.statement).toContain('"rsList":"10.0.0.1:2882:2881;10.0.0.2:2882:2881"');
    expect(deleted!.at - added!.at).toBeGreaterThanOrEqual(ob.server("ob-3").world.delays.join);
    expect(isReady(ob)).toBe(true);
    expect(deletions(ob)).toEqual([]);
  });

  test("is replaced again if it is deleted during the recovery (ob-operator#482, #875)", async () => {
    const ob = await formedCluster();
    ob.runPod("ob-3", { empty: true });
    await ob.runPassesFor(30);
    expect(ob.received("ALTER")).toEqual([add(4)]);
    ob.removePod("ob-3");
    await ob.runPassesFor(60);
    expect(ob.received("ALTER")).toEqual([add(4)]);

    ob.runPod("other-3");
    await ob.runPassesFor(90);
    expect(ob.received("ALTER")).toEqual([add(4), add(5), remove(3), remove(4)]);
    expect(isReady(ob)).toBe(true);
  });

  test("is not added on a claim that is being deleted", async () => {
    const ob = await formedCluster();
    ob.runPod("ob-3", { empty: true });
    terminateClaim(ob, "data-ob-3");
    await ob.runPassesFor(90);
    expect(ob.received("ALTER")).toEqual([]);
  });

  test("leaves the old server listed while its pod is terminating", async () => {
    const ob = await formedCluster();
    ob.server("ob-3").observer.hold(true);
    ob.kubernetes.put(pods, { metadata: { name: "ob-3", deletionTimestamp: "2026-01-01T00:00:00Z" } });
    ob.runPod("other-3");
    await ob.runPassesFor(90);
    expect(ob.received("ALTER")).toEqual([add(4)]);

    ob.removePod("ob-3");
    await ob.runPassesFor(30);
    expect(isReady(ob)).toBe(true);
  });

  test("needs approval to delete the old server while a node is silent", async () => {
    const ob = await formedCluster();
    ob.setNodeReady(false);
    ob.runPod("ob-3", { empty: true });
    await ob.runPassesFor(90);
    expect(ob.received("ALTER")).toEqual([add(4)]);

    ob.edit({ approvedPlan: ob.status().concerns![0]!.pendingPlan!.id });
    await ob.runPassesFor(30);
    expect(ob.received("ALTER")).toEqual([add(4), remove(3)]);
  });

  test("keeps the old server if that comes back between the look and the statement", async () => {
    const ob = await formedCluster();
    ob.runPod("ob-3", { empty: true });
    const planned = () =>
      JSON.stringify(ob.entries.at(-1)).includes('"kind":"plan"') &&
      JSON.stringify(ob.entries.at(-1)).includes("delete-server");
    rewriteRows(ob, () => (planned() ? { status: "active" } : {}));
    await ob.runPassesFor(90);
    expect(JSON.stringify(ob.entries)).toContain("the servers of zone zone3 changed");
    expect(ob.received("ALTER")).toEqual([add(4)]);
  });
});

describe("Reknit only reports", () => {
  test("a server with no pod, though another serves its zone", async () => {
    const ob = await formedCluster();
    ob.runPod("second-3");
    await ob.runPassesFor(60);
    ob.removePod("ob-3");
    await ob.runPassesFor(120);
    expect(ob.received("ALTER")).toEqual([add(4)]);
    expect(ob.message("ServerWithoutPod")).toContain("10.0.0.3:2882");
  });

  test("a server with no pod, and pages for it after 15 minutes", async () => {
    const ob = await formedCluster();
    const severity = () => ob.status().findings!.find(({ code }) => code === "ServerWithoutPod")?.severity;
    ob.removePod("ob-3");
    await ob.pass();

    await ob.elapse(14 * 60);
    await ob.pass();
    expect(severity()).toBe("warning");

    await ob.elapse(60);
    await ob.pass();
    expect(severity()).toBe("critical");
  });

  test("a pod that kept its data at a new address, which the cluster refuses", async () => {
    const ob = await formedCluster();
    ob.runPod("ob-3");
    await ob.runPassesFor(60);
    expect(ob.message("ActionFailed")).toContain("4179");
    expect(ob.received("DELETE")).toEqual([]);
  });

  test("a pod that came back empty at its old address", async () => {
    const ob = await formedCluster();
    ob.runPod("ob-3", { empty: true, ip: "10.0.0.3" });
    await ob.runPassesFor(60);
    expect(ob.findingCodes()).toEqual(["ServerBlankAtListedAddress"]);
    expect(ob.received("ALTER")).toEqual([]);
  });

  test("a pod in a zone that the cluster lacks", async () => {
    const ob = await formedCluster();
    ob.runPod("ob-4");
    await ob.runPassesFor(60);
    expect(ob.findingCodes()).toEqual(["ZoneNotInCluster"]);
    expect(ob.received("ALTER")).toEqual([]);
  });

  test("a server that someone stopped", async () => {
    const ob = await formedCluster();
    rewriteRows(ob, ({ zone }) => ({
      stop_time: zone === "zone2" ? "1767225600000000" : "0",
      status: "ACTIVE",
    }));
    await ob.pass();
    expect(ob.findingCodes()).toEqual(["ServerStopped"]);
  });

  test("a list in which most zones are inactive", async () => {
    const ob = await formedCluster();
    rewriteRows(ob, ({ zone }) => (zone === "zone1" ? {} : { status: "inactive" }));
    ob.runPod("ob-3", { empty: true });
    await ob.runPassesFor(60);
    expect(ob.state()).toBe("QuorumLost");
    expect(ob.received("ALTER")).toEqual([]);
  });

  test("pods of two clusters", async () => {
    const ob = await formedCluster();
    rewriteRows(ob, ({ svr_ip }, pod) => (pod === "ob-2" ? { svr_ip: svr_ip.replace("10.0", "10.9") } : {}));
    ob.runPod("ob-3", { empty: true });
    await ob.runPassesFor(60);
    expect(ob.state()).toBe("TwoClusters");
    expect(ob.ledger).toEqual([]);
  });

  test("a password that it does not have", async () => {
    const ob = await formedCluster();
    for (const disk of ob.disks.values()) disk.rootPassword = "unknown";
    forget(ob);
    await ob.runPassesFor(30);
    expect(ob.findingCodes()).toContain("AccessDenied");
    expect(ob.ledger).toEqual([]);
  });
});

test.each([
  ["has seen", () => undefined],
  ["has never seen", forget],
])("a changed password is not called an outage of a cluster that Reknit %s", async (_when, prepare) => {
  const ob = await formedCluster();
  for (const disk of ob.disks.values()) disk.rootPassword = "unknown";
  prepare(ob);

  await ob.pass();

  expect([ob.state(), new Set(ob.findingCodes())]).toEqual(["AccessDenied", new Set(["AccessDenied"])]);
});

describe("a formed cluster that shows no tables", () => {
  test("waits for a person when it is wholly empty", async () => {
    const ob = await formedCluster();
    for (const name of names) ob.runPod(name, { empty: true });
    await ob.runPassesFor(3600, 60);
    expect(ob.state()).toBe("FormedClusterBlank");
    expect(ob.received("ALTER")).toEqual([]);
  });

  test("counts as formed if Reknit only ever observed it", async () => {
    const ob = await formedCluster();
    forget(ob);
    ob.edit({ mode: "observe" });
    await ob.pass();
    for (const name of names) ob.runPod(name, { empty: true });
    ob.edit({ mode: "heal" });
    await ob.runPassesFor(120);
    expect(ob.received("ALTER")).toEqual([]);
  });

  test("is neither bootstrapped nor wiped when it has data and says 1049 without end (kubeblocks#6130)", async () => {
    const ob = await formedCluster();
    for (const name of names) ob.runPod(name);
    await ob.runPassesFor(3600, 60);
    expect(ob.message("FormedClusterBlank")).toContain("No pod has the address 10.0.0.1 (zone1)");
    expect(ob.received("ALTER")).toEqual([]);
    expect(deletions(ob)).toEqual([]);
  });

  test("is bootstrapped only on approval if the StatefulCluster has lost its status too", async () => {
    const ob = await formedCluster();
    for (const name of names) ob.kubernetes.put(claims, { metadata: { name: `data-${name}` } });
    await ob.elapse(60);
    for (const name of names) ob.runPod(name, { empty: true });
    forget(ob);
    await ob.runPassesFor(120);
    expect(ob.received("ALTER")).toEqual([]);

    ob.edit({ approvedPlan: ob.status().concerns![0]!.pendingPlan!.id });
    await ob.runPassesFor(120);
    expect([ob.received("BOOTSTRAP").length, isReady(ob)]).toEqual([1, true]);
  });

  test("refuses one BOOTSTRAP if Reknit first meets it so, and is sent no other", async () => {
    const ob = await formedCluster();
    for (const name of names) ob.runPod(name);
    forget(ob);
    const data = structuredClone(ob.disks);
    await ob.runPassesFor(3600, 60);
    expect(ob.message("ServersNotEmpty")).toContain("error 4015");
    expect(ob.received("BOOTSTRAP")).toHaveLength(1);
    expect(ob.disks).toEqual(data);
    expect((await ob.pass()).lookAgainMs).toBeUndefined();
  });
});
