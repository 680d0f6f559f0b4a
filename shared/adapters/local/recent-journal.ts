import { gunzipSync, gzipSync } from "node:zlib";
import { type Journal, journalEntrySchema, type ReadableJournal } from "../../model/journal.ts";
import { formatKey } from "../../model/names.ts";

export interface RecentLimits {
  /** Of all clusters together, gzipped. */
  bytes: number;
  /** So that one cluster that flaps does not push out the others' history. */
  entriesPerCluster: number;
}

interface Kept {
  cluster: string;
  /** The key that it sorts by: its time, and then its number. */
  place: string;
  packed: Uint8Array;
}

/** Passes entries on to `durable`, and keeps the latest in memory to be read as the table is. */
export function recentJournal(
  durable: Journal,
  limits: RecentLimits = { bytes: 32_000_000, entriesPerCluster: 1000 },
): ReadableJournal {
  const all = new Set<Kept>();
  const byCluster = new Map<string, Set<Kept>>();
  let bytes = 0;
  let count = 0;

  function dropOldestOf(some: Set<Kept>): void {
    const [oldest] = some;
    if (!oldest) return;
    const siblings = byCluster.get(oldest.cluster);
    siblings?.delete(oldest);
    if (siblings?.size === 0) byCluster.delete(oldest.cluster);
    all.delete(oldest);
    bytes -= oldest.packed.length;
  }

  return {
    async append(entry) {
      const place = `${new Date(entry.time).toISOString()}#${String((count += 1)).padStart(12, "0")}`;
      await durable.append(entry);
      // A copy, since zlib's result is a view of a far larger buffer.
      const kept = {
        cluster: formatKey(entry),
        place,
        packed: new Uint8Array(gzipSync(JSON.stringify(entry))),
      };
      const siblings = (byCluster.get(kept.cluster) ?? new Set<Kept>()).add(kept);
      byCluster.set(kept.cluster, siblings);
      all.add(kept);
      bytes += kept.packed.length;
      if (siblings.size > limits.entriesPerCluster) dropOldestOf(siblings);
      while (bytes > limits.bytes) dropOldestOf(all);
    },

    async read(key, { from, to, newestFirst = false, limit = 100, cursor } = {}) {
      const [first, last] = [from?.toISOString() ?? "", `${to?.toISOString() ?? ""}~`];
      const follows = (a: string, b: string): boolean => (newestFirst ? a < b : a > b);
      const found = [...(byCluster.get(formatKey(key)) ?? [])]
        .filter(
          ({ place }) => place >= first && place <= last && (cursor === undefined || follows(place, cursor)),
        )
        .toSorted((a, b) => (follows(a.place, b.place) ? 1 : -1));
      return {
        entries: found
          .slice(0, limit)
          .map(({ packed }) => journalEntrySchema.parse(JSON.parse(gunzipSync(packed).toString()))),
        next: found.length > limit ? found[limit - 1]?.place : undefined,
      };
    },
  };
}
