import { describe, expect, test } from "vitest";
import { KubernetesError, NotInFiles } from "../../../../shared/base/errors.ts";
import { coreEvents, pods } from "../../../../shared/kubernetes/resources.ts";
import type { RedisSite } from "../../../models/redis-site.ts";
import {
  act,
  blankSentinels,
  evicted,
  expectWhole,
  finding,
  formed,
  heal,
  state,
  terminate,
  unschedulable,
} from "./cluster.ts";

function uidOf(site: RedisSite, name: string) {
  return site.kubernetes.all(pods).find(({ metadata }) => metadata.name === name)!.metadata.uid;
}

function recordEviction(site: RedisSite, name: string, uid: string, message: string) {
  site.kubernetes.put(coreEvents, {
    metadata: { name: `event-${uid}` },
    involvedObject: { kind: "Pod", name, uid },
    reason: "Evicted",
    message,
  });
}

describe("only live pods count", () => {
  test.for(["Succeeded", "Failed"])("a %s sentinel pod does not block its replacement", async (phase) => {
    const site = await formed();
    site.stop("sentinel-a", { phase });
    site.start("sentinel-d");

    expect(await act(site)).toEqual(["monitor sentinel-d", "delete sentinel-a"]);
    expect(finding(site, "SentinelPodFinished")).toMatchObject({
      severity: "warning",
      target: { name: "sentinel-a" },
    });
  });

  test.for(["Succeeded", "Running"])("a Job's %s pod with the same labels is left alone", async (phase) => {
    const site = await formed();
    const ownerReferences = [{ kind: "Job", name: "backup", uid: "job", controller: true }];
    site.kubernetes.put(pods, {
      metadata: { name: "backup-x2", labels: { component: "sentinel" }, ownerReferences },
      status: { phase, podIP: "10.9.9.9", containerStatuses: [{ name: "backup", state: { running: {} } }] },
    });

    expect([await act(site), site.findingCodes()]).toEqual([[], []]);
  });

  test("a terminating pod is no member, is told nothing, and blocks nothing", async () => {
    const site = await formed();
    site.start("sentinel-a");
    terminate(site, "sentinel-a");
    terminate(site, "redis-2");
    site.start("sentinel-d");

    expect(await act(site)).toEqual(["monitor sentinel-d"]);
    const members = site.status().concerns![0]!.members!.map(({ name }) => name);
    expect(members).toEqual(["redis-0", "redis-1", "sentinel-b", "sentinel-c", "sentinel-d"]);
  });
});

describe("a finished sentinel pod is deleted", () => {
  const disruption = {
    type: "DisruptionTarget",
    status: "True",
    reason: "TerminationByKubelet",
    message: "Low on memory. ",
  };

  test.for([
    [
      "its status",
      { phase: "Failed", reason: "Evicted", message: "Too much disk. " },
      "Evicted: Too much disk",
    ],
    ["a condition", { ...evicted, conditions: [disruption] }, "TerminationByKubelet: Low on memory"],
    ["an Event", evicted, "Evicted: Over the limit"],
  ] as const)("after the reason from %s is in the journal", async ([source, status, reason]) => {
    const site = await formed();
    site.stop("sentinel-a", status);
    if (source === "an Event")
      recordEviction(site, "sentinel-a", uidOf(site, "sentinel-a"), "Over the limit. ");
    let journalAtDelete = "";
    site.kubernetes.before = ({ verb }) => {
      if (verb === "delete") journalAtDelete = JSON.stringify(site.entries);
    };

    expect(await act(site)).toEqual(["delete sentinel-a"]);
    expect(journalAtDelete).toContain(reason);
  });

  test("without the reason of an earlier pod of its name", async () => {
    const site = await formed();
    site.stop("sentinel-a", evicted);
    recordEviction(site, "sentinel-a", "earlier", "Over the limit");

    await act(site);

    expect(finding(site, "SentinelPodFinished")?.message).toContain("no reason is on record");
  });

  test("when Events cannot be read", async () => {
    const site = await formed();
    site.stop("sentinel-a", evicted);
    site.kubernetes.before = ({ verb, kind }) => {
      if (verb === "list" && kind === "Event") throw new KubernetesError(500, "etcd is slow");
    };

    expect(await act(site)).toEqual(["delete sentinel-a"]);
  });

  test("on Kubernetes' evidence alone, with nothing guessed about the servers", async () => {
    const site = await formed();
    site.stop("sentinel-a", evicted);
    site.start("sentinel-d");
    for (const host of site.hosts.values()) host.fault = new NotInFiles("files hold no server");

    expect(await act(site)).toEqual(["delete sentinel-a"]);
    expect([state(site), site.findingCodes()]).toEqual(["Unknown", ["SentinelPodFinished", "StateUnknown"]]);
  });
});

test("every running sentinel is pointed at the master while a replica and a sentinel are unschedulable", async () => {
  const site = await formed();
  blankSentinels(site);
  site.stop("redis-2", unschedulable);
  site.stop("sentinel-c", unschedulable);

  expect(await act(site)).toEqual(["monitor sentinel-a", "monitor sentinel-b"]);
  expectWhole(site, "redis-0");
});

describe("with the master and most sentinels gone", () => {
  async function outage() {
    const site = await formed();
    site.stop("redis-0", unschedulable);
    site.stop("sentinel-b", unschedulable);
    site.stop("sentinel-c", evicted);
    return site;
  }

  test("no server is changed, and an alert says why", async () => {
    const site = await outage();

    await heal(site, 130);

    expect(site.commands).toEqual([]);
    expect(state(site)).toBe("QuorumLost");
    expect(finding(site, "QuorumLost")).toMatchObject({
      severity: "critical",
      message: expect.stringMatching(
        /only 1 of 3 .* sentinel-b is Pending \(0\/3 nodes have enough memory\).* when 2 are up/,
      ),
    });
  });

  test.for([{}, { upstream: undefined }])(
    "the master's empty replacement is no master (%o)",
    async (redis) => {
      const site = await outage();
      site.start("redis-0", redis);

      await heal(site);

      expect([site.masters(), state(site)]).toEqual([[], "QuorumLost"]);
      expect(site.redis("redis-1").data.size).toBeGreaterThan(0);
    },
  );

  test("files are enough to show it", async () => {
    const site = await outage();
    for (const host of site.hosts.values()) host.fault = new NotInFiles("files hold no server");

    expect([await act(site), state(site)]).toEqual([["delete sentinel-c"], "QuorumLost"]);
  });

  test("healing resumes by itself once a blank sentinel makes a majority", async () => {
    const site = await outage();
    await heal(site);

    site.start("sentinel-b");
    await heal(site);

    expectWhole(site, "redis-1");
    expect(finding(site, "QuorumLost")).toBeUndefined();
  });
});
