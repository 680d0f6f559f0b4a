import * as z from "zod";

export const noticeSchema = z.object({
  type: z.enum(["alert.firing", "alert.resolved"]),
  data: z.looseObject({
    key: z.string(),
    kind: z.string(),
    namespace: z.string().optional(),
    severity: z.string(),
    code: z.string().optional(),
    since: z.string(),
  }),
});
export type Notice = z.infer<typeof noticeSchema>;

/** The kinds of alert about this cluster that the receiver was told of, and has not been told are over. A loss is over. */
export function openAlerts(notices: Notice[], namespace: string): string[] {
  const latest = new Map(notices.map((notice) => [notice.data.key, notice]));
  return [...latest.values()]
    .filter(({ type, data }) => type === "alert.firing" && data.namespace === namespace)
    .filter(({ data }) => data.code !== "DataLost")
    .map(({ data }) => data.kind);
}

/** A critical alert, from when it arrived until its resolution did. */
export interface Page {
  code: string;
  from: number;
  to?: number;
}

/** A notice that is sent again, as after a crash, makes no second page. An alert about the whole site counts for each cluster. */
export function pagesIn(notices: (Notice & { at: number })[], namespace: string): Page[] {
  const pages: Page[] = [];
  const open = new Map<string, Page>();
  for (const { type, data, at } of notices) {
    if ((data.namespace ?? namespace) !== namespace) continue;
    const page = open.get(data.key);
    if (page && type === "alert.resolved") {
      page.to = at;
      open.delete(data.key);
    } else if (!page && type === "alert.firing" && data.severity === "critical") {
      pages.push({ code: data.code ?? data.kind, from: at });
      open.set(data.key, pages.at(-1)!);
    }
  }
  return pages;
}

export interface Broken {
  /** Since the round's last fault ended. */
  forMs: number;
  /** How long its status has asked for a person without a break. */
  askingMs: number;
  /** How long faults of Reknit and the API server have been held off for it. */
  undisturbedMs: number;
  alerts: string[];
}

/** A page often clears by itself, as when the pod that Reknit could not see is back. */
const personComesAfterMs = 20_000;
/** Nobody helps sooner, or a page for a fault that heals unaided would pass for a true one. */
const unaidedMs = 120_000;
/** A hung MySQL group is watched for 45 s, and can take 80 s to stop before it starts again. */
const healWithinMs = 180_000;
/** The least `stuckAfter`, the wait for the next sweep, and some to spare. */
const alertDueMs = 150_000;

/** What follows for a cluster that is still broken after its faults. */
export function verdictOn({ forMs, askingMs, undisturbedMs, alerts }: Broken) {
  if (alerts.includes("NeedsAttention") && askingMs >= personComesAfterMs && forMs >= unaidedMs)
    return "alerted";
  if (forMs < healWithinMs) return "healing";
  // By now, an alert that is left from an earlier round has been resolved.
  if (alerts.length > 0) return "alerted";
  return undisturbedMs < alertDueMs ? "overdue" : "silent";
}
