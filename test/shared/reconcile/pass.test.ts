import { describe, expect, test } from "vitest";
import { KubernetesError, Stale } from "../../../shared/base/errors.ts";
import { deleteObject, remember } from "../../../shared/engine-kit/actions.ts";
import { coreEvents, pods, secrets, statefulClusters } from "../../../shared/kubernetes/resources.ts";
import { broken, command, healthy, needsPerson, repair, scriptedSite } from "./scripted.ts";

const cluster = { namespace: "shop", name: "cache", uid: "uid-1" };

function results(site) {
  return site.entries.flatMap((entry) => entry.outcomes ?? []).map(({ verb, result }) => `${verb} ${result}`);
}

describe("applying", () => {
  test("journals the intent and its snapshot before an action, and the outcome after", async () => {
    const site = scriptedSite();
    site.membership.observe = async () => ({ evidence: "torn" });
    site.plans(broken(repair("mend")));
    let journalWhileActing;
    site.membership.run = async () => void (journalWhileActing = [...site.entries]);

    await site.pass();

    expect(journalWhileActing).toContainEqual(
      expect.objectContaining({ snapshot: expect.objectContaining({ seen: { evidence: "torn" } }) }),
    );
    expect(results(site)).toEqual(["mend done"]);
  });

  test.each([
    [
      "a failure ends only its own repair",
      new Error("busy"),
      ["first failed", "second skipped", "other done"],
    ],
    [
      "a failed precondition ends them all",
      new Stale("restarted"),
      ["first stale", "second skipped", "other skipped"],
    ],
  ])("%s", async (_name, error, expected) => {
    const site = scriptedSite();
    site.plans(broken({ id: "two", actions: [command("first"), command("second")] }, repair("other")));
    site.membership.run = async ({ verb }) => {
      if (verb === "first") throw error;
    };

    const { lookAgainMs } = await site.pass();

    expect(results(site)).toEqual(expected);
    expect(lookAgainMs).toBeDefined();
  });

  test("does not delete a pod that changed after it was seen", async () => {
    const site = scriptedSite();
    site.kubernetes.put(pods, { metadata: { name: "cache-0" } });
    site.plans(
      broken({ id: "tidy", actions: [deleteObject("Pod", site.kubernetes.all(pods)[0]!, "Finished.")] }),
    );
    site.kubernetes.put(pods, { metadata: { name: "cache-0" }, status: { phase: "Running" } });

    await site.pass();

    expect([results(site), site.kubernetes.all(pods).length]).toEqual([["delete stale"], 1]);
  });

  test("refuses an action with an empty target", async () => {
    const site = scriptedSite();
    site.plans(broken({ id: "blank", actions: [command("mend", "")] }));

    await site.pass();

    expect(site.ran).toEqual([]);
    expect(site.findingCodes()).toEqual(["CheckFailed"]);
  });

  test("starts no action near the deadline", async () => {
    const site = scriptedSite();
    site.plans(broken(repair("slow"), repair("late")));
    site.membership.run = async () => site.advance(21_000);

    await site.pass();

    expect(results(site)).toEqual(["slow done", "late skipped"]);
  });

  test("an intent is on the StatefulCluster before its command, and reaches the next plan", async () => {
    const site = scriptedSite();
    site.plans(
      broken({
        id: "promote",
        actions: [remember(cluster, { intent: "cache-0" }, "About to."), command("promote")],
      }),
    );
    const memories: unknown[] = [];
    site.membership.run = async () => void memories.push(site.status().memory?.redisSentinel);
    await site.pass();
    site.membership.plan = ({ memory }) => (memories.push(memory), healthy);
    await site.pass();

    expect(memories).toEqual([{ intent: "cache-0" }, { intent: "cache-0" }]);
  });

  test("a command is not sent if someone else wrote the StatefulCluster before its intent", async () => {
    const site = scriptedSite();
    const rival = { redisSentinel: { intent: "cache-1" } };
    site.membership.observe = async () =>
      site.kubernetes.put(statefulClusters, { metadata: { name: "cache" }, status: { memory: rival } });
    site.plans(
      broken({
        id: "promote",
        actions: [remember(cluster, { intent: "cache-0" }, "About to."), command("promote")],
      }),
    );

    await site.pass();

    expect([site.ran, site.status().memory]).toEqual([[], rival]);
  });
});

