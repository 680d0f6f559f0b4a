import { describe, expect, test } from "vitest";
import { KubernetesError, NotInFiles } from "../../../../shared/base/errors.ts";
import { claims, pods, services, statefulClusters } from "../../../../shared/kubernetes/resources.ts";
import { pageAfterMs } from "../../../../shared/model/plan.ts";
import { cassandraSite, healthyRing, seedsAt } from "../../../models/cassandra.ts";

const hour = 3_600_000;
const seed = { "reknit.dev/seed": "true" };

test("seeds span all pools", async () => {
  expect((await healthyRing()).seeds()).toEqual(["a-0", "b-0"]);
  expect((await healthyRing({ seeds: { perPool: 2 } })).seeds()).toEqual(["a-0", "a-1", "b-0"]);
});

describe("a recreated seed pod", () => {
  test("gets its label back once it has rejoined through another seed", async () => {
    const site = await healthyRing();
    const state = site.cql.get("b-0")!;
    site.cql.delete("b-0");
    site.pod("b-0");
    await site.pass();
    expect(site.seeds()).toEqual(["a-0"]);

    site.cql.set("b-0", state);
    await site.pass();
    expect(site.seeds()).toEqual(["a-0", "b-0"]);
  });

  test("gets it back at once, on its old claim, while CQL is down everywhere", async () => {
    const site = await healthyRing();
    site.cql.clear();
    site.pod("b-0", { state: "unready" });
    await site.pass();

    expect(site.seeds()).toEqual(["a-0", "b-0"]);
  });

  test("gets it back if it turns Reknit away, since only a node that has joined opens CQL", async () => {
    const site = await healthyRing();
    site.options.login = { username: "admin", password: "unknown to Reknit" };
    site.kubernetes.remove(claims, "data-b-0");
    site.pod("b-0");
    await site.pass();

    expect(site.seeds()).toEqual(["a-0", "b-0"]);
  });

  test("does not get it back on a new claim", async () => {
    const site = await healthyRing();
    site.cql.clear();
    site.kubernetes.remove(claims, "data-b-0");
    site.pod("b-0");
    await site.pass();

    expect(site.seeds()).toEqual(["a-0"]);
  });
});

describe("a new empty node of an existing ring", () => {
  test("is no seed until it has joined, even if it has no probe and looks Ready", async () => {
    const site = await healthyRing();
    site.pool("c", 1);
    await site.pass();
    expect(site.seeds()).toEqual(["a-0", "b-0"]);
    expect(site.finding("SeedWaitingToJoin")?.target?.name).toBe("c-0");

    site.ring("a-0", "a-1", "b-0", "c-0");
    site.cql.get("c-0")!.bootstrapped = "IN_PROGRESS";
    await site.pass();
    expect(site.seeds()).toEqual(["a-0", "b-0"]);

    site.cql.get("c-0")!.bootstrapped = "COMPLETED";
    await site.pass();
    expect(site.seeds()).toEqual(["a-0", "b-0", "c-0"]);
  });

  test("is no seed if it formed a ring of its own, however large", async () => {
    const site = await healthyRing();
    site.pool("c", 4);
    site.ring("c-0", "c-1", "c-2", "c-3");
    await site.pass();

    expect(site.seeds()).toEqual(["a-0", "b-0"]);
  });

  test.each(["ready", "unready"] as const)(
    "is known by its young claim where CQL has never answered, when %s",
    async (state) => {
      const site = cassandraSite();
      site.pool("a", 1, { state });
      site.advance(hour);
      site.pool("b", 1, { state });
      await site.settle();

      expect(site.seeds()).toEqual(["a-0"]);
    },
  );

  test("is no seed while it is unready and others are Ready, though nothing else is known", async () => {
    const site = cassandraSite();
    site.pool("a", 1);
    await site.pass();
    site.pool("b", 1, { state: "unready" });
    await site.pass();

    expect(site.seeds()).toEqual(["a-0"]);
  });

  test("is no seed even as the only pod, while the ring's claims wait for theirs", async () => {
    const site = await healthyRing();
    site.cql.clear();
    for (const name of ["a-1", "b-0"]) site.kubernetes.remove(pods, name);
    site.kubernetes.remove(claims, "data-a-0");
    site.pod("a-0", { state: "crashing" });
    await site.pass();

    expect(site.seeds()).toEqual([]);
    expect(site.finding("NoSeed")).toMatchObject({
      severity: "warning",
      message: expect.stringContaining("Not labelling a-0"),
    });
  });
});

