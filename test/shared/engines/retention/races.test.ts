import { describe, expect, test } from "vitest";
import { KubernetesError } from "../../../../shared/base/errors.ts";
import { claims, deployments, statefulSets } from "../../../../shared/kubernetes/resources.ts";
import { type BlueGreen, blueGreen, claimsOf, GiB } from "../../../models/blue-green.ts";

/** Runs one pass, and changes the world after it has planned and before it acts. */
async function passWhile(site: BlueGreen, change: (site: BlueGreen) => void) {
  const append = site.journal.append.bind(site.journal);
  site.journal.append = (entry) => {
    if (entry.kind === "plan") change(site);
    return append(entry);
  };
  const { reports } = await site.pass();
  return reports.flatMap(({ outcomes }) => outcomes.map(({ verb, result }) => `${verb} ${result}`));
}

describe("between the read and the delete of a StatefulSet", () => {
  function due() {
    const site = blueGreen({ revisionHistoryLimit: 1, gracePeriod: "0s" });
    site.rollOutEach("a b c");
    return site;
  }

  test.each<[string, (site: BlueGreen) => void]>([
    ["a rollback to it", (site) => site.want("a", 2)],
    ["a rollback to a newer one, which brings it within the limit", (site) => site.want("b", 2)],
    ["the live revision failing", (site) => site.sync("c", false)],
    ["an annotation", (site) => site.annotate(statefulSets, "a", { "reknit.dev/keep": "true" })],
    [
      "a claim taking it for its owner",
      (site) =>
        site.addClaim("export", {
          ownerReferences: [{ kind: "StatefulSet", name: "a", uid: site.setNamed("a")!.metadata.uid }],
        }),
    ],
  ])("%s wins", async (_, change) => {
    const site = due();

    expect(await passWhile(site, change)).toContain("delete stale");
    expect(site.sets()).toEqual(["a", "b", "c"]);
  });

  test("a rollback at the very last moment wins", async () => {
    const site = due();
    site.kubernetes.before = ({ verb }) => (verb === "delete" ? site.want("a", 2) : undefined);
    await site.pass();

    expect(site.sets()).toEqual(["a", "b", "c"]);
  });
});

test.each<[string, (site: BlueGreen) => void]>([
  ["its StatefulSet coming back", (site) => site.declare("a")],
  [
    "a Deployment naming it",
    (site) => {
      const volumes = [{ persistentVolumeClaim: { claimName: "data-a-0" } }];
      site.kubernetes.put(deployments, {
        metadata: { name: "export" },
        spec: { template: { spec: { volumes } } },
      });
    },
  ],
  ["a pod mounting it", (site) => site.addPod("rescue", ["data-a-0"])],
  ["the live revision failing", (site) => site.sync("b", false)],
  ["an annotation", (site) => site.annotate(claims, "data-a-0", { "reknit.dev/keep": "true" })],
])("between the read and the delete of a claim, %s wins", async (_, change) => {
  const site = blueGreen({ gracePeriod: "0s" });
  site.rollOutEach("a b");
  site.kubernetes.remove(statefulSets, "a");

  expect(await passWhile(site, change)).toEqual(["delete stale", "delete skipped"]);
  expect(site.claims()).toEqual(claimsOf("a b"));
});

describe.each(["0s", "1h"])("with a grace period of %s, the same revisions remain", (gracePeriod) => {
  test.each([
    ["a crash", (call: number, at: number) => call >= at],
    ["one refused call", (call: number, at: number) => call === at],
  ])("after %s at any step", async (_, fails) => {
    let at = 0;
    for (let struck = true; struck; at += 1) {
      const site = blueGreen({ gracePeriod });
      site.rollOutEach("a b c d e");
      let calls = 0;
      struck = false;
      site.kubernetes.before = () => {
        if (!fails(calls++, at)) return;
        struck = true;
        throw new KubernetesError(500, "down");
      };
      await site.settle().catch(() => undefined);
      site.kubernetes.before = undefined;
      site.advance(1000);
      await site.settle();

      expect([at, site.sets(), site.claims()]).toEqual([at, ["c", "d", "e"], claimsOf("c d e")]);
      expect(site.concern("retention").figures?.reclaimedBytes).toBe(4 * GiB);
    }
    expect(at).toBeGreaterThan(50);
  });
});

test("in approve mode, nothing goes until that plan is approved", async () => {
  const site = blueGreen({ revisionHistoryLimit: 1, gracePeriod: "0s" }, { mode: "approve" });
  site.rollOutEach("a b c");
  await site.settle();
  expect(site.sets()).toEqual(["a", "b", "c"]);

  site.edit({ approvedPlan: site.concern("retention").pendingPlan!.id });
  await site.settle();
  expect(site.sets()).toEqual(["b", "c"]);
  expect(site.claims()).toEqual(claimsOf("a b c"));
});

test("a slow pass stops reading for its deletions in time to report", async () => {
  const site = blueGreen({ gracePeriod: "0s" });
  site.rollOut("b");
  for (let ordinal = 0; ordinal < 50; ordinal += 1) site.addLeak(`data-a-${ordinal}`);
  site.kubernetes.before = ({ verb }) => site.advance(verb === "list" ? 300 : 0);
  const deadline = site.now() + 30_000;
  await site.pass({ deadline });

  expect(site.claims().length).toBeLessThan(52);
  expect(site.now()).toBeLessThan(deadline);
});
