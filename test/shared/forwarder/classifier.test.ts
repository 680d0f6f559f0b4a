import { describe, expect, test } from "vitest";
import { Classifier, type Hint } from "../../../shared/forwarder/classifier/classifier.ts";
import {
  claim,
  cluster,
  engines,
  type KubeObject,
  pod,
  recorded,
  redisSpec,
  running,
  service,
  statefulSet,
  waiting,
} from "./objects.ts";

const said = (hints: Hint[]) => hints.map(({ to, name, data }) => `${to} ${name} ${data.reason}`);

function knowing(...objects: KubeObject[]) {
  const classifier = new Classifier(engines);
  const on = (type: string) => (object: KubeObject) => said(classifier.classify({ type, object }));
  objects.forEach(on("ADDED"));
  return { classifier, add: on("ADDED"), change: on("MODIFIED"), remove: on("DELETED") };
}

describe("streams from a real cluster", () => {
  function play(name: string) {
    const { classifier } = knowing(cluster());
    return recorded(name).flatMap((event) => said(classifier.classify(event)));
  }

  test("a member is deleted and comes back", () => {
    expect(play("member-deleted")).toEqual([
      "pod-deleted cache Terminating",
      "pod-deleted cache Finished",
      "pod-deleted cache Deleted",
      "cluster-changed cache Added",
      "cluster-changed cache Started",
      "cluster-changed cache Ready",
    ]);
  });

  test("the Eviction API takes a sentinel", () => {
    expect(play("sentinel-drained")).toEqual([
      "sentinel-evicted cache Evicted",
      "pod-deleted cache Terminating",
      "cluster-changed cache NotReady",
      "pod-deleted cache Deleted",
      "cluster-changed cache Started",
      "cluster-changed cache Ready",
    ]);
  });

  test.each([
    ["kubelet-evicted-succeeded", "Finished"],
    ["kubelet-evicted-failed", "Evicted"],
    ["node-pressure-evicted", "Evicted"],
  ])("%s is a sentinel's eviction", (name, reason) => {
    expect(play(name)).toEqual([`sentinel-evicted cache ${reason}`]);
  });

  test("bookmarks, errors and other kinds say nothing", () => {
    const { classifier } = knowing(cluster());
    const events = [
      { type: "BOOKMARK", object: { kind: "Pod", metadata: { resourceVersion: "7" } } },
      { type: "ERROR", object: { kind: "Status", code: 410 } },
      { type: "ADDED", object: { ...pod("redis-0", "redis"), kind: "ConfigMap" } },
    ];
    expect(events.flatMap((event) => classifier.classify(event))).toEqual([]);
  });
});

