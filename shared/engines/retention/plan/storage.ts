// How much storage claims hold, and how much of it their deletion has freed.

import type { Claim } from "../../../kubernetes/objects.ts";
import { parseQuantity } from "../../../kubernetes/quantity.ts";
import type { Action } from "../../../model/plan.ts";
import type { Memory, RetentionSnapshot, Seen } from "../snapshot.ts";

/** Each volume that outlives its claim costs a read in every pass. Past this many, the rest are no longer followed. */
const volumesFollowed = 200;
const binaryUnits = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/** What was provisioned, which is what is paid for; until then, what was asked for. */
export function bytesOf(claims: Claim[]): number {
  const sizes = claims.map(
    ({ spec, status }) => status.capacity?.storage ?? spec.resources?.requests?.storage,
  );
  return sizes.reduce((sum, size = "") => sum + Math.ceil(parseQuantity(size)), 0);
}

export function formatBytes(bytes: number): string {
  const power = Math.max(
    0,
    binaryUnits.findLastIndex((_, index) => bytes >= 1024 ** index),
  );
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${binaryUnits[power]}B`;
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
export function countStorage(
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
  const unfreed = released.filter(({ state }) => state === "retained" || state === "unknown");
  const followed = [...unfreed.slice(-volumesFollowed), ...going];
  return {
    reclaiming: Object.fromEntries(followed.map(({ uid, bytes }) => [uid, bytes])),
    volumes: Object.fromEntries(followed.flatMap(({ uid, volume }) => (volume ? [[uid, volume]] : []))),
    reclaimedBytes: memory.reclaimedBytes + bytesIn(released, "freed"),
  };
}

export function bytesIn(released: Released[], wanted: Released["state"]): number {
  return released.reduce((sum, { state, bytes }) => sum + (state === wanted ? bytes : 0), 0);
}
