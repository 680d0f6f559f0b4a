import { describe, expect, test } from "vitest";
import { broken, command, healthy, repair, scriptedSite } from "./scripted.ts";

describe("mode and pause", () => {
  test.each([
    [{}, "ObserveOnly"],
    [{ mode: "observe" }, "ObserveOnly"],
    [{ mode: "heal", paused: true }, "Paused"],
    [{ mode: "approve" }, "ApprovalNeeded"],
  ])("%j does not act, and says what it would do", async (policy, code) => {
    const site = scriptedSite(policy);
    site.plans(broken(repair("mend")));

    await site.pass();

    expect(site.ran).toEqual([]);
    expect(site.status().findings).toContainEqual(
      expect.objectContaining({ code, message: expect.stringContaining("mend Pod cache-0") }),
    );
  });

  test.each([{ mode: "observe" }, { mode: "heal", paused: true }])(
    "%j does not even finish begun work",
    async (policy) => {
      const site = scriptedSite(policy);
      site.plans(broken(repair("finish", { resumes: true })));

      await site.pass();

      expect(site.ran).toEqual([]);
    },
  );

  test("a pause stops a slow pass that is under way", async () => {
    const site = scriptedSite();
    site.plans(broken({ id: "two", actions: [command("first"), command("second")] }));
    site.membership.run = async ({ verb }) => {
      site.ran.push(verb);
      site.edit({ paused: true });
      site.advance(5000);
    };

    await site.pass();

    expect(site.ran).toEqual(["first"]);
  });

  test("a quick pass reads the StatefulCluster once", async () => {
    const site = scriptedSite();
    site.plans(broken(repair("mend")));
    const calls: string[] = [];
    site.kubernetes.before = ({ verb }) => void calls.push(verb);
    site.membership.run = async () => void calls.push("command");

    await site.pass();

    expect(calls.slice(0, 2)).toEqual(["get", "command"]);
  });

  test("begun work does not wait for actAfter", async () => {
    const site = scriptedSite({ mode: "heal", actAfter: "1h" });
    site.plans(broken(repair("finish", { resumes: true })));

    await site.pass();

    expect(site.ran).toEqual(["finish"]);
  });
});

describe("actAfter", () => {
  test("acts once the fault has stood that long, and asks to be woken then", async () => {
    const site = scriptedSite({ mode: "heal", actAfter: "1m30s" });
    site.plans(broken(repair("mend")));

    await site.pass();
    site.advance(60_000);
    const { lookAgainMs } = await site.pass();
    expect([site.ran, lookAgainMs, site.findingCodes()]).toEqual([[], 30_000, ["Torn", "WaitingToAct"]]);

    site.advance(30_000);
    await site.pass();
    expect(site.ran).toEqual(["mend"]);
  });

  test("starts the clock again for a fault that went away and came back", async () => {
    const site = scriptedSite({ mode: "heal", actAfter: "1m" });
    for (const plan of [broken(repair("mend")), healthy, broken(repair("mend"))]) {
      site.plans(plan);
      await site.pass();
      site.advance(45_000);
    }

    expect(site.ran).toEqual([]);
  });
});

describe("the breaker", () => {
  async function passes(site, count: number) {
    for (let pass = 0; pass < count; pass++) await site.pass();
  }

  test("stops a repair that keeps being undone on one process, alerts, and lets others run", async () => {
    const site = scriptedSite();
    site.plans(broken(repair("mend", { process: "a" })));
    await passes(site, 5);
    site.plans(broken(repair("mend", { process: "a" }), repair("other", { process: "a" })));
    site.advance(120_000);
    await site.pass();

    expect(site.ran).toEqual(["mend", "mend", "mend", "other"]);
    expect(site.status().conditions).toContainEqual(
      expect.objectContaining({ type: "NeedsAttention", status: "True", reason: "RepairKeepsBeingUndone" }),
    );
  });

  test("tries again once the repairs have aged out", async () => {
    const site = scriptedSite();
    site.plans(broken(repair("mend", { process: "a" })));
    await passes(site, 4);
    site.advance(10 * 60_000);
    await site.pass();

    expect(site.ran).toHaveLength(4);
  });

  test("does not count replacement processes", async () => {
    const site = scriptedSite();
    for (const process of "abcde") {
      site.plans(broken(repair("mend", { process })));
      await site.pass();
    }

    expect(site.ran).toHaveLength(5);
  });

  test("does not count failed attempts", async () => {
    const site = scriptedSite();
    site.plans(broken(repair("mend", { process: "a" })));
    site.membership.run = () => Promise.reject(new Error("busy"));
    await passes(site, 5);

    expect(site.findingCodes()).toEqual(["Torn", "ActionFailed"]);
  });
});