describe("concerns", () => {
  test("one that hangs or fails does not hold up another", async () => {
    const site = scriptedSite();
    const created = new Promise<void>((resolve) => (site.services.run = async () => resolve()));
    site.services.plan = () => broken(repair("expose"));
    site.membership.observe = () =>
      created.then(() => Promise.reject(new KubernetesError(403, "pods is forbidden")));

    await site.pass();

    expect(results(site)).toEqual(["expose done"]);
    expect(site.ready()).toMatchObject({ status: "Unknown", reason: "CheckFailed" });
  });

  test("a failed check does not resolve an alert", async () => {
    const site = scriptedSite();
    site.plans({ ...broken(), findings: [{ code: "Split", severity: "critical", message: "Two masters." }] });
    await site.pass();
    site.membership.observe = () => Promise.reject(new Error("timed out"));
    await site.pass();

    expect(site.findingCodes()).toEqual(["Split", "CheckFailed"]);
  });

  test("one that was not woken keeps its findings", async () => {
    const site = scriptedSite();
    site.services.plan = () => broken();
    await site.pass();
    site.services.plan = () => healthy;
    await site.pass({ concerns: ["membership"] });

    expect([site.findingCodes(), site.ready()!.status]).toEqual([["Torn"], "False"]);
  });
});

describe("reporting", () => {
  test.each([
    ["healthy", healthy],
    ["waiting", broken(repair("clone", { risk: "Erases it." }))],
  ])("another pass over a %s cluster writes nothing, and stores no snapshot", async (_name, plan) => {
    const site = scriptedSite();
    site.plans(plan);
    await site.pass();
    const before = [site.kubernetes.writes.length, site.entries.length];
    site.advance(60_000);
    await site.pass();

    expect([site.kubernetes.writes.length, site.entries.length]).toEqual(before);
  });

  test("announces the finding, the repair and the time to heal", async () => {
    const site = scriptedSite();
    site.plans(broken(repair("mend")));
    await site.pass();
    site.plans(healthy);
    site.advance(1500);
    const { healedAfterMs } = await site.pass();

    expect(site.kubernetes.all(coreEvents).map(({ reason }) => reason)).toEqual([
      "Torn",
      "Repaired",
      "Healed",
    ]);
    expect([healedAfterMs, site.entries.at(-1)]).toMatchObject([1500, { kind: "healed", afterMs: 1500 }]);
  });

  test("a pass that has outlived its lock does not resolve a page that was raised meanwhile", async () => {
    const site = scriptedSite();
    site.membership.observe = async () => {
      site.membership.observe = async () => ({});
      site.plans(needsPerson);
      await site.pass();
      site.plans(healthy);
      return {};
    };

    const { cluster: reported } = await site.pass();

    expect(site.findingCodes()).toContain("Diverged");
    expect(reported!.status).toEqual(site.status());
  });

  test("a bad spec is reported with its field, and nothing is done", async () => {
    const site = scriptedSite({ mode: "heal", actAfter: "soon" });
    site.plans(broken(repair("mend")));

    await site.pass();

    expect(site.ran).toEqual([]);
    expect(site.ready()).toMatchObject({
      reason: "InvalidSpec",
      message: expect.stringContaining("spec.actAfter: must be a duration"),
    });
  });

  test("a deleted StatefulCluster needs nothing", async () => {
    const site = scriptedSite();
    site.kubernetes.remove(statefulClusters, "cache");

    expect([await site.pass(), site.kubernetes.writes]).toEqual([{ reports: [] }, []]);
  });

  test("a password that a server echoes reaches neither the status, an Event nor the journal", async () => {
    const site = scriptedSite();
    site.kubernetes.put(secrets, { metadata: { name: "auth" }, data: { password: btoa("hunter2\n") } });
    site.plans(broken(repair("mend")));
    site.membership.run = async (_command, context) => {
      const { password } = await context.credentials({ secret: "auth", passwordKey: "password" });
      throw new Error(`bad argument '${password}'`);
    };

    await site.pass();

    const written = JSON.stringify([site.status(), site.kubernetes.all(coreEvents), site.entries]);
    expect(written).toContain("bad argument '[secret]'");
    expect(written).not.toContain("hunter2");
  });
});
