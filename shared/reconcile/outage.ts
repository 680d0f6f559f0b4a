import { elapsed, later, soonest } from "../base/duration.ts";
import { wakeReasons } from "../model/event.ts";
import type { Trigger } from "../model/journal.ts";
import { type ConcernName, type Finding, pageAfterMs, type Plan } from "../model/plan.ts";
import type { ClusterStatus, ConcernStatus, StoredFinding } from "../model/status.ts";
import { coreFinding } from "./catalogue.ts";
import { isCriticalFault } from "./losses.ts";

const code = "WritesDown";
/** Why Reknit itself is not healing. The page quotes these, since it may be all that a person reads. */
const obstacles = new Set([
  "CheckFailed",
  "JournalFailed",
  "ActionFailed",
  "Paused",
  "ObserveOnly",
  "NodeNotReady",
]);

/** The outage's clock. It starts when a plan shows that no client can write, and only good news stops it. */
export function unwritableSince(
  plan: Plan,
  { status, name }: { status: ClusterStatus; name: ConcernName },
  now: string,
  triggers: Trigger[],
): string | undefined {
  const since = status.concerns?.find((concern) => concern.name === name)?.unwritableSince;
  // Its last pods took no writes on their way down, and nobody wants any now.
  if (plan.state === "ScaledToZero") return undefined;
  if (plan.writable !== false) return plan.writable || plan.ready ? undefined : since;
  // It may have begun at any time while the checks failed.
  const failed = status.findings?.find(
    (finding) => finding.code === "CheckFailed" && finding.concern === name,
  );
  const shown = later(now, -(plan.unwritableForMs ?? 0));
  if (since === undefined) return beganAt([...triggers, { time: failed?.since }, { time: shown }], now);
  // The event that says since when the site was down need not have the first pass.
  const lostSightAt = beganAt(
    triggers.filter(({ reason }) => wakeReasons.includes(reason)),
    now,
  );
  return lostSightAt < since ? lostSightAt : since;
}

export function isUnwritable({ concerns = [] }: ClusterStatus): boolean {
  return concerns.some(({ unwritableSince }) => unwritableSince !== undefined);
}

/** An event is retried while Reknit cannot look, so it tells how long the outage may have gone unseen. */
function beganAt(triggers: Pick<Trigger, "time">[], now: string): string {
  const ages = triggers.map(({ time = now }) => elapsed(time, now));
  // An older one was redriven by hand, or has a wrong clock behind it.
  const unseenMs = Math.max(0, ...ages.filter((age) => age <= 2 * pageAfterMs));
  return later(now, -unseenMs);
}

/** The page for an outage that has lasted. It also takes over from a page that would end while writes still fail. */
export function writesDown(
  concerns: ConcernStatus[],
  findings: Finding[],
  last: ClusterStatus,
  now: string,
): StoredFinding[] {
  const down = concerns.find((concern) => concern.unwritableSince !== undefined);
  const since = down?.unwritableSince;
  if (!down || since === undefined) return [];
  const paged = last.findings?.filter(isCriticalFault) ?? [];
  const pageWouldEnd = paged.length > 0 && !findings.some(isCriticalFault);
  const hasPaged = paged.some((finding) => finding.code === code);
  if (elapsed(since, now) < pageAfterMs && !pageWouldEnd && !hasPaged) return [];

  const why = findings.filter((finding) => obstacles.has(finding.code)).slice(0, 2);
  const message = [describeOutage(since, down.summary), ...why.map((finding) => finding.message)].join(" ");
  return [{ ...coreFinding(code, message), since }];
}

/** How soon a fault that stands now will page, if that is near. `found` is what this pass found. */
export function pageDueMs(status: ClusterStatus, found: Finding[], now: string): number | undefined {
  const clocks = (status.concerns ?? []).flatMap((concern) => [
    ...(concern.unwritableSince === undefined ? [] : [concern.unwritableSince]),
    ...(concern.failing ?? []).map(({ since }) => since),
  ]);
  const warnings = found.flatMap(({ code: sought, target, criticalAfterMs }) => {
    const stored = status.findings?.find(
      (each) => each.code === sought && each.target?.name === target?.name,
    );
    return stored && criticalAfterMs !== undefined ? [criticalAfterMs - elapsed(stored.since, now)] : [];
  });
  const waits = [...clocks.map((since) => pageAfterMs - elapsed(since, now)), ...warnings];
  return soonest(waits.filter((wait) => wait > 0 && wait <= pageAfterMs));
}

export function describeOutage(since: string, summary: string): string {
  return `Reknit has not seen that a client can write since ${since}. ${summary}`;
}