describe.each(["ready", "unready"] as const)("a pod of what may be a new data center, when %s,", (state) => {
  test.each([
    ["names a ring elsewhere", seedsAt("cache-seeds.shop.svc,east-seeds.east.svc")],
    ["names another namespace's Service", seedsAt("cache-seeds.east.svc")],
    ["cannot be seen", []],
  ])("is no seed until it has joined, if its seed list %s", async (_, env) => {
    const site = cassandraSite();
    site.pool("a", 2, { env, state });
    await site.settle();
    expect(site.seeds()).toEqual([]);

    site.ring("a-0", "a-1", "east-0");
    await site.pass();
    expect(site.seeds()).toEqual(["a-0"]);
  });

  test("is no seed if the seeds Service leads to other pods too", async () => {
    const site = cassandraSite();
    site.service("cache-seeds", { clusterIP: "None", selector: seed });
    site.pool("a", 2, { state });
    await site.settle();

    expect(site.seeds()).toEqual([]);
  });
});

test("a used ring whose StatefulCluster lost its status is not started from an empty pod", async () => {
  const site = await healthyRing();
  site.advance(60_000);
  site.cql.clear();
  site.kubernetes.put(statefulClusters, { metadata: { name: "cache" }, status: null });
  site.kubernetes.remove(claims, "data-a-0");
  for (const name of ["a-0", "a-1", "b-0"]) site.pod(name, { state: "unready" });
  await site.settle();

  expect([site.seeds(), site.finding("NoSeed")?.message]).toEqual([
    [],
    expect.stringContaining("kubectl label"),
  ]);
});

test("a node that serves is labelled though the claims cannot be listed", async () => {
  const site = await healthyRing();
  site.pod("b-0");
  site.kubernetes.before = ({ kind }) => {
    if (kind === claims.kind) throw new KubernetesError(429, "too many requests");
  };
  await site.pass();

  expect(site.seeds()).toEqual(["a-0", "b-0"]);
});

