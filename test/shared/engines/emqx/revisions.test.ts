import { describe, expect, test } from "vitest";
import { secrets, statefulSets } from "../../../../shared/kubernetes/resources.ts";
import { claimsOf } from "../../../models/blue-green.ts";
import { emqxSite, nodeOf } from "../../../models/emqx.ts";

const keepNone = { revisionHistoryLimit: 0 };

test("keeps the newest revisions and removes the rest, orphans and old leaks included (emqx-operator#933)", async () => {
  const site = emqxSite();
  site.rollOut("a b c d e f");
  site.kubernetes.remove(statefulSets, "b");
  for (const pod of ["a-0", "a-1", "b-0", "b-1"]) site.autoclean(pod);
  await site.settle();

  expect(site.sets()).toEqual(["d", "e", "f"]);
  expect(site.claims()).toEqual(claimsOf("d e f"));
  expect(site.members()).toEqual(["f-0", "f-1"]);
  expect(site.findingCodes()).toEqual([]);
});

test("a set at zero that the operator still tries to shrink is drained, and kept within the limit (emqx-operator#1050, #1130)", async () => {
  const site = emqxSite({ revisionHistoryLimit: 1 });
  site.rollOut("a b");
  // The API server refuses replicas: -1, so all that shows is the operator's own bookkeeping.
  site.kubernetes.before = () =>
    site.annotate(statefulSets, "a", { "apps.emqx.io/last-applied": String(site.now()) });
  await site.settle();

  expect(site.sets()).toEqual(["a", "b"]);
  expect(site.members()).toEqual(["b-0", "b-1"]);
  expect(site.concern("retention").figures).toMatchObject({ keptRevisions: 1, leakedBytes: 0 });
});

describe("a revision is held", () => {
  test.each([
    ["whole", ["a", "b"]],
    ["as orphans", ["b"]],
  ])("%s while a node of it serves sessions, though its pod has vanished", async (_, sets) => {
    const site = emqxSite(keepNone);
    site.rollOut("a b");
    if (!sets.includes("a")) site.kubernetes.remove(statefulSets, "a");
    site.broker.says = (__, node) => (node === nodeOf("a-1") ? { running: true, sessions: 3 } : undefined);
    await site.settle();
    expect([site.sets(), site.claims()]).toEqual([sets, claimsOf("a b")]);
    expect(site.messages("RevisionHeld")).toEqual([expect.stringContaining("still serve sessions")]);

    site.broker.says = () => undefined;
    await site.settle();
    expect([site.sets(), site.claims()]).toEqual([["b"], claimsOf("b")]);
  });

  test("when sessions show only after the plan is made", async () => {
    const site = emqxSite({ ...keepNone, gracePeriod: "0s" });
    site.rollOut("a b");
    const append = site.journal.append.bind(site.journal);
    site.journal.append = (entry) => {
      if (entry.kind === "plan" && entry.concern === "retention")
        site.broker.says = () => ({ running: true, sessions: 1 });
      return append(entry);
    };
    await site.pass();

    expect(site.sets()).toEqual(["a", "b"]);
  });

  test.each([
    ["whole", ["a", "c"]],
    ["as orphans", ["c"]],
  ])("%s until durable storage has moved its replicas off it", async (_, sets) => {
    const site = emqxSite(keepNone);
    site.rollOut("a b c");
    if (!sets.includes("a")) site.kubernetes.remove(statefulSets, "a");
    site.broker.replicas = [{ id: "A1", node: nodeOf("a-1") }];
    await site.settle();
    expect([site.sets(), site.claims()]).toEqual([sets, claimsOf("a c")]);
    expect(site.messages("RevisionHeld")).toEqual([expect.stringContaining("durable storage")]);

    site.broker.replicas = [{ id: "C0", node: nodeOf("c-0") }];
    await site.settle();
    expect([site.sets(), site.claims()]).toEqual([["c"], claimsOf("c")]);
  });

  test.each([
    ["a site that EMQX has forgotten", undefined],
    ["a stopped node that is named by its address", "emqx@10.0.0.9"],
  ])("while a replica is on %s", async (_, node) => {
    const site = emqxSite(keepNone);
    site.rollOut("a b");
    site.broker.replicas = [{ id: "A1", node }];
    await site.settle();

    expect([site.sets(), site.claims()]).toEqual([["a", "b"], claimsOf("a b")]);
  });

  test("while durable storage cannot be asked, which does not stop stale nodes from being removed", async () => {
    const site = emqxSite(keepNone);
    site.rollOut("a b");
    site.broker.intercept = (_, { path }) => (path.includes("/ds/") ? { status: 500, body: "" } : undefined);
    await site.settle();

    expect([site.sets(), site.members()]).toEqual([
      ["a", "b"],
      ["b-0", "b-1"],
    ]);
  });

  test("while the broker cannot be asked", async () => {
    const site = emqxSite(keepNone);
    site.rollOut("a b");
    site.kubernetes.remove(secrets, "broker-bootstrap-api-key");
    await site.settle();

    expect(site.sets()).toEqual(["a", "b"]);
    expect(site.messages("RevisionHeld")).toEqual([expect.stringContaining("unknown")]);
  });
});

