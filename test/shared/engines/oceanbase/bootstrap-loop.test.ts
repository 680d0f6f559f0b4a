import { describe, expect, test } from "vitest";
import { SqlError } from "../../../../shared/engine-kit/sql/client.ts";
import {
  claims,
  pods,
  secrets,
  services,
  statefulClusters,
} from "../../../../shared/kubernetes/resources.ts";
import { oceanbaseModel } from "../../../models/oceanbase.ts";
import {
  blankServers,
  bootstrapOf,
  deletions,
  formedCluster,
  freshPods,
  isReady,
  type Model,
  names,
  terminateClaim,
} from "./clusters.ts";

const loseBootstrap = (sql: string) => {
  if (sql.includes("BOOTSTRAP")) throw new Error("the server closed the connection");
};

function unschedulable(ob: Model, name: string) {
  ob.removePod(name);
  ob.kubernetes.put(pods, {
    metadata: { name, labels: { app: "ob", subset: "zone3" } },
    status: {
      conditions: [{ type: "PodScheduled", status: "False", message: "0/3 nodes have enough memory" }],
    },
  });
}

test("a pod with no IP is not probed, and is reported with the scheduler's reason", async () => {
  const ob = freshPods();
  unschedulable(ob, "ob-3");
  await ob.runPassesFor(60);

  expect(new Set(ob.dialled)).toEqual(new Set(["ob-1", "ob-2"]));
  expect(ob.message("MemberNotRunning")).toContain(
    "ob-3 is Pending (0/3 nodes have enough memory) and has no IP yet",
  );
  expect(ob.ledger).toEqual([]);
});

