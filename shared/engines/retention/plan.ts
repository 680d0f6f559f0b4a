import { soonest } from "../../base/duration.ts";
import { listNames } from "../../base/list-names.ts";
import { actionsOf, type Plan } from "../../model/plan.ts";
import { findingsFor, type Holding, namesShown } from "./plan/findings.ts";
import { graceLeftMs } from "./plan/grace.ts";
import { bytesIn, holdingsOf, nextMemory, releasedIn } from "./plan/ledger.ts";
import { isDue, isStamped, repairsFor } from "./plan/repairs.ts";
import { revisionsOf } from "./plan/revisions.ts";
import { isFullyReady, type Judged, judge, type Veto } from "./plan/rules.ts";
import { bytesOf, formatBytes } from "./plan/size.ts";
import { volumeFindings } from "./plan/volumes.ts";
import type { Memory, RetentionSnapshot } from "./snapshot.ts";

export function plan(snapshot: RetentionSnapshot, veto: Veto): Plan<Memory> {
  const judged = judge(snapshot, veto);
  const repairs = repairsFor(judged, snapshot);
  const memory = nextMemory(judged, snapshot, actionsOf({ repairs }));
  const released = releasedIn(snapshot);

  const holdings = holdingsOf(judged, snapshot);
  const kept = holdings.filter(isKept);
  const leaked = holdings.filter((holding) => !isKept(holding));
  const waits = judged
    .filter((item) => item.fate.kind === "expires" && isStamped(item) && !isDue(item, snapshot))
    .map((item) => graceLeftMs(item, snapshot));
  return {
    ...stateOf(judged, leaked, snapshot),
    summary: summarize(kept, leaked),
    findings: [...findingsFor(holdings, snapshot), ...volumeFindings(released)],
    repairs,
    memory,
    lookAgainMs: soonest(waits),
    figures: {
      keptRevisions: kept.filter(({ kind }) => kind === "StatefulSet").length,
      keptBytes: storageOf(kept),
      leakedClaims: leaked.flatMap(({ claims }) => claims).length,
      leakedBytes: storageOf(leaked),
      leftBehindBytes: bytesIn(released, "retained"),
      reclaimedBytes: memory.reclaimedBytes,
    },
  };
}

/** A leak that waits, or that the user chose to keep, is no reason to call a serving cluster not Ready. */
function stateOf(
  judged: Judged[],
  leaked: Holding[],
  snapshot: RetentionSnapshot,
): Pick<Plan, "state" | "ready"> {
  if (!revisionsOf(snapshot).some(isFullyReady)) return { state: "NoReadyRevision", ready: false };
  if (judged.some((item) => isDue(item, snapshot))) return { state: "DeletionsDue", ready: false };
  return { state: leaked.length > 0 ? "Leaking" : "Tidy", ready: true };
}

function summarize(kept: Holding[], leaked: Holding[]): string {
  const names = kept.map(({ revision, fate, kind }) => {
    const name = kind === "StatefulSet" ? revision : `claims of ${revision}`;
    return fate.kind === "pinned" ? `${name} (for good)` : name;
  });
  const keeping =
    kept.length > 0
      ? `Keeping ${formatBytes(storageOf(kept))}: ${listNames(names, namesShown)}.`
      : "No retired revision is kept.";
  return `${keeping} ${storageOf(leaked) > 0 ? `${formatBytes(storageOf(leaked))} leaked.` : "No storage is leaked."}`;
}

function isKept({ fate }: Holding): boolean {
  return fate.kind === "within-limit" || fate.kind === "pinned";
}

function storageOf(holdings: Holding[]): number {
  return bytesOf(holdings.flatMap(({ claims }) => claims));
}