describe("pods", () => {
  test.each([
    ["Started", [waiting], [running]],
    ["Started", [running, waiting], [running, running]],
    ["Restarted", [running], [{ ...running, restartCount: 1 }]],
    ["Stopped", [running], [waiting]],
  ])("a container that has %s wakes the cluster, ready or not", (reason, before, after) => {
    const site = knowing(cluster(), pod("redis-0", "redis", { containerStatuses: before }));
    expect(site.change(pod("redis-0", "redis", { containerStatuses: after }))).toEqual([
      `cluster-changed cache ${reason}`,
    ]);
  });

  test("an address that arrives after the container wakes the cluster", () => {
    const site = knowing(cluster(), pod("redis-0", "redis", { podIP: undefined }));
    expect(site.change(pod("redis-0", "redis"))).toEqual(["cluster-changed cache AddressChanged"]);
  });

  test.each([
    ["waits for its address", { phase: "Pending", podIP: undefined }, []],
    ["has an address", {}, ["cluster-changed cache Added"]],
    ["was refused by its node", { phase: "Failed", podIP: undefined }, ["sentinel-evicted cache Finished"]],
    [
      "fits on no node",
      {
        phase: "Pending",
        podIP: undefined,
        conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable" }],
      },
      ["cluster-changed cache Added"],
    ],
  ])("a new sentinel that %s", (_state, status, events) => {
    expect(knowing(cluster()).add(pod("sentinel-a", "sentinel", status))).toEqual(events);
  });

  test("a change that no pass would notice says nothing", () => {
    const site = knowing(cluster(), pod("redis-0", "redis"));
    expect(site.change(pod("redis-0", "redis", {}, { annotations: { scraped: "now" } }))).toEqual([]);
  });

  test("pods of no cluster, or of another namespace, are dropped", () => {
    const site = knowing(cluster());
    expect(site.add(pod("web", "web"))).toEqual([]);
    expect(site.add(pod("redis-0", "redis", {}, { namespace: "other" }))).toEqual([]);
    expect(site.classifier.count("Pod")).toBe(0);
  });

  test("a pod that is relabelled out of the cluster wakes it and is forgotten", () => {
    const site = knowing(cluster(), pod("redis-0", "redis"));
    expect(site.change(pod("redis-0", "quarantined"))).toEqual(["cluster-changed cache Left"]);
    expect(site.classifier.count("Pod")).toBe(0);
  });

  test("a pod with a sentinel as its sidecar ends as a sentinel", () => {
    const site = knowing(cluster("cache", redisSpec("node", "node")), pod("node-0", "node"));
    expect(site.change(pod("node-0", "node", { phase: "Failed" }))).toEqual([
      "sentinel-evicted cache Finished",
    ]);
  });

  test("the end of a deleted pod is news if Redis runs in it too, since that can free a takeover", () => {
    const deleted = { deletionTimestamp: "2026-01-01T00:00:00Z" };
    const site = knowing(cluster("cache", redisSpec("node", "node")), pod("node-0", "node", {}, deleted));
    expect(site.change(pod("node-0", "node", { phase: "Succeeded" }, deleted))).toEqual([
      "sentinel-evicted cache Finished",
    ]);
  });

  test("a pod of two clusters wakes both", () => {
    const site = knowing(cluster("a"), cluster("b"));
    expect(site.remove(pod("redis-0", "redis")).toSorted()).toEqual([
      "pod-deleted a Deleted",
      "pod-deleted b Deleted",
    ]);
  });

  test.each([
    [{ operator: "In", values: ["x", "redis"] }, 1],
    [{ operator: "NotIn", values: ["web"] }, 1],
    [{ operator: "NotIn", values: ["redis"] }, 0],
    [{ operator: "Exists" }, 1],
    [{ operator: "DoesNotExist" }, 0],
  ])("the expression %j selects %i", (requirement, count) => {
    const redis = { selector: { matchExpressions: [{ key: "app", ...requirement }] } };
    const site = knowing(cluster("cache", { redisSentinel: { ...redisSpec().redisSentinel, redis } }));
    expect(site.add(pod("redis-0", "redis"))).toHaveLength(count);
  });
});

describe("StatefulSets", () => {
  const broker = cluster("broker", { retention: { selector: { matchLabels: { app: "emqx" } } } });
  const blue = (options = {}) => statefulSet("blue", "emqx", options);

  test("a blue-green replacement is reported at each step", () => {
    const site = knowing(broker);
    expect([
      ...site.add(blue()),
      ...site.add(statefulSet("green", "emqx")),
      ...site.change(blue({ replicas: 0 })),
      ...site.change(blue({ replicas: 0, pods: 0 })),
      ...site.remove(blue()),
      ...site.add(blue()),
    ]).toEqual([
      "cluster-changed broker Added",
      "statefulset-replaced broker Superseded",
      "statefulset-replaced broker Emptied",
      "statefulset-replaced broker Emptied",
      "statefulset-replaced broker Deleted",
      "statefulset-replaced broker Recreated",
    ]);
  });

  test("a rollback wakes the cluster, and Reknit's own stamp does not", () => {
    const site = knowing(broker, blue({ replicas: 0, pods: 0 }));
    const metadata = { annotations: { "reknit.dev/retired": "now" } };
    expect(site.change(blue({ replicas: 0, pods: 0, metadata }))).toEqual([]);
    expect(site.change(blue({ pods: 0 }))).toEqual(["cluster-changed broker Revived"]);
  });

  test("a revision that is annotated to be kept wakes retention while it still exists", () => {
    const site = knowing(broker, blue({ replicas: 0, pods: 0 }));
    const metadata = { annotations: { "reknit.dev/keep": "true" } };
    expect(site.change(blue({ replicas: 0, pods: 0, metadata }))).toEqual(["cluster-changed broker Edited"]);
  });
});