describe("BOOTSTRAP", () => {
  test("waits for a port that refuses, and is sent once it opens (ob-operator#55)", async () => {
    const ob = freshPods();
    ob.server("ob-2").observer.hold(true);
    await ob.runPassesFor(120);
    expect(ob.received("BOOTSTRAP")).toEqual([]);
    expect(ob.message("ServerStarting")).toContain("ob-2 refuses SQL connections");

    ob.server("ob-2").observer.hold(false);
    await ob.runPassesFor(120);
    expect(ob.received("BOOTSTRAP")).toEqual([bootstrapOf(1, 2, 3)]);
    expect(isReady(ob)).toBe(true);
    expect(deletions(ob)).toEqual([]);
  });

  test("waits while a server says that it is initializing", async () => {
    const ob = freshPods();
    await ob.pass();
    await ob.runPassesFor(21, 21);
    expect(ob.message("ServerStarting")).toContain("says that it is starting");
    expect(ob.received("BOOTSTRAP")).toEqual([]);
  });

  test("waits for a third bare pod, unless the spec wants fewer", async () => {
    const ob = freshPods();
    ob.removePod("ob-3");
    await ob.runPassesFor(120);
    expect(ob.message("PodsMissing")).toContain("2 of 3");
    expect(ob.ledger).toEqual([]);

    ob.edit({ oceanbase: { serverCount: 2 } });
    await ob.runPassesFor(120);
    expect(ob.received("BOOTSTRAP")).toEqual([bootstrapOf(1, 2)]);
  });

  test("is on record before it is sent", async () => {
    const ob = await blankServers();
    let recorded;
    ob.wire.before = (sql) => {
      if (sql.includes("BOOTSTRAP")) recorded = ob.status().memory;
    };
    await ob.pass();
    expect(recorded).toMatchObject({ oceanbase: { attempt: { sentTo: { pod: "ob-1" } } } });
  });

  test("is not sent if someone changed the StatefulCluster before it was recorded", async () => {
    const ob = await blankServers();
    ob.wire.before = (sql) => {
      if (sql.startsWith("SET")) ob.edit({ paused: true });
    };
    await ob.pass();
    expect(ob.received("BOOTSTRAP")).toEqual([]);
  });

  test("is never doubled while it runs, though the servers still look blank", async () => {
    const ob = await blankServers();
    ob.server("ob-1").world.delays.bootstrap = 900_000;
    await ob.runPassesFor(890, 10);
    expect(ob.state()).toBe("BootstrapRunning");

    await ob.runPassesFor(40);
    expect(ob.received("BOOTSTRAP")).toHaveLength(1);
    expect(isReady(ob)).toBe(true);
  });

  test.each(["SET SESSION", "SELECT 1"])(
    "is retried at once if the session dies at %s, before it",
    async (lost) => {
      const ob = await blankServers();
      ob.wire.before = (sql) => {
        if (sql.startsWith(lost)) throw new Error("the server closed the connection");
      };
      await ob.pass();
      expect(ob.received("BOOTSTRAP")).toEqual([]);

      ob.wire.before = undefined;
      await ob.pass();
      expect(ob.received("BOOTSTRAP")).toHaveLength(1);
    },
  );

  test.each([
    ["1000s", 1120],
    ["5s", 720],
  ])(
    "that was lost on the way is retried once a timeout of %s has surely run out",
    async (bootstrapTimeout, wait) => {
      const ob = await blankServers({ bootstrapTimeout });
      ob.wire.before = loseBootstrap;
      await ob.pass();
      ob.wire.before = undefined;
      await ob.runPassesFor(wait - 10, 10);
      expect(ob.received("BOOTSTRAP")).toEqual([]);

      await ob.runPassesFor(90);
      expect(ob.received("BOOTSTRAP")).toHaveLength(1);
      expect(isReady(ob)).toBe(true);
    },
  );

  test("that was lost is retried as soon as its server's container has restarted", async () => {
    const ob = await blankServers();
    ob.wire.before = loseBootstrap;
    await ob.pass();
    ob.wire.before = undefined;
    ob.restartContainer("ob-1");
    await ob.runPassesFor(120);
    expect(isReady(ob)).toBe(true);
  });

  test("is not retried while its pod vanished from a silent node", async () => {
    const ob = await blankServers();
    ob.wire.before = loseBootstrap;
    await ob.pass();
    ob.wire.before = undefined;
    ob.setNodeReady(false);
    ob.runPod("ob-1");
    await ob.runPassesFor(120);
    expect(ob.received("BOOTSTRAP")).toEqual([]);

    ob.setNodeReady(true);
    await ob.pass();
    expect(ob.received("BOOTSTRAP")).toEqual([bootstrapOf(4, 2, 3)]);
  });

  test("that was refused for another cause than data is sent again at once", async () => {
    const ob = await blankServers();
    ob.wire.before = (sql) => {
      if (sql.includes("BOOTSTRAP")) throw new SqlError(8002, "Server is stopping");
    };
    await ob.pass();
    ob.wire.before = undefined;
    await ob.pass();
    expect(ob.message("NotFormed")).toContain("error 8002");
    expect(ob.received("BOOTSTRAP")).toHaveLength(1);
  });

  test("that the server timed out counts as still running", async () => {
    const ob = await blankServers();
    ob.wire.before = (sql) => {
      if (sql.includes("BOOTSTRAP")) ob.server("ob-3").observer.hold(true);
    };
    await ob.pass();
    ob.server("ob-3").observer.hold(false);
    await ob.runPassesFor(60);
    expect(ob.ledger.at(-1)?.errno).toBe(4012);
    expect(ob.received("BOOTSTRAP")).toHaveLength(1);
  });

  test("that failed midway is reported, and goes through once a person gives new volumes", async () => {
    const ob = await blankServers();
    await ob.pass();
    ob.restartContainer("ob-1");
    await ob.runPassesFor(300);
    expect(ob.state()).toBe("ServersNotEmpty");
    expect(ob.received("BOOTSTRAP")).toHaveLength(2);

    for (const name of names) ob.runPod(name, { empty: true });
    await ob.runPassesFor(120);
    expect(isReady(ob)).toBe(true);
  });

  test("is not sent beside someone else's", async () => {
    const ob = await formedCluster();
    ob.kubernetes.put(statefulClusters, { metadata: { name: "cache" }, status: null });
    ob.wire.rows = (sql, rows) => (sql.includes("baseline") ? [{ column_value: "-1" }] : rows);
    await ob.runPassesFor(30);
    expect(ob.state()).toBe("BootstrapUnfinished");
    expect(ob.ledger).toEqual([]);
  });
});

describe("addresses", () => {
  test("are those of the recreated pods", async () => {
    const ob = await blankServers();
    for (const name of names) ob.runPod(name, { empty: true });
    await ob.runPassesFor(120);
    expect(ob.received("BOOTSTRAP")).toEqual([bootstrapOf(4, 5, 6)]);
  });

  test.each([
    ["another", undefined, 4],
    ["the same", "10.0.0.3", 3],
  ])("are not sent if a pod is recreated at %s address during the pass", async (_, ip, host) => {
    const ob = await blankServers();
    ob.wire.before = (sql) => {
      if (sql.startsWith("SET")) ob.runPod("ob-3", { ip });
    };
    await ob.pass();
    expect(ob.received("BOOTSTRAP")).toEqual([]);

    ob.wire.before = undefined;
    await ob.runPassesFor(120);
    expect(ob.received("BOOTSTRAP")).toEqual([bootstrapOf(1, 2, host)]);
  });
});

