import { expect, test } from "vitest";
import { KubernetesError } from "../../../shared/base/errors.ts";
import { remember } from "../../../shared/engine-kit/actions.ts";
import { outcomesIn } from "../../outcomes.ts";
import { broken, command, healthy, repair, scriptedSite } from "./scripted.ts";

const diskFull = () => Promise.reject(new Error("disk full"));
const fence = repair("fence", { protects: true });

test("with no journal, a riskless repair goes on, and the page names the journal and the outage", async () => {
  const site = scriptedSite();
  site.plans({ ...broken(repair("mend")), summary: "There is no master.", writable: false });
  site.journal.append = diskFull;
  await site.pass();
  expect([site.ran, site.attention()]).toEqual([["mend"], "NoPersonNeeded"]);
  expect(site.logged.join()).toMatch(/journal.*disk full/);

  site.advance(120_000);
  await site.pass();
  expect(site.status().conditions![1]).toMatchObject({
    status: "True",
    message: expect.stringMatching(/journal.*disk full.*There is no master/),
  });
});

test("the journal's finding stands on a whole cluster until the journal works", async () => {
  const site = scriptedSite();
  const working = { ...site.journal };
  site.plans(healthy);
  site.journal.append = diskFull;
  await site.pass();
  site.advance(120_000);
  await site.pass();
  expect(site.attention()).toBe("JournalFailed");

  Object.assign(site.journal, working);
  await site.pass();
  expect(site.findingCodes()).toEqual([]);
});

test("a repair that may lose data waits for the journal, and keeps its approval", async () => {
  const site = scriptedSite();
  const working = { ...site.journal };
  site.plans(broken(repair("clone", { risk: "Erases it." })));
  await site.pass();
  site.edit({ approvedPlan: site.pendingPlan()!.id });
  site.journal.append = diskFull;
  site.advance(1000);
  await site.pass();
  expect(site.ran).toEqual([]);

  Object.assign(site.journal, working);
  await site.pass();
  expect(site.ran).toEqual(["clone"]);
});

test("a repair that protects data runs first, and waits for no write", async () => {
  const site = scriptedSite();
  site.plans({ ...broken(repair("mend"), fence), memory: { seen: 1 } });
  const fenced = new Promise<void>((resolve) => {
    site.membership.run = async ({ verb }) => (site.ran.push(verb), resolve());
  });
  site.kubernetes.before = ({ verb }) => (verb === "status" ? fenced : undefined);
  await site.pass();

  expect(site.ran).toEqual(["fence", "mend"]);
});

test("it runs, and is journalled, though the status cannot be written", async () => {
  const site = scriptedSite();
  const intent = remember({ ...site.key, uid: "uid-1" }, { fenced: true }, "About to.");
  site.plans({ ...broken(repair("mend"), { ...fence, actions: [intent, command("fence")] }), memory: {} });
  site.kubernetes.before = ({ verb }) => {
    if (verb === "status") throw new KubernetesError(429, "too many requests");
  };
  await expect(site.pass()).rejects.toThrow("too many requests");

  expect(site.ran).toEqual(["fence"]);
  expect(outcomesIn(site.entries)).toContainEqual(expect.objectContaining({ verb: "fence", result: "done" }));
});
