import { groupBy } from "../../../base/group-by.ts";
import { claimStemsOf } from "../../../kubernetes/declared.ts";
import { maxKeptAndDeleted } from "../../../model/event.ts";
import type { Action } from "../../../model/plan.ts";
import type { Memory, RetentionSnapshot, Seen, SeenClaim } from "../snapshot.ts";
import type { Holding } from "./findings.ts";
import { graceStart, nextWaits } from "./grace.ts";
import { originOf, stemOf } from "./names.ts";
import { adoptedClaims, claimsToKeep, forgottenRevisions, knownTemplates } from "./revisions.ts";
import type { Judged } from "./rules.ts";
import { bytesOf } from "./size.ts";

/** Each costs a read in every pass. Past this many, the rest are no longer followed. */
const volumesFollowed = 200;

export function holdingsOf(all: Judged[], snapshot: RetentionSnapshot): Holding[] {
  const { seen } = snapshot;
  const claimsByStem = groupBy(seen.claims, ({ metadata }) => stemOf(metadata.name));
  const retired = all.filter(({ fate }) => fate.kind !== "in-use");
  const groups = groupBy(retired, (judged) =>
    [
      judged.kind,
      judged.revision,
      judged.fate.kind,
      judged.fate.kind === "expires" && graceStart(judged, snapshot),
    ].join(),
  );
  const claimsOf = ({ kind, object }: Judged): SeenClaim[] =>
    kind === "StatefulSet" ? claimStemsOf(object).flatMap((stem) => claimsByStem.get(stem) ?? []) : [object];
  return [...groups.values()].map((group) => ({ ...group[0], claims: group.flatMap(claimsOf) }));
}

export function nextMemory(all: Judged[], snapshot: RetentionSnapshot, actions: Action[]): Memory {
  const { seen, memory } = snapshot;
  if (seen.unread.includes("claims")) return memory;
  const templates = knownTemplates(snapshot);
  const named = seen.claims.flatMap(({ metadata }) => originOf(metadata.name, templates)?.template ?? []);
  const heardOf = [...(memory.keptAndDeleted ?? []), ...(seen.keptAndDeleted ?? []).map(({ uid }) => uid)];
  return {
    claimTemplates: [...new Set(named)].toSorted(),
    adopted: adoptedClaims(snapshot),
    toKeep: claimsToKeep(snapshot).map(({ metadata }) => metadata.uid),
    ...(heardOf.length > 0 && { keptAndDeleted: heardOf.slice(-maxKeptAndDeleted) }),
    forgotten: forgottenRevisions(snapshot),
    ...nextWaits(all, snapshot),
    ...countStorage(snapshot, actions),
  };
}

export interface Released {
  uid: string;
  bytes: number;
  volume?: string;
  state: Seen["volumes"][string] | "unknown";
}

/** The claims that were due and have gone, with what became of their volumes. */
export function releasedIn({ seen, memory }: RetentionSnapshot): Released[] {
  if (seen.unread.includes("claims")) return [];
  const present = new Set(seen.claims.map(({ metadata }) => metadata.uid));
  return Object.entries(memory.reclaiming)
    .filter(([uid]) => !present.has(uid))
    .map(([uid, bytes]) => {
      const volume = memory.volumes?.[uid];
      return {
        uid,
        bytes,
        volume,
        state: volume === undefined ? "freed" : (seen.volumes[volume] ?? "unknown"),
      };
    });
}

/** Storage is counted when it is seen gone, so neither a crash nor a second pass can count it twice. */
function countStorage(
  snapshot: RetentionSnapshot,
  actions: Action[],
): Pick<Memory, "reclaiming" | "volumes" | "reclaimedBytes"> {
  const { seen, memory } = snapshot;
  const due = new Set(actions.filter(({ verb }) => verb === "delete").map(({ target }) => target.uid));
  const going = seen.claims
    .filter(
      ({ metadata: { uid, deletionTimestamp } }) =>
        due.has(uid) || (deletionTimestamp && uid in memory.reclaiming),
    )
    .map((claim) => ({ uid: claim.metadata.uid, bytes: bytesOf([claim]), volume: claim.volume }));
  const released = releasedIn(snapshot);
  const standing = released.filter(({ state }) => state === "retained" || state === "unknown");
  const followed = [...standing.slice(-volumesFollowed), ...going];
  return {
    reclaiming: Object.fromEntries(followed.map(({ uid, bytes }) => [uid, bytes])),
    volumes: Object.fromEntries(followed.flatMap(({ uid, volume }) => (volume ? [[uid, volume]] : []))),
    reclaimedBytes: memory.reclaimedBytes + bytesIn(released, "freed"),
  };
}

export function bytesIn(released: Released[], wanted: Released["state"]): number {
  return released.reduce((sum, { state, bytes }) => sum + (state === wanted ? bytes : 0), 0);
}