test.each([null, "0001-01-01T00:00:00Z"])(
  "a start time of %s is unknown, not long ago",
  async (startedAt) => {
    const ob = freshPods({}, { startedAt });
    ob.server("ob-1").observer.hold(true);
    await ob.runPassesFor(60);
    expect(ob.findingCodes().toSorted()).toEqual(["NotFormed", "ServerStarting"]);
  },
);

test("no action has an empty target, and none is planned without pods", async () => {
  const ob = oceanbaseModel({ serverCount: 3 });
  const actions = () =>
    ob.entries
      .flatMap((entry) => (entry.kind === "plan" ? entry.plan.repairs : []))
      .flatMap((repair) => repair.actions);
  await ob.runPassesFor(3600, 600);
  expect(actions()).toEqual([]);

  for (const name of names) ob.runPod(name);
  await ob.runPassesFor(120);
  expect(new Set(actions().map(({ target }) => target.name))).toEqual(
    new Set([...names, "cache", "svc-cache"]),
  );
});

test("a slow bootstrap is reported with its cause, and nothing is deleted to retry it", async () => {
  const ob = freshPods();
  ob.server("ob-1").observer.hold(true);
  await ob.runPassesFor(3600, 60);
  expect(ob.message("ServerNotUp")).toMatch(/ob-1 refuses SQL connections, though .* over 10 minutes/);
  expect(deletions(ob)).toEqual([]);
  expect(ob.received("START")).toHaveLength(3);
});

test("a terminating claim is waited for", async () => {
  const ob = await blankServers();
  terminateClaim(ob, "data-ob-2");
  terminateClaim(ob, "someone-elses");
  await ob.runPassesFor(120);
  expect(ob.message("ClaimTerminating")).toContain("data-ob-2");
  expect(ob.received("BOOTSTRAP")).toEqual([]);

  ob.kubernetes.remove(claims, "data-ob-2");
  await ob.runPassesFor(120);
  expect(isReady(ob)).toBe(true);
  expect(deletions(ob)).toEqual([]);
});

describe("the status", () => {
  test("is Ready only while the database says so", async () => {
    const ob = await formedCluster();
    unschedulable(ob, "ob-3");
    await ob.pass();
    expect(isReady(ob)).toBe(false);
  });

  test("is not Ready when the pods are, and no server answers", async () => {
    const ob = await formedCluster();
    for (const name of names) ob.server(name).observer.hold(true);
    await ob.pass();
    expect(ob.state()).toBe("ClusterUnavailable");
  });

  test.each(["healthy", "waiting"])("is not written again while the cluster stays %s", async (condition) => {
    const ob = await formedCluster();
    ob.server("ob-3").observer.hold(condition === "waiting");
    await ob.runPassesFor(30);
    ob.kubernetes.writes.length = 0;
    await ob.runPassesFor(120);
    expect(ob.kubernetes.writes).toEqual([]);
    expect((await ob.pass()).lookAgainMs === undefined).toBe(condition === "healthy");
  });
});

test("the client Service is created once, even while no server answers", async () => {
  const ob = freshPods();
  await ob.runPassesFor(15);
  expect(ob.kubernetes.all(services)).toMatchObject([
    { metadata: { name: "svc-cache" }, spec: { selector: { app: "ob" }, ports: [{ port: 2881 }] } },
  ]);
  expect(ob.kubernetes.writes.filter(({ kind }) => kind === "Service")).toHaveLength(1);
});

test("a missing Secret is one finding that names it", async () => {
  const servers = {
    selector: { matchLabels: { app: "ob" } },
    credentials: { secret: "secret-ob-sys-admin" },
  };
  const ob = freshPods({ servers });
  await ob.runPassesFor(60);
  expect(ob.findingCodes()).toEqual(["SecretMissing"]);
  expect(ob.message("SecretMissing")).toContain("secret-ob-sys-admin");

  ob.kubernetes.put(secrets, {
    metadata: { name: "secret-ob-sys-admin" },
    data: { password: btoa("hunter2") },
  });
  await ob.pass();
  expect(ob.findingCodes()).not.toContain("SecretMissing");
  expect(JSON.stringify([ob.entries, ob.status()])).not.toContain("hunter2");
});