describe("when no pod is a seed", () => {
  test("each pool's lowest running ordinal becomes one, though CQL does not answer", async () => {
    const site = cassandraSite();
    site.pool("a", 11, { state: "unready" });
    site.pool("b", 2, { state: "unready" });
    for (const name of ["a-0", "a-1"]) site.pod(name, { state: "pending" });
    await site.pass();

    expect(site.seeds()).toEqual(["a-2", "b-0"]);
  });

  test("a terminating pod's label does not count", async () => {
    const site = cassandraSite();
    site.pool("a", 2);
    const metadata = { name: "a-0", labels: seed, deletionTimestamp: "2026-01-01T00:00:00Z" };
    site.kubernetes.put(pods, { metadata });
    await site.pass();

    expect(site.seeds()).toContain("a-1");
  });

  test("a pool that starts a moment later is labelled too", async () => {
    const site = cassandraSite();
    site.pool("a", 1, { state: "unready" });
    await site.pass();
    site.advance(5000);
    site.pool("b", 1, { state: "unready" });
    await site.pass();

    expect(site.seeds()).toEqual(["a-0", "b-0"]);
  });

  test("a volume that is replaced during a pass is not credited with the old server's answer", async () => {
    const site = await healthyRing();
    site.kubernetes.before = async ({ verb, kind }) => {
      if (verb !== "list" || kind !== "PersistentVolumeClaim") return;
      site.kubernetes.before = undefined;
      // Enough ticks of the event loop for a server that is being asked meanwhile to answer.
      for (let tick = 0; tick < 200; tick += 1) await new Promise(setImmediate);
      site.cql.clear();
      site.kubernetes.remove(claims, "data-b-0");
      for (const name of ["a-0", "a-1", "b-0"]) site.pod(name, { state: "unready" });
    };
    await site.pass();
    await site.pass();

    expect(site.seeds()).toEqual(["a-0"]);
  });

  test("a pod whose claim is yet to be made again is no seed of a ring that is down", async () => {
    const site = await healthyRing();
    site.cql.clear();
    for (const name of ["a-0", "a-1", "b-0"]) site.pod(name, { state: "unready" });
    for (const { metadata } of site.kubernetes.all(claims)) site.kubernetes.remove(claims, metadata.name);
    await site.pass();

    expect(site.seeds()).toEqual([]);
  });

  test("a ring whose every known claim is gone starts again only from a pod that a person labels", async () => {
    const site = await healthyRing();
    site.cql.clear();
    for (const name of ["a-0", "a-1", "b-0"]) {
      site.kubernetes.remove(claims, `data-${name}`);
      site.pod(name, { state: "unready" });
    }
    await site.pass();
    site.advance(pageAfterMs);
    await site.pass();
    expect([site.seeds(), site.finding("NoSeed")?.severity]).toEqual([[], "critical"]);

    site.kubernetes.put(pods, { metadata: { name: "a-0", labels: seed } });
    await site.pass();
    expect(site.seeds()).toEqual(["a-0"]);

    site.ring("a-0", "a-1", "b-0");
    await site.pass();
    expect(site.seeds()).toEqual(["a-0", "b-0"]);
  });

  test("labelling: never only alerts", async () => {
    const site = await healthyRing({ seeds: { labelling: "never" } });
    site.advance(pageAfterMs);
    await site.pass();

    expect([site.seeds(), site.finding("NoSeed")?.severity]).toEqual([[], "critical"]);
  });

  test("files with no claims and no CQL are enough to plan it", async () => {
    const site = cassandraSite({}, { mode: "observe" });
    site.pool("a", 2, { state: "unready" });
    site.pool("b", 1, { state: "unready" });
    site.kubernetes.dial = () => {
      throw new NotInFiles("CQL");
    };
    site.kubernetes.before = ({ kind }) => {
      if (kind === "PersistentVolumeClaim") throw new NotInFiles(kind);
    };
    const { reports, lookAgainMs } = await site.pass();

    expect(reports[0]!.holds.map(({ repair }) => repair)).toEqual(["label-seed/a-0", "label-seed/b-0"]);
    expect(site.findingCodes()).toContain("StateUnknown");
    expect(lookAgainMs).toBeUndefined();
  });
});

describe.each([
  ["cass-operator", "cassandra.datastax.com/cluster", "cassandra.datastax.com/seed-node"],
  ["Navigator", "navigator.jetstack.io/cassandra-cluster-name", "navigator.jetstack.io/cassandra-seed"],
])("under %s", (_operator, mark, label) => {
  const labels = { [mark]: "demo" };

  test("its choice of seeds is left alone, and the seeds Service follows it", async () => {
    const site = cassandraSite();
    site.pool("a", 2, { labels });
    site.pool("b", 1, { labels });
    site.pod("a-1", { labels: { [label]: "true" } });
    site.ring("a-0", "a-1", "b-0");
    await site.settle();

    expect(site.kubernetes.writes.filter(({ kind }) => kind === "Pod")).toEqual([]);
    expect(site.kubernetes.all(services)[1]!.spec.selector).toEqual({ app: "cassandra", [label]: "true" });
    expect(site.ready()?.status).toBe("True");
  });

  test("the only pod, crashing for lack of its label, gets it (k8ssandra/k8ssandra-operator#426)", async () => {
    const site = cassandraSite();
    site.pool("a", 1, { labels, env: seedsAt("demo-seed-service") });
    site.ring("a-0");
    await site.pass();
    site.cql.clear();
    site.pod("a-0", { state: "crashing" });
    await site.pass();

    expect(site.seeds(label)).toEqual(["a-0"]);
  });
});

test("stops labelling a pod that something keeps unlabelling", async () => {
  const site = await healthyRing();
  for (let round = 0; round < 3; round += 1) {
    site.kubernetes.put(pods, { metadata: { name: "b-0", labels: { "reknit.dev/seed": "false" } } });
    await site.pass();
  }

  expect(site.seeds()).toEqual(["a-0"]);
  expect(site.findingCodes()).toContain("RepairKeepsBeingUndone");
});