describe("approval", () => {
  const clone = repair("clone", { risk: "Erases cache-0." });

  async function approved(mode: string, plan = broken(clone)) {
    const site = scriptedSite({ mode });
    site.plans(plan);
    await site.pass();
    site.edit({ approvedPlan: site.pendingPlan()!.id });
    site.advance(1000);
    return site;
  }

  test("a risky repair waits even in heal mode, while safe ones run", async () => {
    const site = scriptedSite();
    site.plans(broken({ ...clone, resumes: true }, repair("mend")));
    await site.pass();

    expect(site.ran).toEqual(["mend"]);
    expect(site.status().findings!.at(-1)!.message).toMatch(
      new RegExp(`Erases cache-0.*${site.pendingPlan()!.id}`),
    );
  });

  test.each([
    ["heal", broken(clone)],
    ["approve", broken(repair("clone"))],
  ])("in %s mode it runs the named plan once", async (mode, plan) => {
    const site = await approved(mode, plan);
    for (let pass = 0; pass < 3; pass++) await site.pass();

    expect(site.ran).toEqual(["clone"]);
    expect(site.entries.filter((entry) => entry.kind === "plan" && entry.approvedPlan)).toHaveLength(1);
  });

  test("is spent before the first action, so a crash cannot use it twice", async () => {
    const site = await approved("heal");
    let pendingWhileActing: unknown = "never acted";
    site.membership.run = async () => void (pendingWhileActing = site.pendingPlan());
    await site.pass();

    expect(pendingWhileActing).toBeUndefined();
  });

  test("withdrawn during the pass, it runs nothing", async () => {
    const site = await approved("heal");
    site.membership.observe = async () => site.edit({ approvedPlan: null });
    await site.pass();

    expect(site.ran).toEqual([]);
  });

  test.each([
    ["target", { actions: [command("clone", "cache-1")] }],
    ["argument", { actions: [{ ...command("clone"), donor: "cache-2" }] }],
    ["process", { process: "restarted" }],
  ])("lapses when the plan's %s changes, and stays lapsed if it changes back", async (_what, change) => {
    const site = await approved("heal");
    for (const plan of [broken({ ...clone, ...change }), broken(clone), broken(clone)]) {
      site.plans(plan);
      await site.pass();
      site.advance(1000);
    }

    expect(site.ran).toEqual([]);
  });

  const twoSteps = { id: "restart", actions: [command("stop"), command("start")] };

  test.each([
    ["a step that was read", { id: "restart", actions: [command("start")] }, ["start"]],
    ["another command", { id: "restart", actions: [command("bootstrap")] }, []],
    ["another pod", { id: "restart", actions: [command("start", "cache-1")] }, []],
    ["that very step in another repair", { id: "other", actions: [command("start")] }, ["start"]],
    ["a like step in another repair", { id: "other", actions: [{ ...command("start"), as: "seed" }] }, []],
    ["a repair that only protects data", { ...repair("fence"), protects: true }, ["fence"]],
  ])("covers begun work only as far as it was read: %s", async (_name, next, runs) => {
    const site = await approved("approve", broken(twoSteps));
    await site.pass();
    site.plans(broken({ ...next, resumes: true }));
    await site.pass();

    expect(site.ran).toEqual(["stop", "start", ...runs]);
  });

  test("ends with its fault", async () => {
    const site = await approved("approve", broken(twoSteps));
    for (const plan of [broken(twoSteps), healthy, broken({ ...twoSteps, resumes: true })]) {
      site.plans(plan);
      await site.pass();
    }

    expect(site.ran).toEqual(["stop", "start"]);
  });

  test("survives a change of wording", async () => {
    const site = await approved("heal");
    site.plans(broken({ ...clone, actions: [{ ...command("clone"), reason: "Still torn." }] }));
    await site.pass();

    expect(site.ran).toEqual(["clone"]);
  });
});
