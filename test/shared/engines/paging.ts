import { pageAfterMs } from "../../../shared/model/plan.ts";
import type { siteModel } from "../../models/site.ts";

type Site = Pick<ReturnType<typeof siteModel>, "entries" | "pass" | "advance" | "status">;

const plansOf = ({ entries }: Site) =>
  entries.flatMap((entry) => (entry.kind === "plan" && entry.concern === "membership" ? [entry.plan] : []));

export const lastPlan = (site: Site) => plansOf(site).at(-1)!;
export const lossesIn = (site: Site) => plansOf(site).flatMap(({ losses = [] }) => losses);

/** The critical findings of the next pass, and of one two minutes later. */
export async function pagesOverTime(site: Site, wait: (ms: number) => unknown = site.advance) {
  async function pages() {
    await site.pass();
    const critical = site.status().findings!.filter(({ severity }) => severity === "critical");
    return [...new Set(critical.map(({ code }) => code))];
  }
  const atOnce = await pages();
  await wait(pageAfterMs);
  return { atOnce, later: await pages() };
}
