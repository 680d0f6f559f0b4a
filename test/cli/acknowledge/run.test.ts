import { expect, test } from "vitest";
import { acknowledgeLosses, type AcknowledgementFlags } from "../../../cli/acknowledge/run.ts";
import type { Prompt } from "../../../cli/prompt.ts";
import { healthy, scriptedSite } from "../../shared/reconcile/scripted.ts";

async function afterALoss() {
  const site = scriptedSite();
  const shown: string[] = [];
  const scope = { ...site, namespace: "shop", where: "", secretKeys: async () => undefined };
  async function lose(id: string) {
    site.plans({ ...healthy, losses: [{ id, severity: "critical", message: `Writes of ${id} went.` }] });
    await site.pass();
  }
  await lose("a");
  return {
    lose,
    shown,
    ids: () => site.status().losses!.map(({ id }) => id),
    openLosses: async () => (
      await site.pass(),
      site.status().findings!.map(({ message }) => message.slice(0, 11))
    ),
    acknowledge: (flags: AcknowledgementFlags, confirm?: Prompt["confirm"]) =>
      acknowledgeLosses(scope, "cache", flags, {
        screen: { colour: false },
        show: (text) => shown.push(text),
        confirm,
      }),
  };
}

test("acknowledges what it showed, and not a loss that came while the person read", async () => {
  const site = await afterALoss();

  await site.acknowledge({}, async () => (await site.lose("b"), true));

  expect(site.shown.join("")).toMatch(/DataLost[^]*Writes of a went/);
  expect(await site.openLosses()).toEqual(["Writes of b"]);
});

test("two acknowledgements with no pass between them both hold", async () => {
  const site = await afterALoss();
  await site.lose("b");

  for (const loss of site.ids()) await site.acknowledge({ loss, yes: true });

  expect(await site.openLosses()).toEqual([]);
});

test("a no, a missing terminal and an unknown id acknowledge nothing", async () => {
  const site = await afterALoss();

  expect(await site.acknowledge({}, async () => false)).toBeUndefined();
  await expect(site.acknowledge({})).rejects.toThrow("pass --yes");
  await expect(site.acknowledge({ loss: "other", yes: true })).rejects.toThrow("no loss other");
  expect(await site.openLosses()).toEqual(["Writes of a"]);
});