describe("Services and claims", () => {
  test.each([
    [service("redis-hs"), 1],
    [service("cache-seeds"), 1],
    [service("front", { app: "redis" }), 1],
    [claim("data-redis-7"), 1],
    [service("web", { app: "web" }), 0],
    [claim("data-web-0"), 0],
  ])("deleting $metadata.name wakes only a cluster that uses it", (object, count) => {
    const site = knowing(cluster(), statefulSet("redis", "redis"), object);
    expect(site.remove(object)).toEqual(Array(count).fill("cluster-changed cache Deleted"));
  });

  test("only a real edit wakes the cluster", () => {
    const site = knowing(cluster(), statefulSet("redis", "redis"), claim("data-redis-0", "Pending"));
    expect(site.change(claim("data-redis-0", "Pending"))).toEqual([]);
    expect(site.change(claim("data-redis-0"))).toEqual(["cluster-changed cache Edited"]);
  });
});

describe("StatefulClusters", () => {
  test("a status write says nothing, and a spec edit wakes the cluster", () => {
    const site = knowing(cluster());
    const written = { ...cluster("cache", redisSpec(), { resourceVersion: "9" }), status: { findings: [] } };
    expect(site.change(written)).toEqual([]);
    const edited = cluster("cache", { ...redisSpec(), mode: "heal" }, { generation: 2 });
    expect(site.change(edited)).toEqual(["cluster-changed cache Edited"]);
  });

  test("a new selector takes over from the old one", () => {
    const site = knowing(cluster(), pod("redis-0", "redis"));
    site.change(cluster("cache", redisSpec("valkey"), { generation: 2 }));
    expect(site.remove(pod("redis-0", "redis"))).toEqual([]);
    expect(site.remove(pod("valkey-0", "valkey"))).toEqual(["pod-deleted cache Deleted"]);
  });

  test.each([
    null,
    "text",
    { redisSentinel: 7 },
    { redisSentinel: { redis: { selector: {} } } },
    { retention: { selector: {} } },
  ])("the bad spec %j is sent to be reported, selects nothing, and stops no other cluster", (spec) => {
    const site = knowing(cluster());
    expect(site.add(cluster("bad", spec))).toEqual(["cluster-changed bad Added"]);
    expect(site.add(statefulSet("redis", "redis"))).toEqual(["cluster-changed cache Added"]);
  });

  test("a deleted cluster's members are forgotten", () => {
    const site = knowing(cluster(), cluster("other", {}), pod("redis-0", "redis"));
    expect(site.remove(cluster())).toEqual(["cluster-changed cache Deleted"]);
    expect(site.classifier.count("Pod")).toBe(0);
  });
});

describe("lists", () => {
  test("a relist reports what changed, and nothing else", () => {
    const { classifier } = knowing(
      cluster(),
      pod("same", "redis"),
      pod("reborn", "redis"),
      pod("gone", "redis"),
    );
    const listing = classifier.relist("Pod");
    const listed = [pod("same", "redis"), pod("reborn", "redis", {}, { uid: "new" })];
    const hints = [...listed.flatMap((item) => listing.add(item)), ...listing.finish()];
    expect(hints.map(({ data }) => `${data.reason} ${data.object?.uid}`)).toEqual([
      "Deleted uid-reborn",
      "Added new",
      "Deleted uid-gone",
    ]);
  });

  test("a slow backfill does not bring back a pod whose deletion was watched", () => {
    const site = knowing(cluster());
    const backfill = site.classifier.backfill("Pod", "default");
    site.remove(pod("redis-0", "redis"));
    backfill.add(pod("redis-0", "redis"));
    backfill.add(pod("redis-1", "redis"));
    expect(site.classifier.count("Pod")).toBe(1);
  });
});
