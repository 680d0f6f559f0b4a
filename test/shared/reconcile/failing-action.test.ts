import { expect, test } from "vitest";
import { broken, healthy, repair, scriptedSite } from "./scripted.ts";

const mend = repair("mend", { process: "a" });

/** A command that is refused, and a pass each second. */
function refusing() {
  const site = scriptedSite();
  const tries: number[] = [];
  site.plans(broken(mend));
  site.membership.run = async () => {
    tries.push(site.now());
    throw new Error("not allowed");
  };
  async function runFor(seconds: number) {
    for (let second = 0; second < seconds; second++) {
      await site.pass();
      site.advance(1000);
    }
  }
  return { ...site, tries, runFor };
}

test("a command that keeps failing is tried ever more rarely, and the journal stays small", async () => {
  const site = refusing();
  await site.runFor(900);

  const waits = site.tries.slice(1).map((time, index) => time - site.tries[index]!);
  expect(site.tries.length).toBeLessThan(20);
  expect(Math.max(...waits)).toBeGreaterThan(180_000);
  expect(site.entries.length).toBeLessThan(42);
});

test("it asks for a person after two minutes, and until it succeeds", async () => {
  const site = refusing();
  await site.runFor(119);
  expect([site.findingCodes(), site.attention()]).toEqual([["Torn", "ActionFailed"], "NoPersonNeeded"]);
  await site.runFor(3);
  expect(site.attention()).toBe("ActionFailed");

  site.membership.run = async () => site.plans(broken());
  await site.runFor(120);
  expect(site.attention()).toBe("NoPersonNeeded");
});

test.each([
  ["is absent", (site) => site.plans(broken())],
  ["is paused", (site) => site.edit({ paused: true })],
  ["cannot be planned", (site) => (site.membership.observe = () => Promise.reject(new Error("throttled")))],
])("the back-off and the page go on after the repair briefly %s", async (_name, interrupt) => {
  const site = refusing();
  await site.runFor(130);
  const tried = site.tries.length;
  interrupt(site);
  await site.runFor(5);
  expect(site.attention()).toBe("ActionFailed");

  site.plans(broken(mend));
  site.edit({ paused: false });
  site.membership.observe = async () => ({});
  await site.runFor(5);
  expect([site.tries.length, site.attention()]).toEqual([tried, "ActionFailed"]);
});

test("one failure of a repair that is no longer needed pages nobody", async () => {
  const site = refusing();
  await site.runFor(1);
  site.plans(broken());
  await site.runFor(125);

  expect([site.findingCodes(), site.attention()]).toEqual([["Torn"], "NoPersonNeeded"]);
});

test.each([
  ["of a new process", [broken({ ...mend, process: "b" })]],
  ["with another command", [broken({ ...repair("other"), id: "mend" })]],
  ["after the cluster was whole", [healthy, broken(mend)]],
])("a repair %s does not inherit the back-off", async (_name, plans) => {
  const site = refusing();
  await site.runFor(130);
  const tried = site.tries.length;
  for (const plan of plans) {
    site.plans(plan);
    await site.runFor(1);
  }

  expect([site.tries.length, site.attention()]).toEqual([tried + 1, "NoPersonNeeded"]);
});

test("a repair that protects data is tried in every pass, but journalled ever more rarely", async () => {
  const site = refusing();
  site.plans(broken({ ...mend, protects: true }));
  await site.runFor(300);
  expect([site.tries.length, site.entries.length < 42]).toEqual([300, true]);

  site.membership.run = async () => {};
  await site.runFor(1);
  expect(site.entries.slice(-2)).toMatchObject([{ kind: "plan" }, { outcomes: [{ result: "done" }] }]);
});