describe("when a new revision started empty", () => {
  test("a lone core's old claim is reported and kept (emqx-operator#1151)", async () => {
    const site = emqxSite(keepNone);
    site.rollOut("a b", { replicas: 1, alone: true });
    await site.settle();

    expect([site.sets(), site.claims()]).toEqual([
      ["a", "b"],
      ["data-a-0", "data-b-0"],
    ]);
    expect(site.messages("OnlyCopyOfData")).toEqual([expect.stringMatching(/StatefulSet a .*only copy/)]);
  });

  test("a lone core's old claim is kept when Reknit first looks during the next rollout", async () => {
    const site = emqxSite(keepNone);
    site.rollOut("a b", { replicas: 1, alone: true });
    site.start("c", { replicas: 1 });
    await site.settle();

    expect(site.claims()).toContain("data-a-0");
  });

  test("a lone core's old claim is still kept after the cluster has grown", async () => {
    const site = emqxSite(keepNone);
    site.rollOut("a b", { replicas: 1, alone: true });
    await site.pass();
    site.start("b", { replicas: 3 });
    await site.settle();

    expect([site.sets(), site.findingCodes()]).toEqual([
      ["a", "b"],
      ["OnlyCopyOfData", "RevisionHeld"],
    ]);
  });

  test("its predecessor is kept through later rollouts, which are cleaned up as usual", async () => {
    const site = emqxSite(keepNone);
    for (const name of ["a", "b", "c", "d"]) {
      site.rollOut(name, { alone: name === "c" });
      await site.settle();
    }

    expect([site.sets(), site.claims()]).toEqual([["b", "d"], claimsOf("b d")]);
  });

  test("having joined its own predecessor does not count as a handover", async () => {
    const site = emqxSite(keepNone);
    site.rollOut("a");
    site.start("b");
    await site.pass();
    site.rollOut("c", { alone: true });
    await site.settle();

    expect(site.sets()).toEqual(["b", "c"]);
  });

  test("the old claims are kept even once their StatefulSet is gone", async () => {
    const site = emqxSite(keepNone);
    site.rollOut("a");
    await site.pass();
    site.rollOut("b", { alone: true });
    site.kubernetes.remove(statefulSets, "a");
    await site.settle();

    expect(site.claims()).toEqual(claimsOf("a b"));
    expect(site.messages("RevisionHeld")).toEqual([expect.stringContaining("only copy")]);
  });

  test("a revision without claims has nothing to keep", async () => {
    const site = emqxSite(keepNone);
    site.rollOut("a b", { replicas: 1, alone: true, templates: [] });
    await site.settle();

    expect([site.sets(), site.findingCodes()]).toEqual([["b"], []]);
  });
});

test("a lone core that did join its successor goes, though removing its node removed the proof", async () => {
  const site = emqxSite(keepNone);
  site.rollOut("a b", { replicas: 1 });
  await site.settle();

  expect([site.members(), site.sets(), site.claims()]).toEqual([["b-0"], ["b"], ["data-b-0"]]);
});

test("a rollback hands the data back, so the newer revision goes", async () => {
  const site = emqxSite(keepNone);
  site.rollOut("a b");
  await site.pass();
  site.rollOut("a");
  await site.settle();

  expect([site.members(), site.sets()]).toEqual([["a-0", "a-1"], ["a"]]);
});
