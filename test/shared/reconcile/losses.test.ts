import { expect, test } from "vitest";
import { coreEvents } from "../../../shared/kubernetes/resources.ts";
import type { Loss } from "../../../shared/model/plan.ts";
import { broken, healthy, repair, scriptedSite } from "./scripted.ts";

const loss = (id: string, severity: Loss["severity"] = "critical"): Loss => ({
  id,
  severity,
  message: `The writes of ${id} are gone.`,
});

async function afterLosing(...losses: Loss[]) {
  const site = scriptedSite();
  site.plans({ ...broken(), losses });
  await site.pass();
  site.plans(healthy);
  return site;
}

test("a loss is stored in the write that lets the engine forget it", async () => {
  const site = scriptedSite();
  site.plans({ ...broken(), losses: [loss("a")], memory: { history: "new" } });
  site.kubernetes.before = ({ verb }) => {
    if (verb === "status" && site.status().memory) throw new Error("crashed");
  };
  await expect(site.pass()).rejects.toThrow("crashed");
  site.kubernetes.before = undefined;
  site.plans(healthy);
  await site.pass();

  expect(site.findingCodes()).toEqual(["DataLost"]);
});

test.each([
  ["critical", "DataLost", "DataLost"],
  ["warning", "WritesLost", "NoPersonNeeded"],
] as const)(
  "a %s loss stands until it is acknowledged, and is no heal",
  async (severity, code, attention) => {
    const site = await afterLosing(loss("a", severity));
    site.advance(86_400_000);
    await site.pass();
    expect([site.findingCodes(), site.attention()]).toEqual([[code], attention]);
    expect(site.kubernetes.all(coreEvents).map(({ reason }) => reason)).not.toContain("Healed");
    expect(site.entries.at(-1)).toMatchObject({ kind: "healed", lostWrites: true });

    site.acknowledge();
    site.plans({ ...healthy, losses: [loss("a", severity)] });
    await site.pass();
    await site.pass();
    expect(site.findingCodes()).toEqual([]);
  },
);

test.each([
  ["another loss", loss("b")],
  ["the same loss, found to be worse", loss("a")],
])("an acknowledgement does not cover %s", async (_name, later) => {
  const site = await afterLosing(loss("a", "warning"));
  site.acknowledge();
  site.plans({ ...healthy, losses: [later] });
  await site.pass();

  expect(site.findingCodes()).toEqual(["DataLost"]);
});

test("an unacknowledged loss blocks no repair, and hides no later fault", async () => {
  const site = await afterLosing(loss("a"));
  const findings = [{ code: "Split", severity: "critical" as const, message: "Two masters." }];
  site.plans({ ...broken(repair("mend")), findings });
  await site.pass();

  expect([site.ran, site.attention()]).toEqual([["mend"], "Split"]);
});

test("many small losses are bounded, and push out no large one", async () => {
  const site = await afterLosing(loss("large"));
  for (let count = 0; count < 50; count++) {
    site.plans({ ...healthy, losses: [loss(`small-${count}`, "warning")] });
    await site.pass();
  }

  expect([site.status().losses!.length, site.attention()]).toEqual([20, "DataLost"]);
});
